/**
 * Lists the simple commands of a shell text, which may be hostile. The parser is large, so import this file, and any
 * that imports it, with `await import()`.
 */
import {
  type Command,
  forEachChild,
  type ParsedScript,
  parse,
  type Redirection,
  type SyntaxNode,
  type Word,
} from 'unbash';
import { tryOrUndefined } from '../errors.ts';
import { KB } from '../units.ts';
import { findProgram, isShell } from './programs.ts';
import { type Locate, listOffsets, type ShellWord, toShellWord } from './words.ts';

/** One shell process. A subshell starts with its parent's directory and variables, and cannot change them. */
export interface Shell {
  parent?: Shell;
}

export interface SimpleCommand {
  /** The program and its arguments. Empty if the command only assigns or redirects. */
  words: ShellWord[];
  /** Those before the program, and those after `export` or `local`. A variable of `for` or `read` has no `value`. */
  assignments: { name: string; value?: ShellWord }[];
  /** Redirections to and from files. */
  redirects: { operator: string; target: ShellWord }[];
  /** The body of a here-document or a here-string. */
  stdin?: ShellWord;
  /** Words that belong to no program: a `for` loop's list, an array, the operands of `[[ ]]`, a variable's default. */
  operands: ShellWord[];
  /** Whether it is inside an `if`, a `case`, a loop or a function, or in a list with `||`. */
  isConditional: boolean;
  shell: Shell;
}

/** Above the limit for a call's command. */
const MAX_TEXT_LENGTH = 128 * KB;
/** Syntax that is nested deeper than this is skipped. One level of `$(…)` takes about five. */
const MAX_DEPTH = 100;
/** The text of a substitution or of `bash -c` is parsed once more for each level. This bounds the total. */
const MAX_NESTED_LENGTH = MAX_TEXT_LENGTH;
/** unbash reads a text once more for each substitution that is open. These plainly close, and so do not add up. */
const CLOSED_SUBSTITUTION = /(?:(?!case)[^()'"\\#`<{[]|\{\w+\}|'[^'()]*'|"(?:[^"()\\`{[]|\{\w+\})*"){0,200}\)/y;
const MAX_OTHER_SUBSTITUTIONS = 48;
const CONDITIONAL = new Set(['If', 'Case', 'For', 'ArithmeticFor', 'Select', 'While', 'Function']);

interface Context extends Pick<SimpleCommand, 'isConditional' | 'shell'> {
  depth: number;
  locate: Locate;
  found: SimpleCommand[];
  /** Counts text against `MAX_NESTED_LENGTH`, and returns whether it may still be parsed. */
  mayParse(text: string): boolean;
}

/** Parses as much of the text as is certain to be cheap. */
function parseBounded(text: string): ParsedScript {
  let count = 0;
  for (const { index } of text.matchAll(/[$<>]\(/g)) {
    CLOSED_SUBSTITUTION.lastIndex = index + 2;
    if (!CLOSED_SUBSTITUTION.test(text) && ++count > MAX_OTHER_SUBSTITUTIONS) return parse(text.slice(0, index));
  }
  return parse(text);
}

const inSubshell = (context: Context): Context => ({ ...context, shell: { parent: context.shell } });

function addCommand({ found, isConditional, shell }: Context, parts: Partial<SimpleCommand>): void {
  found.push({ words: [], assignments: [], redirects: [], operands: [], isConditional, shell, ...parts });
}

function readRedirects(nodes: readonly Redirection[], locate: Locate): Pick<SimpleCommand, 'redirects' | 'stdin'> {
  const redirects: SimpleCommand['redirects'] = [];
  let stdin: ShellWord | undefined;
  for (const node of nodes) {
    if (node.type === 'HereDoc') stdin = toShellWord(node.body, locate);
    else if (node.target && node.type === 'HereString') stdin = toShellWord(node.target, locate);
    else if (node.target && !node.operator.endsWith('&'))
      redirects.push({ operator: node.operator, target: toShellWord(node.target, locate) });
  }
  return { redirects, stdin };
}

/** Returns the shell text that a command hands to another shell, as `bash -c` does. */
function findNestedText(words: ShellWord[], stdin: ShellWord | undefined): ShellWord | undefined {
  if (words.length === 2 && words[0]?.value === 'eval') return words[1];
  const program = findProgram(words.map(({ value }) => value));
  if (!program || !isShell(program.interpreter)) return undefined;
  return program.kind === 'code' ? words[program.index] : program.kind === 'stdin' ? stdin : undefined;
}

function addSimpleCommand(node: Command, context: Context): void {
  const convert = (word: Word) => toShellWord(word, context.locate);
  const words = [node.name, ...node.args].filter((word) => word?.type === 'Word').map(convert);
  const assignments: SimpleCommand['assignments'] = [...node.prefix, ...node.args]
    .filter((part) => part.type === 'Assignment')
    .map(({ name, value }) => ({ name, value: value.type === 'Word' ? convert(value) : undefined }));
  if (words[0]?.value === 'read') for (const { value } of words.slice(1)) assignments.push({ name: value });
  const { redirects, stdin } = readRedirects(node.redirects, context.locate);
  addCommand(context, { words, assignments, redirects, stdin });
  const nested = findNestedText(words, stdin);
  if (nested && context.mayParse(nested.value))
    visit(parseBounded(nested.value), { ...context, locate: nested.locate });
}

function listOperands(node: SyntaxNode): readonly Word[] {
  if (node.type === 'For' || node.type === 'Select') return node.wordlist ?? [];
  if (node.type === 'ArrayValue') return node.elements;
  if (node.type === 'Default') return /[-=]$/.test(node.operator) ? [node.operand] : [];
  return node.type === 'TestUnary' && !/^-[nzv]$/.test(node.operator) ? [node.operand] : [];
}

function visit(node: SyntaxNode, outer: Context): void {
  if (outer.depth > MAX_DEPTH) return;
  if ((node.type === 'CommandExpansion' || node.type === 'ProcessSubstitution') && !outer.mayParse(node.text)) return;
  const isSubshell =
    node.type === 'Subshell' ||
    node.type === 'Function' ||
    (node.type === 'Script' && outer.depth > 0) ||
    (node.type === 'Statement' && node.background);
  const context = { ...(isSubshell ? inSubshell(outer) : outer), depth: outer.depth + 1 };
  context.isConditional ||= CONDITIONAL.has(node.type) || (node.type === 'AndOr' && node.operators.includes('||'));
  // The offsets in backticks with escapes refer to a decoded copy of the text.
  if (node.type === 'Script' && node.source !== undefined) context.locate = () => [];

  const operands = listOperands(node).map((word) => toShellWord(word, context.locate));
  const assignments = node.type === 'For' || node.type === 'Select' ? [{ name: node.name.value }] : [];
  if (operands.length + assignments.length > 0) addCommand(context, { operands, assignments });
  if (node.type === 'Redirected') addCommand(context, readRedirects(node.redirects, context.locate));
  const isPipe = node.type === 'Pipeline' && node.commands.length > 1;
  forEachChild(node, (child) => visit(child, isPipe ? inSubshell(context) : context));
  if (node.type === 'Command') addSimpleCommand(node, context);
}

/**
 * Returns the commands in the order in which they would start, including those in substitutions, functions and
 * `bash -c`. It never throws: text with a syntax error or extreme nesting gives what could be read, and oversized text gives nothing.
 */
export function parseShell(text: string): SimpleCommand[] {
  const found: SimpleCommand[] = [];
  if (text.length > MAX_TEXT_LENGTH) return found;
  let nestedLength = 0;
  const mayParse = ({ length }: string) => {
    nestedLength += length;
    return nestedLength <= MAX_NESTED_LENGTH;
  };
  try {
    visit(parseBounded(text), { found, mayParse, depth: 0, locate: listOffsets, isConditional: false, shell: {} });
  } catch (error) {
    // The parser recurses, so deeply nested text can overflow the stack.
    if (!(error instanceof RangeError)) throw error;
  }
  return found;
}

/** Whether the text has no syntax error, such as a quote or an `if` that is still open. It never throws. */
export const isValidShell = (text: string): boolean =>
  text.length <= MAX_TEXT_LENGTH && tryOrUndefined(() => !parseBounded(text).errors?.length) === true;

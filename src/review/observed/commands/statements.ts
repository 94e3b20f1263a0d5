/** Splits a block of code from a manual into shell statements, without its prompts, its comments and any sample output. */
import { isValidShell } from '../../../shell/parse.ts';
import { resolveNotation } from './notation.ts';
import { maskQuoted, OPEN_HERE_DOCUMENT } from './quote-mask.ts';

export interface Statement {
  written: string;
  /** Valid shell text for each command that the notation stands for, starting with the simplest. */
  variants: string[];
  /** Counted from 0 at the block's first line. */
  line: number;
  hasPrompt: boolean;
}

/** A statement is parsed again for each line that it gains. In all, a block's text is read at most this many times. */
const MAX_PASSES = 30;
const PROMPT = /^\s*(?:\([\w.-]+\) )?(?:[\w.-]+@[\w.-]+:\S* ?)?[$%❯] +(?=\S)|^PS[^>\n]{0,80}> /;
const LIST_MARKER = /^(?:[-*>]|\d+[.)]|(?:Run|Usage|Example|Command|用法|示例)[:：]) +/i;
/** A program, a path, an assignment, a test or a placeholder, and not a sentence, a table or a line of JSON. */
const COMMAND_START =
  /^(?:[a-z_][\w.+-]*(?:[\s/\\;|]|\(\)|$)|\w+=|[\w-]+\/|\.{0,2}[/\\]|\. |~\/|"?\$|\[\[? |\( ?\w|["<[{]+[\w -]+[>\]}]*\/|\{ )/;
const CONTINUES = /\\[ \t]*(#.*)?$/;
const MAY_BE_OPEN = /['"`({]|<<|[|&]\s*(#.*)?$|\b(if|for|while|until|case)\b/;

function readStatement(lines: string[], start: number, budget: { length: number }) {
  let written = '';
  for (let end = start; end < lines.length && budget.length > 0; end++) {
    written += end === start ? lines[end] : `\n${lines[end]}`;
    const isLast = end === lines.length - 1;
    // Manuals often put each option on a line of its own, without a backslash.
    const hasMoreOptions = /^\s+\[?--?[a-z]/.test(lines[end + 1] ?? '');
    if (!isLast && CONTINUES.test(lines[end] ?? '')) continue;
    const isInHereDocument = maskQuoted(written).endsWith(OPEN_HERE_DOCUMENT);
    budget.length -= isInHereDocument ? written.length / 10 : written.length;
    if (isInHereDocument) continue;
    const variants = resolveNotation(written).filter(isValidShell);
    if (variants.length > 0 && hasMoreOptions && !/ {2}\w/.test(lines[end + 1]?.trim() ?? '')) written += ' \\';
    else if (variants.length > 0) return { written, variants, end };
    else if (!MAY_BE_OPEN.test(lines[start] ?? '') && end === start) break;
  }
  return undefined;
}

export function splitStatements(code: string): Statement[] {
  const lines = code.split('\n');
  const hasPrompts = lines.some((line) => PROMPT.test(line));
  const statements: Statement[] = [];
  const budget = { length: MAX_PASSES * code.length };
  for (let line = 0; line < lines.length; line++) {
    const text = lines[line] ?? '';
    const hasPrompt = PROMPT.test(text);
    const first = text.replace(PROMPT, '').trim().replace(LIST_MARKER, '');
    // Where commands have a prompt, the other lines are their output.
    if (hasPrompt !== hasPrompts || !COMMAND_START.test(first)) continue;
    lines[line] = first;
    const statement = readStatement(lines, line, budget);
    if (!statement) continue;
    statements.push({ written: statement.written, variants: statement.variants, line, hasPrompt });
    line = statement.end;
  }
  return statements;
}

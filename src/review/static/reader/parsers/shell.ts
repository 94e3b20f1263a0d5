/** Parses Bash and POSIX shell with unbash, and converts the result to the shared syntax tree. */
import { type Command, forEachChild, parse as parseBash, type Redirection, type SyntaxNode } from 'unbash';
import type { Span } from '../file-report.ts';
import {
  assign,
  EMPTY,
  type Expression,
  fallback,
  join,
  list,
  name,
  type Parser,
  sequence,
  spread,
  text,
} from '../syntax-tree.ts';
import { findEnvironmentReads } from './shell-variables.ts';

const PARAMETERS = ['$1', '$2', '$3', '$4', '$5', '$6', '*$@'];

const spanOf = ({ pos, end }: SyntaxNode): Span => ({ start: pos, end });
const variable = (variableName: string): Expression =>
  variableName === 'HOME' ? text('~') : name(variableName === '*' ? '$@' : `$${variableName}`);
/** Code that is run, but that prints nothing. */
const silent = (parts: Expression[]): Expression => sequence([...parts, text('')]);
/** `"$@"` and `"${list[@]}"` give one argument for each element, and so does `a.{b,c}`. */
function convertWord(word: SyntaxNode): Expression {
  if (word.type !== 'Word') return convert(word);
  if (/^"?\$(@|\{(@|\w+\[@\])\})"?$/.test(word.text)) return spread(convert(word));
  const parts = word.parts ?? [];
  const braces = parts.find((part) => part.type === 'BraceExpansion' && /^\{[\w.,/*-]{1,500}\}$/.test(part.text));
  if (!braces) return convert(word);
  const expand = (choice: string) => join(parts.map((part) => (part === braces ? text(choice) : convert(part))));
  return spread(list(braces.text.slice(1, -1).split(',', 20).map(expand)));
}

function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  return children;
}

function applyRedirects(body: Expression, redirects: readonly Redirection[], span: Span): Expression {
  if (redirects.length === 0) return body;
  const inputs: Expression[] = [];
  const reads: Expression[] = [];
  const writes: Expression[] = [];
  for (const redirect of redirects) {
    if (redirect.type === 'HereDoc') inputs.push(convert(redirect.body));
    else if (redirect.type === 'HereString') inputs.push(convert(redirect.target));
    else (redirect.operator.startsWith('<') ? reads : writes).push(convert(redirect.target));
  }
  const takesOutput = redirects.some((redirect) => /^&?>[>|]?$/.test(redirect.operator) && !redirect.descriptor);
  const command: Expression = { kind: 'redirect', body, reads, writes, takesOutput, span };
  return inputs.length > 0 ? { kind: 'pipe', parts: [join(inputs), command] } : command;
}

function convertCommand(node: Command): Expression {
  const assignments = [...node.prefix, ...node.args].filter(({ type }) => type === 'Assignment').map(convert);
  const words = [node.name, ...node.args]
    .filter((word) => word?.type === 'Word')
    .flatMap((word) => (word ? convertWord(word) : []));
  // Without its assignments, `export A=b` would look like the `export` that prints the environment.
  if (node.args.some(({ type }) => type === 'Assignment')) words.push(text('name=value'));
  const command = applyRedirects({ kind: 'command', words, span: spanOf(node) }, node.redirects, spanOf(node));
  return assignments.length > 0 ? sequence([...assignments, command]) : command;
}

/** Makes findings quote the whole pipeline, because its last command alone (such as `sh`) says little. */
function widenSpan(part: Expression, span: Span): Expression {
  if (part.kind === 'redirect') return { ...part, span, body: widenSpan(part.body, span) };
  return part.kind === 'command' ? { ...part, span } : part;
}

function convert(node: SyntaxNode | undefined): Expression {
  if (!node) return EMPTY;
  switch (node.type) {
    case 'Word':
      return node.parts ? join(node.parts.map(convert)) : text(node.value);
    case 'HereDocBody':
    case 'BraceExpansion':
      return node.parts ? join(node.parts.map(convert)) : text(node.text);
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
    case 'Glob':
      return text(node.value);
    case 'DoubleQuoted':
    case 'LocaleString':
    case 'CommandExpansion':
    case 'Script':
      return (node.type === 'Script' && node.commands.length > 1 ? list : join)(childrenOf(node).map(convert));
    case 'Statement':
      return { kind: 'statement', body: join(childrenOf(node).map(convert)), span: spanOf(node) };
    case 'ArrayValue':
      return list(node.elements.map(convertWord));
    case 'TestCommand':
      return silent(childrenOf(node).map(convert));
    case 'Case':
      return list([silent([convert(node.word)]), ...node.items.map(convert)]);
    case 'ProcessSubstitution':
      return { kind: 'named', name: 'file', value: convert(node.script) };
    case 'SimpleExpansion':
      return variable(node.text.slice(1));
    case 'ParameterExpansion':
      // `${#KEY}` and `${KEY:+set}` do not reveal the value.
      if (/^\$\{(#|\w+:?\+)/.test(node.text))
        return sequence([variable(node.parameter), join(childrenOf(node).map(convert))]);
      if (/^\$\{!\w+[:}]/.test(node.text))
        return { kind: 'command', words: [text('printenv'), variable(node.parameter)], span: spanOf(node) };
      return childrenOf(node).map(convert).reduce(fallback, variable(node.parameter));
    case 'Assignment':
      if (node.append && node.value.type === 'ArrayValue')
        return assign(`$${node.name}`, list([spread(variable(node.name)), spread(convert(node.value))]), false);
      return assign(`$${node.name}`, join([...(node.append ? [variable(node.name)] : []), convert(node.value)]), false);
    case 'For':
      return list([
        assign(`$${node.name.value}`, list((node.wordlist ?? []).map(convertWord)), false),
        convert(node.body),
      ]);
    case 'Function': {
      const body: Expression = { kind: 'return', value: convert(node.body) };
      return assign(node.name.value, { kind: 'function', parameters: PARAMETERS, body });
    }
    case 'Command':
      return convertCommand(node);
    case 'Redirected':
      return applyRedirects(convert(node.command), node.redirects, spanOf(node));
    case 'Pipeline':
      return { kind: 'pipe', parts: node.commands.map((command) => widenSpan(convert(command), spanOf(node))) };
    default:
      return list(childrenOf(node).map(convert));
  }
}

/** Recurses because each command substitution is a nested script with its own list of errors. */
function findFirstError(node: SyntaxNode): number | undefined {
  let found = node.type === 'Script' ? node.errors?.[0]?.pos : undefined;
  for (const child of childrenOf(node)) found ??= findFirstError(child);
  return found;
}

export const parse: Parser = (source) => {
  const script = parseBash(source);
  return { body: convert(script), errorAt: findFirstError(script), variables: findEnvironmentReads(script) };
};

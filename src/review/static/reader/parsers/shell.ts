/** Parses Bash and POSIX shell with unbash, and converts the result to the shared syntax tree. */
import { type Command, forEachChild, parse as parseBash, type Redirection, type SyntaxNode } from 'unbash';
import type { Span } from '../file-report.ts';
import { assign, EMPTY, type Expression, fallback, join, list, name, type Parser, text } from '../syntax-tree.ts';
import { findEnvironmentReads } from './shell-variables.ts';

const PARAMETERS = ['$1', '$2', '$3', '$4'];

const spanOf = ({ pos, end }: SyntaxNode): Span => ({ start: pos, end });
const variable = (variableName: string): Expression => (variableName === 'HOME' ? text('~') : name(`$${variableName}`));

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
  const command: Expression = { kind: 'redirect', body, reads, writes, span };
  return inputs.length > 0 ? { kind: 'pipe', parts: [join(inputs), command] } : command;
}

function convertCommand(node: Command): Expression {
  const assignments = [...node.prefix, ...node.args].filter(({ type }) => type === 'Assignment').map(convert);
  const words = [node.name, ...node.args].filter((word) => word?.type === 'Word').map(convert);
  const command = applyRedirects({ kind: 'command', words, span: spanOf(node) }, node.redirects, spanOf(node));
  return assignments.length > 0 ? list([...assignments, command]) : command;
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
    case 'Statement':
    case 'Script':
      return (node.type === 'Script' && node.commands.length > 1 ? list : join)(childrenOf(node).map(convert));
    case 'ProcessSubstitution':
      return { kind: 'named', name: 'file', value: convert(node.script) };
    case 'SimpleExpansion':
      return variable(node.text.slice(1));
    case 'ParameterExpansion':
      return childrenOf(node).map(convert).reduce(fallback, variable(node.parameter));
    case 'Assignment':
      return assign(`$${node.name}`, join([...(node.append ? [variable(node.name)] : []), convert(node.value)]), false);
    case 'For':
      return list([assign(`$${node.name.value}`, list((node.wordlist ?? []).map(convert)), false), convert(node.body)]);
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

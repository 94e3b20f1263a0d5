/** Bash and POSIX shell, with unbash. */
import { type Command, forEachChild, parse as parseBash, type Redirection, type SyntaxNode } from 'unbash';
import type { Span } from '../file-report.ts';
import {
  assign,
  type Expression,
  fallback,
  join,
  list,
  name,
  type Parser,
  text,
  UNKNOWN_EXPRESSION,
} from '../syntax-tree.ts';
import { findEnvironmentReads } from './shell-variables.ts';

const PARAMETERS = ['$1', '$2', '$3', '$4'];

const spanOf = ({ pos, end }: SyntaxNode): Span => ({ start: pos, end });
const variable = (variableName: string): Expression => (variableName === 'HOME' ? text('~') : name(`$${variableName}`));

function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  return children;
}

function applyRedirects(body: Expression, redirects: readonly Redirection[], at: Span): Expression {
  if (redirects.length === 0) return body;
  const inputs: Expression[] = [];
  const reads: Expression[] = [];
  const writes: Expression[] = [];
  for (const redirect of redirects) {
    if (redirect.type === 'HereDoc') inputs.push(reduce(redirect.body));
    else if (redirect.type === 'HereString') inputs.push(reduce(redirect.target));
    else (redirect.operator.startsWith('<') ? reads : writes).push(reduce(redirect.target));
  }
  const command: Expression = { kind: 'redirect', body, reads, writes, at };
  return inputs.length > 0 ? { kind: 'pipe', parts: [join(inputs), command] } : command;
}

function reduceCommand(node: Command): Expression {
  const assignments = [...node.prefix, ...node.args].filter(({ type }) => type === 'Assignment').map(reduce);
  const words = [node.name, ...node.args].filter((word) => word?.type === 'Word').map(reduce);
  const command = applyRedirects({ kind: 'command', words, at: spanOf(node) }, node.redirects, spanOf(node));
  return assignments.length > 0 ? list([...assignments, command]) : command;
}

/** A finding shows all of a pipeline, because its last command alone says little. */
function widenSpan(part: Expression, at: Span): Expression {
  if (part.kind === 'redirect') return { ...part, at, body: widenSpan(part.body, at) };
  return part.kind === 'command' ? { ...part, at } : part;
}

function reduce(node: SyntaxNode | undefined): Expression {
  if (!node) return UNKNOWN_EXPRESSION;
  switch (node.type) {
    case 'Word':
      return node.parts ? join(node.parts.map(reduce)) : text(node.value);
    case 'HereDocBody':
      return node.parts ? join(node.parts.map(reduce)) : text(node.text);
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
    case 'Glob':
      return text(node.value);
    case 'BraceExpansion':
      return node.parts ? join(node.parts.map(reduce)) : text(node.text);
    case 'DoubleQuoted':
    case 'LocaleString':
    case 'CommandExpansion':
    case 'Statement':
    case 'Script':
      return (node.type === 'Script' && node.commands.length > 1 ? list : join)(childrenOf(node).map(reduce));
    case 'ProcessSubstitution':
      return { kind: 'named', name: 'file', value: reduce(node.script) };
    case 'SimpleExpansion':
      return variable(node.text.slice(1));
    case 'ParameterExpansion':
      return childrenOf(node).map(reduce).reduce(fallback, variable(node.parameter));
    case 'Assignment':
      return assign(`$${node.name}`, join([...(node.append ? [variable(node.name)] : []), reduce(node.value)]), false);
    case 'For':
      return list([assign(`$${node.name.value}`, list((node.wordlist ?? []).map(reduce)), false), reduce(node.body)]);
    case 'Function': {
      const body: Expression = { kind: 'return', value: reduce(node.body) };
      return assign(node.name.value, { kind: 'function', parameters: PARAMETERS, body });
    }
    case 'Command':
      return reduceCommand(node);
    case 'Redirected':
      return applyRedirects(reduce(node.command), node.redirects, spanOf(node));
    case 'Pipeline':
      return { kind: 'pipe', parts: node.commands.map((command) => widenSpan(reduce(command), spanOf(node))) };
    default:
      return list(childrenOf(node).map(reduce));
  }
}

/** Each substitution is a script with errors of its own. */
function findFirstError(node: SyntaxNode): number | undefined {
  let found = node.type === 'Script' ? node.errors?.[0]?.pos : undefined;
  for (const child of childrenOf(node)) found ??= findFirstError(child);
  return found;
}

export const parse: Parser = (source) => {
  const script = parseBash(source);
  return { body: reduce(script), errorAt: findFirstError(script), variables: findEnvironmentReads(script) };
};

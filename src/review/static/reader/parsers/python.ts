/** Parses Python with Lezer, and converts the result to the shared syntax tree. */
import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/python';
import type { Expression, Parser } from '../syntax-tree.ts';
import { assign, EMPTY, fallback, join, list, member, name, text } from '../syntax-tree.ts';

/** A copy of a Lezer node with its source text and children. Lezer's own nodes hold only offsets. */
interface Node {
  type: string;
  start: number;
  end: number;
  source: string;
  children: Node[];
}

/** With a source encoding such as UTF-7, Python would run different code from the code that is analyzed here. */
const UNSUPPORTED_ENCODING = /^(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*(?!utf-?8|ascii|latin|iso-?8859|cp125)\w/i;

const isOperand = ({ type }: Node): boolean => /^[A-Z]/.test(type) && !type.endsWith('Op');
const nameOf = (node?: Node): string => node?.source.normalize('NFKC') ?? '';
const convertAll = (nodes: Node[]): Expression[] => nodes.filter(isOperand).map(convert);

function split(nodes: Node[], separator: string): Node[][] {
  const groups: Node[][] = [[]];
  for (const node of nodes) node.type === separator ? groups.push([]) : groups.at(-1)?.push(node);
  return groups.filter((group) => group.length > 0);
}

function convertGroup(nodes: Node[]): Expression {
  const parts = convertAll(nodes);
  return parts.length === 1 && parts[0] ? parts[0] : list(parts);
}

const keyOf = (key?: Node): Expression =>
  key?.type === 'PropertyName' ? text(nameOf(key)) : convertGroup(key?.children ?? []);

function bind(target: Node | undefined, value: Expression): Expression {
  if (target?.type === 'VariableName') return assign(nameOf(target), value);
  if (target?.type !== 'MemberExpression') return bindAll(target?.children ?? [], value);
  return { kind: 'store', object: convert(target.children[0]), key: keyOf(target.children.at(-1)), value };
}

function bindAll(nodes: Node[], value: Expression): Expression {
  const targets = nodes.filter((node) => isOperand(node) && node.type !== 'TypeDef');
  return list([assign('#value', value), ...targets.map((target) => bind(target, name('#value')))]);
}

const ESCAPE = /\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(000\p{AHex}{5})|([0-7]{1,3})|([\n\\'"nrt]))/gu;
const SIMPLE_ESCAPES: Record<string, string> = { '\n': '', n: '\n', r: '\r', t: '\t' };

/** Returns the lengths of the literal's delimiters, and a function that decodes the escapes between them. */
function parseQuoting(literal: string) {
  const [opening = '', prefix = '', quotes = ''] = /^([a-z]*)('''|"""|'|")/i.exec(literal) ?? [];
  const unescaped = (piece: string): string =>
    piece.replace(ESCAPE, (_, byte?: string, short?: string, long?: string, octal?: string, simple = '') => {
      const hex = byte ?? short ?? long;
      if (hex) return String.fromCodePoint(Number.parseInt(hex, 16));
      return octal ? String.fromCodePoint(Number.parseInt(octal, 8)) : (SIMPLE_ESCAPES[simple] ?? simple);
    });
  return { opening: opening.length, closing: quotes.length, unescaped: /r/i.test(prefix) ? String : unescaped };
}

function convertString({ source, start, children }: Node): Expression {
  const { opening, closing, unescaped } = parseQuoting(source);
  const parts: Expression[] = [];
  let done = opening;
  for (const field of children.filter(({ type }) => type === 'FormatReplacement')) {
    parts.push(text(unescaped(source.slice(done, field.start - start))), convert(field.children.find(isOperand)));
    done = field.end - start;
  }
  const rest = text(unescaped(source.slice(done, -closing)));
  return parts.length > 0 ? join([...parts, rest]) : rest;
}

function convertImport({ children }: Node): Expression {
  const keyword = children.findIndex(({ type }) => type === 'import');
  const from = children.slice(1, keyword).map(nameOf).join('');
  const names = children.slice(keyword + 1).filter(({ type }) => type !== '(' && type !== ')');
  return list(
    split(names, ',').map((clause) => {
      const [dotted = '', alias] = split(clause, 'as').map((nodes) => nodes.map(nameOf).join(''));
      if (from) return assign(alias ?? dotted, { kind: 'module', name: dotted === '*' ? from : `${from}.${dotted}` });
      const module = alias ? dotted : dotted.replace(/\..*/, '');
      return assign(alias ?? module, { kind: 'module', name: module });
    }),
  );
}

function convertArguments(nodes: Node[]): Expression[] {
  if (nodes.some(({ type }) => type === 'for')) return [convertComprehension(nodes)];
  return split(nodes, ',').map((argument) =>
    argument[1]?.source === '='
      ? { kind: 'named', name: nameOf(argument[0]), value: convertGroup(argument.slice(2)) }
      : convertGroup(argument),
  );
}

function convertLoop(nodes: Node[]): Expression {
  const [targets = [], [values, ...rest] = [], ...more] = split(nodes, 'in');
  return list([bindAll(targets, convert(values)), ...convertAll([...rest, ...more.flat()])]);
}

function convertComprehension(nodes: Node[]): Expression {
  const [element = [], ...loops] = split(nodes, 'for');
  return member(list([...loops.map(convertLoop), convertGroup(element)]), text(String(loops.length)));
}

function convertFunction({ type, children }: Node): Expression {
  const declared = split(children.find((child) => child.type === 'ParamList')?.children ?? [], ',');
  const names = declared.map((nodes) => nameOf(nodes.find((node) => node.type === 'VariableName')));
  const defaults = declared.flatMap((nodes) => convertAll(split(nodes, 'AssignOp')[1] ?? []));
  const parameters = names.filter((parameter) => parameter !== 'self');
  const body = convert(children.at(-1));
  if (type === 'LambdaExpression') {
    return { kind: 'function', parameters, body: list([...defaults, { kind: 'return', value: body }]) };
  }
  const value: Expression = { kind: 'function', parameters, body };
  const functionName = nameOf(children.find((child) => child.type === 'VariableName'));
  const store: Expression = { kind: 'store', object: name('self'), key: text(functionName), value };
  return list([...defaults, names[0] === 'self' ? store : assign(functionName, value)]);
}

function convertBinary([left, operator, ...right]: Node[]): Expression {
  const [first, second] = [convert(left), convertGroup(right)];
  if (operator?.source === 'or') return fallback(first, second);
  if (operator?.source === '/') return join([first, text('/'), second]);
  if (operator?.source !== '%') return (operator?.source === '+' ? join : list)([first, second]);
  const args = second.kind === 'list' ? second.parts : [second];
  const span = { start: operator.start, end: operator.end };
  return { kind: 'call', callee: member(first, text('format')), args, span };
}

function convert(node: Node | undefined): Expression {
  if (!node) return EMPTY;
  const { children, start, end } = node;
  switch (node.type) {
    case 'String':
    case 'FormatString':
      return convertString(node);
    case 'ContinuedString':
      return join(convertAll(children));
    case 'Number':
      return text(node.source);
    case 'None':
      return text('');
    case 'VariableName':
      return name(nameOf(node));
    case 'MemberExpression':
      return member(convert(children[0]), keyOf(children.at(-1)));
    case 'CallExpression': {
      const args = convertArguments(children[1]?.children.slice(1, -1) ?? []);
      return { kind: 'call', callee: convert(children[0]), args, span: { start, end } };
    }
    case 'BinaryExpression':
      return convertBinary(children);
    case 'ParenthesizedExpression':
    case 'AwaitExpression':
      return convertGroup(children);
    case 'AssignStatement':
    case 'NamedExpression': {
      const groups = split(children, 'AssignOp');
      const value = convertGroup(groups.pop() ?? []);
      return member(bindAll(groups.flat(), value), text('0'));
    }
    case 'UpdateStatement':
      return bind(children[0], join(convertAll(children)));
    case 'WithStatement':
      return list(
        children.flatMap((child, index) => {
          if (children[index + 1]?.type === 'as') return bind(children[index + 2], convert(child));
          return convertAll([child]);
        }),
      );
    case 'ForStatement':
      return convertLoop(children);
    case 'ImportStatement':
      return convertImport(node);
    case 'FunctionDefinition':
    case 'LambdaExpression':
      return convertFunction(node);
    case 'ReturnStatement':
      return { kind: 'return', value: convertGroup(children) };
    default:
      if (node.type.endsWith('ComprehensionExpression')) return convertComprehension(children);
      return list(convertAll(children));
  }
}

export const parse: Parser = (rawSource) => {
  // Python also ends a line, and therefore a comment, at a lone CR.
  const source = rawSource.replaceAll('\r', '\n');
  let errorAt = UNSUPPORTED_ENCODING.test(source.slice(0, 1000)) ? 0 : undefined;
  const copy = ({ type, from, to, firstChild }: SyntaxNode): Node => {
    if (type.isError) errorAt ??= from;
    const children: Node[] = [];
    for (let child = firstChild; child; child = child.nextSibling) {
      if (child.name !== 'Comment') children.push(copy(child));
    }
    return { type: type.isError ? 'Error' : type.name, start: from, end: to, source: source.slice(from, to), children };
  };
  const body = convert(copy(parser.parse(`${source}\n`).topNode));
  return { body, errorAt };
};

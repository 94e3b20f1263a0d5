/** Parses JavaScript and TypeScript with Babel, and converts the result to the shared syntax tree. */
import { type ParserPlugin, parse as parseWithBabel } from '@babel/parser';
import type * as Babel from '@babel/types';
import type { Expression, Parser } from '../syntax-tree.ts';
import { assign, EMPTY, fallback, join, list, member, name, text } from '../syntax-tree.ts';

type Node = Babel.Node;

const isNode = (value: unknown): value is Node => typeof value === 'object' && value !== null && 'type' in value;
const spanOf = ({ start, end }: Node) => ({ start: start ?? 0, end: end ?? 0 });
const keyOf = (key: Node, computed?: boolean | null): Expression =>
  !computed && key.type === 'Identifier' ? text(key.name) : convert(key);

/** Assigns `value` to the variables in `target`, which may be a destructuring pattern. */
function bind(target: Node, value: Expression, declares: boolean): Expression {
  switch (target.type) {
    case 'Identifier':
      return assign(target.name, value, declares);
    case 'MemberExpression':
      return { kind: 'store', object: convert(target.object), key: keyOf(target.property, target.computed), value };
    case 'AssignmentPattern':
      return bind(target.left, fallback(value, convert(target.right)), declares);
    case 'RestElement':
      return bind(target.argument, value, declares);
    case 'VariableDeclaration':
      return list(target.declarations.map(({ id }) => bind(id, value, true)));
    case 'ArrayPattern':
    case 'ObjectPattern': {
      const whole = `#${target.start}`;
      const parts = (target.type === 'ArrayPattern' ? target.elements : target.properties).map((part) => {
        if (part?.type !== 'ObjectProperty') return part ? bind(part, name(whole), declares) : EMPTY;
        return bind(part.value, member(name(whole), keyOf(part.key, part.computed)), declares);
      });
      return list([assign(whole, value), ...parts]);
    }
    default:
      return value;
  }
}

function convertFunction({ params, body }: Babel.Function): Expression {
  const bindings = params.map((parameter, index) => bind(parameter, name(`#argument${index}`), true));
  const result: Expression = body.type === 'BlockStatement' ? convert(body) : { kind: 'return', value: convert(body) };
  const parameters = params.map((_, index) => `#argument${index}`);
  return { kind: 'function', parameters, body: list([...bindings, result]) };
}

function convertImport({ source, specifiers }: Babel.ImportDeclaration): Expression {
  const module: Expression = { kind: 'module', name: source.value };
  const imported = (node: Node) => (node.type === 'ImportSpecifier' ? member(module, keyOf(node.imported)) : module);
  return list(specifiers.map((specifier) => assign(specifier.local.name, imported(specifier))));
}

/** Imports and functions can be used above the line that declares them. */
function hoistDeclarations(statements: Node[]): Node[] {
  const isHoisted = (node: Node | null | undefined): boolean =>
    node?.type === 'ExportNamedDeclaration'
      ? isHoisted(node.declaration)
      : node?.type === 'FunctionDeclaration' || node?.type === 'ImportDeclaration';
  return [...statements.filter(isHoisted), ...statements.filter((node) => !isHoisted(node))];
}

function convert(node: Node | null | undefined): Expression {
  if (!node) return EMPTY;
  // A `data:` URL in an import or export statement is executed as code, just as with `import()`.
  if ('source' in node && node.source?.type === 'StringLiteral' && node.source.value.startsWith('data:'))
    return { kind: 'call', callee: name('import'), args: [convert(node.source)], span: spanOf(node.source) };
  switch (node.type) {
    case 'StringLiteral':
    case 'NumericLiteral':
      return text(String(node.value));
    case 'NullLiteral':
      return text('');
    case 'Identifier':
      return node.name === 'undefined' ? text('') : name(node.name);
    case 'ThisExpression':
      return name('this');
    case 'TemplateLiteral':
      return join(
        node.quasis.flatMap(({ value, tail }, index) => [
          text(value.cooked ?? value.raw),
          ...(tail ? [] : [convert(node.expressions[index])]),
        ]),
      );
    case 'BinaryExpression':
      return (node.operator === '+' ? join : list)([convert(node.left), convert(node.right)]);
    case 'LogicalExpression':
      if (node.operator === '&&') return list([convert(node.left), convert(node.right)]);
      return fallback(convert(node.left), convert(node.right));
    case 'SequenceExpression':
      // As in `(0, eval)(code)`, only the last has a value.
      return member(list(node.expressions.map(convert)), text(String(node.expressions.length - 1)));
    case 'MemberExpression':
    case 'OptionalMemberExpression':
      return member(convert(node.object), keyOf(node.property, node.computed));
    case 'CallExpression':
    case 'OptionalCallExpression':
    case 'NewExpression':
      return { kind: 'call', callee: convert(node.callee), args: node.arguments.map(convert), span: spanOf(node) };
    case 'ImportExpression':
      return { kind: 'call', callee: name('import'), args: [convert(node.source)], span: spanOf(node) };
    case 'AwaitExpression':
    case 'SpreadElement':
      return convert(node.argument);
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSNonNullExpression':
    case 'TSTypeAssertion':
      return convert(node.expression);
    case 'ObjectProperty':
      if (node.computed || node.key.type !== 'Identifier') return list([convert(node.key), convert(node.value)]);
      return { kind: 'named', name: node.key.name, value: convert(node.value) };
    case 'VariableDeclarator':
      return bind(node.id, node.init ? convert(node.init) : text(''), true);
    case 'AssignmentExpression': {
      if (node.operator === '=') return bind(node.left, convert(node.right), false);
      const [current, operand] = [convert(node.left), convert(node.right)];
      return bind(node.left, node.operator === '+=' ? join([current, operand]) : fallback(current, operand), false);
    }
    case 'ForOfStatement':
      return list([bind(node.left, convert(node.right), false), convert(node.body)]);
    case 'ImportDeclaration':
      return convertImport(node);
    case 'FunctionDeclaration':
      return assign(node.id?.name ?? 'default', convertFunction(node));
    case 'ClassMethod':
    case 'ObjectMethod':
      return { kind: 'store', object: name('this'), key: keyOf(node.key, node.computed), value: convertFunction(node) };
    case 'FunctionExpression':
    case 'ArrowFunctionExpression':
      return convertFunction(node);
    case 'ReturnStatement':
      return { kind: 'return', value: convert(node.argument) };
    case 'Program':
    case 'BlockStatement':
      return list(hoistDeclarations(node.body).map(convert));
    default:
      return list(Object.values(node).flat().filter(isNode).map(convert));
  }
}

export const parse: Parser = (source, path) => {
  const plugins: ParserPlugin[] = ['decorators-legacy'];
  if (/\.[mc]?tsx?$/i.test(path)) plugins.push(['typescript', { dts: /\.d\.\w+$/i.test(path) }]);
  if (!/\.[mc]?ts$/i.test(path)) plugins.push('jsx');
  const { program } = parseWithBabel(source, {
    sourceType: 'unambiguous',
    plugins,
    // Recoverable errors, such as a duplicate declaration, still leave a complete tree.
    errorRecovery: true,
    attachComment: false,
    createImportExpressions: true,
    allowAwaitOutsideFunction: true,
    allowReturnOutsideFunction: true,
  });
  return { body: convert(program) };
};

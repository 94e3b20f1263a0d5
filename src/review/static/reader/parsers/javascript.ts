/** Parses JavaScript and TypeScript with Babel, and converts the result to the shared syntax tree. */
import { type ParserPlugin, parse as parseWithBabel } from '@babel/parser';
import type * as Babel from '@babel/types';
import type { Expression, Parser } from '../syntax-tree.ts';
import {
  assign,
  EMPTY,
  each,
  either,
  fallback,
  join,
  list,
  member,
  name,
  named,
  opaque,
  sequence,
  spread,
  text,
} from '../syntax-tree.ts';

type Node = Babel.Node;

const isNode = (value: unknown): value is Node => typeof value === 'object' && value !== null && 'type' in value;
const spanOf = ({ start, end }: Node) => ({ start: start ?? 0, end: end ?? 0 });
const keyOf = (key: Node, computed?: boolean | null): Expression =>
  key.type === 'PrivateName'
    ? text(`#${key.id.name}`)
    : !computed && key.type === 'Identifier'
      ? text(key.name)
      : convert(key);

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
    case 'TSParameterProperty': {
      const { parameter } = target;
      const key = keyOf(parameter.type === 'AssignmentPattern' ? parameter.left : parameter);
      return { kind: 'store', object: name('this'), key, value: bind(parameter, value, true) };
    }
    case 'VariableDeclaration':
      return list(target.declarations.map(({ id }) => bind(id, value, true)));
    case 'ArrayPattern':
    case 'ObjectPattern': {
      const whole = `#${target.start}`;
      const parts = (target.type === 'ArrayPattern' ? target.elements : target.properties).map((part, index) => {
        if (!part) return EMPTY;
        if (part.type === 'RestElement') return bind(part, name(whole), declares);
        if (part.type !== 'ObjectProperty') return bind(part, member(name(whole), text(String(index))), declares);
        return bind(part.value, member(name(whole), keyOf(part.key, part.computed)), declares);
      });
      return list([assign(whole, value), ...parts]);
    }
    default:
      return value;
  }
}

function convertFunction({ type, params, body }: Babel.Function): Expression {
  const bindings = params.map((parameter, index) => bind(parameter, name(`#argument${index}`), true));
  const result: Expression = body.type === 'BlockStatement' ? convert(body) : { kind: 'return', value: convert(body) };
  const parameters = params.map(
    (parameter, index) => `${parameter.type === 'RestElement' ? '*' : ''}#argument${index}`,
  );
  const receiver = type === 'ArrowFunctionExpression' ? undefined : 'this';
  return { kind: 'function', parameters, receiver, body: sequence([...bindings, result]) };
}

/** Converts a property or a method of an object or a class. */
function convertProperty(key: Node, computed: boolean | null | undefined, value: Expression): Expression {
  const label = keyOf(key, computed);
  return label.kind === 'text' ? named(label.text, value) : sequence([label, value]);
}

function convertClass({ superClass, body }: Babel.Class): Expression {
  return { kind: 'class', bases: superClass ? [convert(superClass)] : [], members: body.body.map(convert) };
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
    case 'Super':
      return name('this');
    case 'TemplateLiteral':
      return join(
        node.quasis.flatMap(({ value, tail }, index) => [
          text(value.cooked ?? value.raw),
          ...(tail ? [] : [convert(node.expressions[index])]),
        ]),
      );
    case 'BinaryExpression':
      return (node.operator === '+' ? join : /^([=!<>]=*|in|instanceof)$/.test(node.operator) ? opaque : list)([
        convert(node.left),
        convert(node.right),
      ]);
    case 'LogicalExpression':
      if (node.operator === '&&') return sequence([convert(node.left), convert(node.right)]);
      return fallback(convert(node.left), convert(node.right));
    case 'SequenceExpression':
      return sequence(node.expressions.map(convert));
    case 'ConditionalExpression':
      return sequence([convert(node.test), either([convert(node.consequent), convert(node.alternate)])]);
    case 'UnaryExpression':
      return opaque([convert(node.argument)]);
    case 'TaggedTemplateExpression':
      return { kind: 'call', callee: convert(node.tag), args: [convert(node.quasi)], span: spanOf(node) };
    case 'MemberExpression':
    case 'OptionalMemberExpression':
      return member(convert(node.object), keyOf(node.property, node.computed));
    case 'CallExpression':
    case 'OptionalCallExpression':
    case 'NewExpression':
      return { kind: 'call', callee: convert(node.callee), args: node.arguments.map(convert), span: spanOf(node) };
    case 'ImportExpression':
      return { kind: 'call', callee: name('import'), args: [convert(node.source)], span: spanOf(node) };
    case 'SpreadElement':
      return spread(convert(node.argument));
    case 'AwaitExpression':
      return convert(node.argument);
    case 'TSAsExpression':
    case 'TSSatisfiesExpression':
    case 'TSNonNullExpression':
    case 'TSTypeAssertion':
      return convert(node.expression);
    case 'ObjectProperty':
    case 'ClassProperty':
    case 'ClassPrivateProperty':
      return convertProperty(node.key, 'computed' in node && node.computed, convert(node.value));
    case 'ClassDeclaration':
      return assign(node.id?.name ?? 'default', convertClass(node));
    case 'ClassExpression':
      return convertClass(node);
    case 'ExportDefaultDeclaration':
      return assign('default', convert(node.declaration));
    case 'VariableDeclarator':
      return bind(node.id, node.init ? convert(node.init) : text(''), true);
    case 'AssignmentExpression': {
      if (node.operator === '=') return bind(node.left, convert(node.right), false);
      const [current, operand] = [convert(node.left), convert(node.right)];
      return bind(node.left, node.operator === '+=' ? join([current, operand]) : fallback(current, operand), false);
    }
    case 'ForInStatement':
    case 'ForOfStatement':
      return opaque([bind(node.left, each(convert(node.right)), false), convert(node.body)]);
    case 'ImportDeclaration':
      return convertImport(node);
    case 'FunctionDeclaration':
      return assign(node.id?.name ?? 'default', convertFunction(node));
    case 'ClassMethod':
    case 'ClassPrivateMethod':
    case 'ObjectMethod':
      return convertProperty(node.key, node.computed, convertFunction(node));
    case 'FunctionExpression':
    case 'ArrowFunctionExpression':
      return convertFunction(node);
    case 'ReturnStatement':
      return { kind: 'return', value: convert(node.argument) };
    case 'Program':
    case 'BlockStatement':
      return sequence(
        hoistDeclarations(node.body).map((part) => ({ kind: 'statement', body: convert(part), span: spanOf(part) })),
      );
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

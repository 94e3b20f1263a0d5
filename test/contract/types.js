/**
 * Every member, option and literal that the shipped declarations lead to: so also the error codes and the events. A type
 * that is not exported has no public name, and is listed by its path. `f(2)` is a second argument, and `f()` a result.
 */
import { join } from 'node:path';
import { API, SymbolFlags } from 'typescript/sync';
import { ROOT } from '../support/sandbox.js';

const DECLARATIONS = join(ROOT, 'dist/types');
const isOurs = (symbol) =>
  symbol.declarations.some(({ path }) => path.toLowerCase().startsWith(DECLARATIONS.toLowerCase()));
const variantsOf = (type) => (type.isUnionType() ? type.getTypes() : [type]);

function read(checker, exported) {
  const typeOf = (symbol) => checker.getTypeOfSymbol(symbol);
  const roots = exported.map((symbol) => {
    const target = symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    return [symbol.name, target.flags & SymbolFlags.Type ? checker.getDeclaredTypeOfSymbol(target) : typeOf(target)];
  });

  function* below(path, type, above) {
    const value = type.getNonNullableType();
    if (!above.includes(value.id)) yield* namesIn(path, value, [...above, value.id]);
  }

  function* namesIn(path, type, above) {
    for (const variant of variantsOf(type)) {
      if (variant.isStringLiteralType()) yield [path, `"${variant.value}"`];
      else if (!variant.isObjectType() && !variant.isIntersectionType()) continue;
      else if (checker.isArrayType(variant)) yield* below(`${path}[]`, checker.getTypeArguments(variant)[0], above);
      else yield* membersOf(path, variant, type !== variant, above);
    }
  }

  function* membersOf(path, type, isVariant, above) {
    for (const signature of type.getCallSignatures()) {
      for (const [index, parameter] of signature.getParameters().entries()) {
        const given = typeOf(parameter);
        yield* below(`${path}(${index + 1})`, checker.getBaseConstraintOfType(given) ?? given, above);
      }
      const result = signature.getReturnType();
      yield* below(`${path}()`, checker.getAwaitedType(result) ?? result, above);
    }
    // Variants that a `type` tells apart, as with events, each have their own fields.
    const tag = isVariant && type.getProperty('type');
    const tags = tag ? variantsOf(typeOf(tag)).map(({ value }) => value) : [];
    const owners = tags.length > 0 && tags.every(Boolean) ? tags.map((value) => `${path}<${value}>`) : [path];
    for (const property of type.getProperties().filter(isOurs)) {
      for (const owner of owners) {
        yield [owner, property.name];
        if (property !== tag) yield* below(`${owner}.${property.name}`, typeOf(property), above);
      }
    }
  }

  const ids = roots.map(([, type]) => type.id);
  return roots.flatMap(([name, type]) => [['exports', name], ...namesIn(name, type, ids)]);
}

export function types() {
  const api = new API({ cwd: ROOT });
  try {
    const entry = join(DECLARATIONS, 'index.d.ts');
    const program = api.createProgram([entry], { strict: true, types: ['node'] });
    const { checker } = program.getProject();
    return read(checker, checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))));
  } finally {
    api.close();
  }
}

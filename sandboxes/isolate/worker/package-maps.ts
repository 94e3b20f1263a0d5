/** Resolves the `exports` and `imports` maps of a package.json, as Node does. */
import { LoadError, type LoadMethod } from './load-error.ts';

const CONDITIONS = ['default', 'node', 'module-sync'];
/** A segment that could lead out of the package, or into another. */
const ESCAPING_SEGMENT = /(^|[/\\])(\.{1,2}|node_modules)([/\\]|$)/i;

type Entries = Record<string, unknown>;

/** Among matching keys, an exact match wins, then the longest prefix before the `*`, then the longest key. */
function matchKey(map: Entries, name: string): { target: unknown; star?: string } | undefined {
  if (Object.hasOwn(map, name) && !name.includes('*')) return { target: map[name] };
  const [best] = Object.keys(map)
    .map((key) => ({ key, parts: key.split('*') }))
    .filter(({ key, parts: [before = '', after = '', ...more] }) => {
      const fits = name.length >= key.length && name.startsWith(before) && name.endsWith(after);
      return key.includes('*') && more.length === 0 && fits;
    })
    .sort((a, b) => b.key.indexOf('*') - a.key.indexOf('*') || b.key.length - a.key.length);
  if (!best) return undefined;
  const [before = '', after = ''] = best.parts;
  return { target: map[best.key], star: name.slice(before.length, name.length - after.length) };
}

/** Returns null if the name is excluded, and undefined if no condition matched, so that the caller tries the next. */
function selectTarget(
  target: unknown,
  by: LoadMethod,
  isValid: (target: string) => boolean,
): string | null | undefined {
  if (typeof target !== 'object' || target === null) return target === null ? null : String(target);
  const isList = Array.isArray(target);
  let lastRejected: string | null | undefined;
  for (const [key, value] of Object.entries(target)) {
    const chosen = isList || key === by || CONDITIONS.includes(key) ? selectTarget(value, by, isValid) : undefined;
    if (chosen === undefined) continue;
    if (!isList || (chosen !== null && isValid(chosen))) return chosen;
    lastRejected = chosen;
  }
  return lastRejected;
}

/** Returns a `./` path or, for a `#name`, possibly a package name. `file` is the package.json that holds `map`. */
export function resolvePackageMap(map: unknown, name: string, by: LoadMethod, file: string): string {
  const isImport = name.startsWith('#');
  const isValid = (target: string) =>
    target.startsWith('./') ? !ESCAPING_SEGMENT.test(target.slice(2)) : isImport && !/^(\.\.\/|[/#])/.test(target);
  const hasSubpaths = isImport || Object.keys(Object(map)).some((key) => key.startsWith('.'));
  const found = matchKey(hasSubpaths ? Object(map) : { '.': map }, name);
  const target = found && selectTarget(found.target, by, isValid);
  if (typeof target !== 'string') {
    const code = isImport ? 'ERR_PACKAGE_IMPORT_NOT_DEFINED' : 'ERR_PACKAGE_PATH_NOT_EXPORTED';
    throw new LoadError('missing', code, `'${name}' is not among the ${isImport ? 'imports' : 'exports'} of ${file}.`);
  }
  if (!isValid(target))
    throw new LoadError(
      'syntax',
      'ERR_INVALID_PACKAGE_TARGET',
      `${file} maps '${name}' to '${target}', which is not in the package.`,
    );
  if (found?.star === undefined) return target;
  if (ESCAPING_SEGMENT.test(found.star))
    throw new LoadError('outside', 'ERR_INVALID_MODULE_SPECIFIER', `'${name}' leads out of the package of ${file}.`);
  return target.split('*').join(found.star);
}

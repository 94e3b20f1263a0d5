/** Resolves the `exports` and `imports` maps of a package.json, as Node does. */
import { LoadError, type LoadMethod } from './load-error.ts';

const CONDITIONS = ['default', 'node', 'module-sync'];
/** A segment that could lead out of the package, or into another. */
const ESCAPING_SEGMENT = /(^|[/\\])(\.{1,2}|node_modules)([/\\]|$)/i;

type Entries = Record<string, unknown>;

/** Among matching keys, an exact match wins, then the longest prefix before the `*`, then the longest key. */
function matchKey(map: Entries, name: string): { target: unknown; wildcard?: string } | undefined {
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
  return { target: map[best.key], wildcard: name.slice(before.length, name.length - after.length) };
}

/** Returns null if the map excludes the name. Undefined means that no condition matched, so the search continues. */
function selectTarget(
  target: unknown,
  method: LoadMethod,
  isValid: (target: string) => boolean,
): string | null | undefined {
  if (typeof target !== 'object' || target === null) return target === null ? null : String(target);
  const isList = Array.isArray(target);
  let lastRejected: string | null | undefined;
  for (const [key, value] of Object.entries(target)) {
    const match =
      isList || key === method || CONDITIONS.includes(key) ? selectTarget(value, method, isValid) : undefined;
    if (match === undefined) continue;
    if (!isList || (match !== null && isValid(match))) return match;
    lastRejected = match;
  }
  return lastRejected;
}

/** Returns a `./` path or, for a `#name`, possibly a package name. `file` is the package.json that holds `map`. */
export function resolvePackageMap(map: unknown, name: string, method: LoadMethod, file: string): string {
  const isImport = name.startsWith('#');
  const isValid = (target: string) =>
    target.startsWith('./') ? !ESCAPING_SEGMENT.test(target.slice(2)) : isImport && !/^(\.\.\/|[/#])/.test(target);
  const hasSubpaths = isImport || Object.keys(Object(map)).some((key) => key.startsWith('.'));
  const found = matchKey(hasSubpaths ? Object(map) : { '.': map }, name);
  const target = found && selectTarget(found.target, method, isValid);
  if (typeof target !== 'string') {
    const code = isImport ? 'ERR_PACKAGE_IMPORT_NOT_DEFINED' : 'ERR_PACKAGE_PATH_NOT_EXPORTED';
    const field = isImport ? 'imports' : 'exports';
    throw new LoadError('not-found', code, `'${name}' is not among the ${field} of ${file}.`);
  }
  if (!isValid(target)) {
    const message = `${file} maps '${name}' to '${target}', which is not in the package.`;
    throw new LoadError('syntax', 'ERR_INVALID_PACKAGE_TARGET', message);
  }
  if (found?.wildcard === undefined) return target;
  if (!ESCAPING_SEGMENT.test(found.wildcard)) return target.split('*').join(found.wildcard);
  throw new LoadError('path-escape', 'ERR_INVALID_MODULE_SPECIFIER', `'${name}' leads out of the package of ${file}.`);
}

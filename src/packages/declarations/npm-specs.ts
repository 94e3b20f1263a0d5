/** Distinguishes npm specifiers for a registry package from those for a path, a URL or a repository. */

const MAX_LENGTH = 256;
const NAME = /^(?:@\w[\w.~-]*\/)?\w[\w.~-]*$/;
/** Without a slash, a colon or a leading dot, npm can read a specifier only as a range, a tag or a tarball. */
const RANGE_OR_TAG = /^(?! *[.-])[\w.^~<>=|*+ -]*$/;
const TARBALL = /\.(tgz|tar|tar.gz)$/i;

export const isPackageName = (name: string): boolean => name.length <= MAX_LENGTH && NAME.test(name);

export const isRange = (range: unknown): range is string =>
  typeof range === 'string' && range.length <= MAX_LENGTH && RANGE_OR_TAG.test(range) && !TARBALL.test(range.trim());

/** Splits `zod`, `zod@3` or `@scope/x@^1`. */
export function splitNameAndSpec(entry: string): [name: string, spec: string] {
  const pos = entry.indexOf('@', 1);
  return pos < 0 ? [entry, '*'] : [entry.slice(0, pos), entry.slice(pos + 1)];
}

export function isNameWithRange(entry: string): boolean {
  const [name, range] = splitNameAndSpec(entry);
  return isPackageName(name) && !TARBALL.test(name) && isRange(range);
}

export const isRegistrySpec = (spec: unknown): spec is string =>
  typeof spec === 'string' && (spec.startsWith('npm:') ? isNameWithRange(spec.slice('npm:'.length)) : isRange(spec));

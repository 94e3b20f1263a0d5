/** Reads a package-lock.json, keeping versions and hashes but no URLs: a skill may not choose a package's source. */

import { parseJson } from '../../json.ts';
import { isNestedTooDeeply } from '../../json-depth.ts';
import { isMap } from '../../skill/manifest-parser.ts';
import { isPackageName, isRange, isRegistrySpec } from './npm-specs.ts';
import { type DeclarationReader, quote, type Table } from './reader.ts';

const NPM_ALIAS = /"npm:(@?[^@"]+)/g;

/** npm installs what a lock file says that a package depends on, whatever the package itself says. */
const listEdges = ({ dependencies, optionalDependencies, peerDependencies }: Table): [string, unknown][] =>
  [dependencies, optionalDependencies, peerDependencies].flatMap((section) =>
    isMap(section) ? Object.entries(section) : [],
  );

function isRegistryPackage(location: string, entry: Table): boolean {
  const { name, version, resolved, link } = entry;
  const [prefix, ...names] = `/${location}`.split('/node_modules/');
  return (
    prefix === '' &&
    names.every(isPackageName) &&
    (name === undefined || (typeof name === 'string' && isPackageName(name))) &&
    isRange(version) &&
    !link &&
    listEdges(entry).every(([needed, spec]) => isPackageName(needed) && isRegistrySpec(spec)) &&
    (resolved === undefined || (typeof resolved === 'string' && /^https?:.*\/-\//.test(resolved)))
  );
}

/** Returns the text of a new lock file for the project `root`, without URLs or development packages. */
export function readLockFile(reader: DeclarationReader, path: string, root: Table): string | undefined {
  const lock = reader.readJson(path, 'lock');
  if (!lock) return undefined;
  if (isNestedTooDeeply(String(reader.files.get(path)?.bytes)))
    return reader.warn(`${path} is not read: it nests too deep.`);
  if (!isMap(lock.packages)) return reader.warn(`${path} is not read: it was not written by npm 7 or later.`);
  const packages: Table = { '': root };
  for (const [location, entry] of Object.entries(lock.packages)) {
    if (location === '' || !isMap(entry) || entry.dev) continue;
    if (isRegistryPackage(location, entry)) packages[location] = { ...entry, resolved: undefined };
    else reader.warn(`${path}: ${quote(location)} is left out: it is not a package of a registry.`);
  }
  return JSON.stringify({ lockfileVersion: 3, requires: true, packages });
}

/** Returns the names of all packages that a project's lock file and aliases can bring in. Scoped ones come first. */
export function listLockedNames({ manifest, lock = '{}' }: { manifest: string; lock?: string }): string[] {
  const { '': _root, ...packages }: Record<string, Table> = parseJson(lock).packages ?? {};
  const locked = Object.entries(packages).flatMap(([location, entry]) => [
    String(entry.name ?? `/${location}`.split('/node_modules/').at(-1)),
    ...listEdges(entry).map(([name]) => name),
  ]);
  const aliased = Array.from((manifest + lock).matchAll(NPM_ALIAS), ([, name = '']) => name).filter(isPackageName);
  return [...new Set([...locked, ...aliased])].sort();
}

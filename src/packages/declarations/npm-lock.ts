/** Reads a package-lock.json, keeping versions and hashes but no URLs: a skill may not choose a package's source. */
import { isNestedTooDeeply } from '../../json-depth.ts';
import { isMap } from '../../skill/manifest-parser.ts';
import { isPackageName, isRange } from './npm-specs.ts';
import { type DeclarationReader, quote, type Table } from './reader.ts';

function isRegistryPackage(location: string, { name, version, resolved, link }: Table): boolean {
  const [prefix, ...names] = `/${location}`.split('/node_modules/');
  return (
    prefix === '' &&
    names.every(isPackageName) &&
    (name === undefined || (typeof name === 'string' && isPackageName(name))) &&
    isRange(version) &&
    !link &&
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

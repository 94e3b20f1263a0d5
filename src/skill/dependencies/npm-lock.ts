/** A lock file pins versions and hashes. It also says where each package comes from, which is not the skill's to choose. */
import { nestsTooDeep } from '../../nesting.ts';
import { isMap } from '../manifest-parser.ts';
import { isPackageName, isRange } from './npm-specs.ts';
import { quoted, type Reading, type Table } from './reading.ts';

function isOfRegistry(place: string, { name, version, resolved, link }: Table): boolean {
  const [above, ...names] = `/${place}`.split('/node_modules/');
  return (
    above === '' &&
    names.every(isPackageName) &&
    (name === undefined || (typeof name === 'string' && isPackageName(name))) &&
    isRange(version) &&
    !link &&
    (resolved === undefined || (typeof resolved === 'string' && /^https?:.*\/-\//.test(resolved)))
  );
}

/** The lock file at `path` for the project `root`, with no address in it and no package for development. */
export function readLock(reading: Reading, path: string, root: Table): string | undefined {
  const lock = reading.json(path, 'lock');
  if (!lock) return undefined;
  if (nestsTooDeep(String(reading.files.get(path)?.bytes)))
    return reading.warn(`${path} is not read: it nests too deep.`);
  if (!isMap(lock.packages)) return reading.warn(`${path} is not read: it was not written by npm 7 or later.`);
  const packages: Table = { '': root };
  for (const [place, entry] of Object.entries(lock.packages)) {
    if (place === '' || !isMap(entry) || entry.dev) continue;
    if (isOfRegistry(place, entry)) packages[place] = { ...entry, resolved: undefined };
    else reading.warn(`${path}: ${quoted(place)} is left out: it is not a package of a registry.`);
  }
  return JSON.stringify({ lockfileVersion: 3, requires: true, packages });
}

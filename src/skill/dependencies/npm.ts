/** Writes a package.json that holds a skill's dependencies and nothing else. */
import { isMap } from '../manifest-parser.ts';
import { readLock } from './npm-lock.ts';
import { isNameWithRange, isPackageName, isRegistrySpec, nameAndSpec } from './npm-specs.ts';
import { quoted, type Reading, type Table } from './reading.ts';

/** The texts of a package.json and of its package-lock.json. */
export interface NpmProject {
  manifest: string;
  lock?: string;
}

const DEEPEST_OVERRIDE = 16;
const ONLY_REGISTRY = 'only packages of the registry are installed, by name and version range';

const byName = ([a]: [string, unknown], [b]: [string, unknown]) => (a < b ? -1 : Number(a > b));
const unlessEmpty = (table: Table) => (Object.keys(table).length > 0 ? table : undefined);

function entriesOf(value: unknown, where: string, reading: Reading): [string, unknown][] {
  if (isMap(value)) return Object.entries(value);
  if (value !== undefined) reading.warn(`${where} is not read: it must be an object.`);
  return [];
}

function fromRegistry(entries: [string, unknown][], where: string, reading: Reading): Table {
  const kept = entries.filter(
    ([name, spec]) =>
      (isPackageName(name) && isRegistrySpec(spec)) ||
      reading.warn(`${where}: ${quoted(name)} is left out: ${ONLY_REGISTRY}.`),
  );
  return Object.fromEntries(kept.sort(byName));
}

function overridesOf(value: unknown, direct: Table, where: string, reading: Reading, depth = 0): Table {
  const kept = entriesOf(value, where, reading).flatMap(([key, spec]): [string, unknown][] => {
    if (key === '.' || isNameWithRange(key)) {
      if (isMap(spec) && depth < DEEPEST_OVERRIDE) return [[key, overridesOf(spec, direct, where, reading, depth + 1)]];
      const refersToDirect = typeof spec === 'string' && spec.startsWith('$') && Object.hasOwn(direct, spec.slice(1));
      if (refersToDirect || isRegistrySpec(spec)) return [[key, spec]];
    }
    return reading.warn(`${where}: ${quoted(key)} is left out: ${ONLY_REGISTRY}.`) ?? [];
  });
  return Object.fromEntries(kept);
}

/** Nearest first. Each is empty or ends in a slash. */
function foldersAbove(path: string): string[] {
  return ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1))].reverse();
}

export function npmProjectFor(reading: Reading, script: string | undefined): NpmProject | undefined {
  const folders = script && /\.[mc]?[jt]s$/i.test(script) ? foldersAbove(script) : ['', 'scripts/'];
  const path = folders
    .values()
    .map((folder) => reading.find(folder, 'package.json'))
    .find(Boolean);
  const written = path && reading.json(path, 'package.json');
  if (!written) return undefined;

  const section = (key: string) => {
    const where = `${path}, ${key}`;
    return unlessEmpty(fromRegistry(entriesOf(written[key], where, reading), where, reading));
  };
  const root = { dependencies: section('dependencies'), optionalDependencies: section('optionalDependencies') };
  const direct = { ...root.dependencies, ...root.optionalDependencies };
  const places = foldersAbove(path);
  const isCarried = (name: string) => places.some((at) => reading.files.has(`${at}node_modules/${name}/package.json`));
  if (Object.keys(direct).every(isCarried)) return undefined;

  const overrides = unlessEmpty(overridesOf(written.overrides, direct, `${path}, overrides`, reading));
  const manifest = JSON.stringify({ ...root, overrides });
  const lockPath = reading.find(path.slice(0, -'package.json'.length), 'package-lock.json');
  const lock = lockPath && readLock(reading, lockPath, root);
  return lock ? { manifest, lock } : { manifest };
}

/** From entries as `npm install` takes them. */
export function npmProjectOf(entries: string[], where: string, reading: Reading): NpmProject | undefined {
  const dependencies = unlessEmpty(
    fromRegistry(
      entries.map((entry) => nameAndSpec(entry.trim())),
      where,
      reading,
    ),
  );
  return dependencies && { manifest: JSON.stringify({ dependencies }) };
}

/** Builds a package.json that holds a skill's registry dependencies and nothing else, such as scripts. */
import { isMap } from '../../skill/manifest-parser.ts';
import { findLocalPackages } from './npm-local.ts';
import { readLockFile } from './npm-lock.ts';
import { isNameWithRange, isPackageName, isRegistrySpec, splitNameAndSpec } from './npm-specs.ts';
import { type DeclarationReader, quote, type Table } from './reader.ts';

/** The texts of a package.json and of its package-lock.json. */
export interface NpmProject {
  manifest: string;
  lock?: string;
}

const MAX_OVERRIDE_DEPTH = 16;
const ONLY_REGISTRY = 'only packages of the registry are installed, by name and version range';

const compareNames = ([a]: [string, unknown], [b]: [string, unknown]) => (a < b ? -1 : Number(a > b));
const omitIfEmpty = (table: Table) => (Object.keys(table).length > 0 ? table : undefined);

function readEntries(value: unknown, source: string, reader: DeclarationReader): [string, unknown][] {
  if (isMap(value)) return Object.entries(value);
  if (value !== undefined) reader.warn(`${source} is not read: it must be an object.`);
  return [];
}

function filterRegistryPackages(entries: [string, unknown][], source: string, reader: DeclarationReader): Table {
  const accepted = entries.filter(
    ([name, spec]) =>
      (isPackageName(name) && isRegistrySpec(spec)) ||
      reader.warn(`${source}: ${quote(name)} is left out: ${ONLY_REGISTRY}.`),
  );
  return Object.fromEntries(accepted.sort(compareNames));
}

function filterOverrides(value: unknown, direct: Table, source: string, reader: DeclarationReader, depth = 0): Table {
  const accepted = readEntries(value, source, reader).flatMap(([key, spec]): [string, unknown][] => {
    if (key === '.' || isNameWithRange(key)) {
      if (isMap(spec) && depth < MAX_OVERRIDE_DEPTH)
        return [[key, filterOverrides(spec, direct, source, reader, depth + 1)]];
      const refersToDirect = typeof spec === 'string' && spec.startsWith('$') && Object.hasOwn(direct, spec.slice(1));
      if (refersToDirect || isRegistrySpec(spec)) return [[key, spec]];
    }
    return reader.warn(`${source}: ${quote(key)} is left out: ${ONLY_REGISTRY}.`) ?? [];
  });
  return Object.fromEntries(accepted);
}

/** Returns the directories above `path`, nearest first. Each is empty or ends in a slash. */
function listParentDirs(path: string): string[] {
  return ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1))].reverse();
}

export function readNpmProject(reader: DeclarationReader, script: string | undefined): NpmProject | undefined {
  const dirs = script && /\.[mc]?[jt]s$/i.test(script) ? listParentDirs(script) : ['', 'scripts/'];
  const path = dirs
    .values()
    .map((dir) => reader.find(dir, 'package.json'))
    .find(Boolean);
  const packageJson = path && reader.readJson(path, 'package.json');
  if (!packageJson) return undefined;

  const local = findLocalPackages(reader, path, packageJson.dependencies);
  if (local.dirs.size > 0) packageJson.dependencies = local.dependencies;
  const section = (key: string) => {
    const source = `${path}, ${key}`;
    return omitIfEmpty(filterRegistryPackages(readEntries(packageJson[key], source, reader), source, reader));
  };
  const root = { dependencies: section('dependencies'), optionalDependencies: section('optionalDependencies') };
  const direct = { ...root.dependencies, ...root.optionalDependencies };
  const parentDirs = listParentDirs(path);
  const isVendored = (name: string) =>
    parentDirs.some((dir) => reader.files.has(`${dir}node_modules/${name}/package.json`));
  if (Object.keys(direct).every(isVendored)) return undefined;

  const overrides = omitIfEmpty(filterOverrides(packageJson.overrides, direct, `${path}, overrides`, reader));
  const manifest = JSON.stringify({ ...root, overrides });
  const lockPath = reader.find(path.slice(0, -'package.json'.length), 'package-lock.json');
  const lock = lockPath && readLockFile(reader, lockPath, root);
  return lock ? { manifest, lock } : { manifest };
}

/** Builds a project from entries in the form that `npm install` takes. */
export function createNpmProject(entries: string[], source: string, reader: DeclarationReader): NpmProject | undefined {
  const dependencies = omitIfEmpty(
    filterRegistryPackages(
      entries.map((entry) => splitNameAndSpec(entry.trim())),
      source,
      reader,
    ),
  );
  return dependencies && { manifest: JSON.stringify({ dependencies }) };
}

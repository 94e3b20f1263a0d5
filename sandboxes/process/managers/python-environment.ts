/** Finds what a Python interpreter can import, and which requirements that does not satisfy. */
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PYTHON_PACKAGES_DIR, RUNTIME_DIR } from '../../../src/backends/process/layout.ts';
import { parseJson } from '../../../src/json.ts';
import {
  normalizeName,
  type Requirement,
  tryParseRequirement,
} from '../../../src/packages/declarations/python-syntax.ts';
import type { MissingPackage } from './plan.ts';
import { evaluateMarker, isVersionIn } from './python-markers.ts';
import { fail, isFile, isInside, readText } from './system.ts';

/** What `describe_python.py` prints. */
export interface PythonDescription {
  executable: string;
  searchPath: string[];
  /** These two are writable: they are the virtual environment's, or else the user's. */
  siteDir: string;
  binDir: string;
  /** Where `pip install --user` puts modules, relative to `PYTHONUSERBASE`. A virtual environment may ignore it. */
  userSite: string;
  readsUserSite: boolean;
  hasPip: boolean;
  markers: Record<string, string> & { python_full_version: string };
}

export interface Distribution {
  name: string;
  version: string;
  requires: string[];
  extras: string[];
  location: string;
}

export function describePython(python: string): PythonDescription {
  const { stdout, stderr, status, error } = spawnSync(python, [`${RUNTIME_DIR}/describe_python.py`], {
    encoding: 'utf8',
  });
  if (error) fail(`${python}: command not found`, 127);
  return status === 0 ? parseJson(stdout) : fail(`${python} cannot start: ${stderr.trim()}`);
}

/** Returns each installed distribution's metadata directory, by normalised name. The first in the search path counts. */
export function listDistributions({ searchPath }: Pick<PythonDescription, 'searchPath'>): Map<string, string> {
  const dirs = searchPath.filter((dir) => existsSync(dir) && statSync(dir).isDirectory());
  const entries = dirs.toReversed().flatMap((dir) =>
    readdirSync(dir)
      .filter((entry) => /\.(dist|egg)-info$/.test(entry))
      .map((entry) => [normalizeName(entry.replace(/(-.*)?\.(dist|egg)-info$/, '')), join(dir, entry)] as const),
  );
  return new Map(entries);
}

/** An older `.egg-info` has its requirements in this file, under headings of the form `[extra:marker]`. */
function readEggRequirements(path: string): string[] {
  let condition = '';
  return (isFile(path) ? readText(path).split('\n') : []).flatMap((line) => {
    const [heading, extra, marker] = /^\[([^:]*):?(.*)\]/.exec(line) ?? [];
    if (!heading) return line.trim() ? line + (condition && `; ${condition}`) : [];
    condition = [marker && `(${marker})`, extra && `extra == "${extra}"`].filter(Boolean).join(' and ');
    return [];
  });
}

export function readDistribution(path: string): Distribution {
  const file = [join(path, 'METADATA'), join(path, 'PKG-INFO'), path].find(isFile);
  const [headers = ''] = file ? readText(file).split(/\r?\n\r?\n/, 1) : [];
  const read = (key: string) =>
    Array.from(headers.matchAll(new RegExp(`^${key}: *(.*)`, 'gm')), ([, value = '']) => value);
  const [[name = ''], [version = '']] = [read('Name'), read('Version')];
  const listed = read('Requires-Dist');
  const requires = listed.length > 0 ? listed : readEggRequirements(join(path, 'requires.txt'));
  return { name, version, requires, extras: read('Provides-Extra'), location: join(path, '..') };
}

/** A constraint limits a package's version without asking for the package. */
export function findMissingRequirements(
  python: PythonDescription,
  specs: string[],
  constraints: string[],
): MissingPackage[] {
  const installed = listDistributions(python);
  const applies = ({ marker }: Requirement, extra = '') =>
    !marker || evaluateMarker(marker, { ...python.markers, extra });
  const parseAll = (texts: string[]) => texts.map(tryParseRequirement).filter((parsed) => 'name' in parsed);
  const seenExtras = new Set<string>();

  function hasExtra({ name, requires }: Distribution, extra: string): boolean {
    // Extras may refer to each other.
    if (seenExtras.has(`${name}[${extra}]`)) return true;
    seenExtras.add(`${name}[${extra}]`);
    const added = parseAll(requires).filter((entry) => applies(entry, extra) && !applies(entry));
    return added.every((entry) => !check(entry));
  }
  function check({ name, extras, versions, line }: Requirement): MissingPackage | undefined {
    const [path, spec] = [installed.get(name), line.replace(/(;| --hash).*/, '')];
    if (!path) return { spec };
    const distribution = readDistribution(path);
    if (!isVersionIn(distribution.version, versions))
      return { spec, found: distribution.version, isPrepared: isInside(PYTHON_PACKAGES_DIR, path) };
    return extras.every((extra) => hasExtra(distribution, extra)) ? undefined : { spec };
  }

  const requirements = [...parseAll(specs), ...parseAll(constraints).filter(({ name }) => installed.has(name))];
  const others = specs.filter((spec) => 'problem' in tryParseRequirement(spec));
  return [
    ...requirements.flatMap((requirement) => (applies(requirement) && check(requirement)) || []),
    ...others.map((spec) => ({ spec, isOutsideRegistry: true })),
  ];
}

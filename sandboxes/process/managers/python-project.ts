/** Reads what a requirements file, a script's header or a `pyproject.toml` asks for, and makes a project importable. */
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { findScriptHeader, splitStatements } from '../../../src/packages/declarations/python-syntax.ts';
import { PIP, splitArguments } from '../../../src/packages/manager-options.ts';
import type { PythonDescription } from './python-environment.ts';
import { fail, isFile, readAs, readText } from './system.ts';

/** What a script's header shares with the `project` table. */
export interface Metadata {
  dependencies?: string[];
}

export interface PythonProject {
  dir: string;
  project?: Metadata & {
    name?: string;
    version?: string;
    dynamic?: string[];
    scripts?: Record<string, string>;
    'optional-dependencies'?: Record<string, string[]>;
  };
  'build-system'?: object;
  'dependency-groups'?: Record<string, unknown[]>;
}

interface LockFile {
  package?: { name: string; version?: string; source?: { registry?: string } }[];
}

export function readRequirementFiles(paths: string[]): { specs: string[]; constraints: string[] } {
  const [specs, constraintFiles]: [string[], string[]] = [[], []];
  // Iterating over a set also visits the paths that are added meanwhile, each once.
  const files = new Set(paths.map((path) => (path === '-' ? '/dev/stdin' : resolve(path))));
  for (const file of files) {
    for (const { statement } of splitStatements(readText(file))) {
      if (!statement.startsWith('-')) {
        specs.push(statement);
        continue;
      }
      const { options } = splitArguments(statement.split(/\s+/), PIP, false);
      const listFiles = (name: string) => (options.get(name) ?? []).map((path) => resolve(dirname(file), path));
      for (const included of listFiles('requirement')) files.add(included);
      constraintFiles.push(...listFiles('constraint'));
      specs.push(...(options.get('editable') ?? []));
    }
  }
  return { specs, constraints: constraintFiles.flatMap(readConstraints) };
}

export const readConstraints = (path: string): string[] =>
  Array.from(splitStatements(readText(path)), ({ statement }) => statement);

function checkMetadata(path: string, { dependencies = [] }: Metadata = {}): void {
  if (!Array.isArray(dependencies) || dependencies.some((entry) => typeof entry !== 'string'))
    fail(`${path} cannot be read: "dependencies" must be a list of strings.`);
}

/** Returns undefined if the script has no header. */
export function readScriptMetadata(path: string): Metadata | undefined {
  const toml = findScriptHeader(readText(path))?.toml;
  const metadata = toml === undefined ? undefined : readAs<Metadata>(path, () => parseToml(toml));
  checkMetadata(path, metadata);
  return metadata;
}

export function readProject(dir: string): PythonProject {
  const path = join(dir, 'pyproject.toml');
  const project = { ...readAs<PythonProject>(path, parseToml), dir: resolve(dir) };
  checkMetadata(path, project.project);
  return project;
}

/** Returns the versions in `uv.lock`, as constraints. A package that has several, for different platforms, is left out. */
export function readLockedVersions({ dir }: PythonProject): string[] {
  const path = join(dir, 'uv.lock');
  const { package: packages = [] } = isFile(path) ? readAs<LockFile>(path, parseToml) : {};
  const byName = Map.groupBy(packages, ({ name }) => name);
  return packages
    .filter(({ name, source }) => source?.registry && byName.get(name)?.length === 1)
    .map(({ name, version }) => `${name}==${version}`);
}

export function listProjectRequirements(project: PythonProject, extras: string[], groups: string[] = []): string[] {
  const { dependencies = [], 'optional-dependencies': optional = {} } = project.project ?? {};
  const grouped = groups.flatMap((group) => project['dependency-groups']?.[group] ?? []);
  const all = [dependencies, ...extras.map((extra) => optional[extra] ?? []), grouped].flat();
  return all.filter((entry) => typeof entry === 'string');
}

/** Does what an editable install of pure Python does, without the build tools that one would download. */
export function linkProject({ dir, project = {} }: PythonProject, { executable, siteDir, binDir }: PythonDescription) {
  const { name = 'project', version = '0', scripts = {} } = project;
  const stem = name.replace(/\W+/g, '_');
  const metadataDir = join(siteDir, `${stem}-${version}.dist-info`);
  for (const path of [metadataDir, binDir]) mkdirSync(path, { recursive: true });
  writeFileSync(join(metadataDir, 'METADATA'), `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`);
  writeFileSync(join(siteDir, `${stem}.pth`), `${[join(dir, 'src'), dir].find(existsSync)}\n`);
  for (const [program, entryPoint] of Object.entries(scripts)) {
    const code = `import pkgutil, sys\nsys.exit(pkgutil.resolve_name(${JSON.stringify(entryPoint)})())\n`;
    // A virtual environment may have a link to a prepared program of that name.
    rmSync(join(binDir, program), { force: true });
    writeFileSync(join(binDir, program), `#!${executable}\n${code}`, { mode: 0o755 });
  }
}

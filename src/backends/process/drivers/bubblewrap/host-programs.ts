/**
 * Finds the host's interpreters and tools. One that lives outside the system's directories, as under nvm, pyenv or
 * conda, is mounted with the directories of its installation prefix.
 */
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { tryOrUndefined } from '../../../../errors.ts';
import { parseJson } from '../../../../json.ts';
import { findRealPath, isAtOrBelow, isWithin, listSearchPath } from '../../../../paths.ts';
import { describeProgram, isBinary } from '../../../program-cache.ts';
import { PROGRAM_PACKAGES } from '../../debian-packages.ts';
import { listSystemPaths } from './system-paths.ts';

export interface HostPython {
  executable: string;
  prefix: string;
  /** Such as "3.12". */
  version: string;
  packageDirs: string[];
}

export interface HostPrograms {
  /** Changes when an interpreter, or the set of packages that it has, changes. */
  id: string;
  /** Paths to mount read-only, each at the same path in the sandbox. */
  mounts: string[];
  /** The real path of each known program that the sandbox can run, by name. */
  links: Map<string, string>;
  python: HostPython | undefined;
}

/** A prefix also has `etc`, `var` and dot-files, which may hold credentials. Homebrew's has `Cellar` and `opt`. */
const PREFIX_ENTRIES = ['bin', 'sbin', 'lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg', 'Cellar', 'opt'];
/** These mark the directory of Go, a JDK or LibreOffice, which holds nothing but that program. */
const DISTRIBUTION_FILES = ['go.env', 'lib/jvm.cfg', 'program/soffice.bin'];
const DESCRIBE_PYTHON = `import json, os, site, sys
print(json.dumps({"executable": os.path.realpath(sys._base_executable), "prefix": os.path.realpath(sys.base_prefix),
  "version": "%d.%d" % sys.version_info[:2], "packageDirs": site.getsitepackages([sys.base_prefix])}))`;

const isProject = (dir: string) => existsSync(join(dir, '.git'));

/** Whether the directory holds the user's own files, so that its `bin`, `lib` and `share` may too. */
export const isPersonal = (dir: string): boolean =>
  [homedir(), process.cwd()].some((own) => isWithin(dir, tryOrUndefined(() => realpathSync(own)) ?? own)) ||
  basename(dir) === '.local' ||
  isProject(dir) ||
  (existsSync(join(dir, 'pyvenv.cfg')) && isProject(dirname(dir)));

/** Returns what to mount for the program whose real path is `path`, or nothing if it must stay outside. */
function findInstallation(path: string): string[] {
  const [npmPackage] = /^.*?\/lib\/node_modules\/(@[^/]+\/)?[^/]+/.exec(path) ?? [];
  if (npmPackage) return [npmPackage];
  const prefix = /^.*(?=\/Cellar\/)/.exec(path)?.[0] ?? dirname(dirname(path));
  if (!isPersonal(prefix)) {
    if (DISTRIBUTION_FILES.some((file) => existsSync(join(prefix, file)))) return [prefix];
    const entries = PREFIX_ENTRIES.map((name) => join(prefix, name)).filter(existsSync);
    if (entries.some((entry) => isWithin(entry, path))) return entries;
  }
  // A script in such a place is probably the user's own, and may hold a token.
  return isBinary(path) ? [path] : [];
}

const isInVenv = (program: string) => ['..', '../..'].some((up) => existsSync(join(program, up, 'pyvenv.cfg')));

/**
 * Returns the interpreter that a virtual environment links to. Its own is never run: it may be in a project that a
 * skill has changed, and its `pyvenv.cfg` says where Python loads its first modules from.
 */
function leaveVenv(program: string): string[] {
  const base = isInVenv(program) ? findRealPath(program) : program;
  return base && !isInVenv(base) ? [base] : [];
}

/** Returns the interpreter that pyenv's shim would run, if one version is chosen by its full name. The shim takes 100 ms. */
function skipPyenvShim(program: string): string {
  const root = /^(.*)\/shims\/python3$/.exec(program)?.[1];
  if (!root || process.env.PYENV_DIR || existsSync('/.python-version')) return program;
  const chosen = process.env.PYENV_VERSION || tryOrUndefined(() => readFileSync(join(root, 'version'), 'utf8').trim());
  const interpreter = join(root, 'versions', String(chosen), 'bin/python3');
  return /^\w[\w.-]*$/.test(chosen ?? '') && existsSync(interpreter) ? interpreter : program;
}

/** Asks the interpreter, because `python3` is often a version manager's shim. */
async function findPython(searchPath: string[]): Promise<HostPython | undefined> {
  for (const program of searchPath
    .map((dir) => join(dir, 'python3'))
    .filter(existsSync)
    .map(skipPyenvShim)
    .flatMap(leaveVenv)) {
    const python = await describeProgram(program, ['-I', '-S', '-c', DESCRIBE_PYTHON])
      .then((stdout): HostPython => parseJson(stdout))
      .catch(() => undefined);
    if (python && (['/usr', '/usr/local'].includes(python.prefix) || !isPersonal(python.prefix))) return python;
  }
  return undefined;
}

/** Returns the `bin` of rustup's default toolchain, if any. The `cargo` on PATH is a proxy that needs rustup's settings. */
function findRustToolchain(): string[] {
  const home = process.env.RUSTUP_HOME || join(homedir(), '.rustup');
  const settings = tryOrUndefined(() => readFileSync(join(home, 'settings.toml'), 'utf8')) ?? '';
  const name = /^default_toolchain = "([\w.-]+)"/m.exec(settings)?.[1];
  return name ? [join(home, 'toolchains', name, 'bin')] : [];
}

export async function findHostPrograms(): Promise<HostPrograms> {
  const searchPath = [...new Set([...findRustToolchain(), ...listSearchPath()])];
  const pendingPython = findPython(searchPath);
  const mounts = new Set(listSystemPaths());
  const links = new Map<string, string>();
  const add = (name: string, path: string) => {
    const realPath = realpathSync.native(path);
    const isMounted = () => mounts.values().some((mount) => isAtOrBelow(mount, realPath));
    if (!isMounted()) for (const mount of findInstallation(realPath)) mounts.add(mount);
    if (isMounted()) links.set(name, realPath);
  };

  // The agent needs the Node that runs the host, whichever is first on PATH. Its npm is beside it.
  add('node', process.execPath);
  const python = await pendingPython;
  if (python) for (const name of ['python', 'python3']) add(name, python.executable);
  const interpreterDirs = [process.execPath, ...(python ? [python.executable] : [])].map(dirname);
  const isWanted = (name: string, dir: string) =>
    !links.has(name) && (/^(npm|npx|pip3?)$/.test(name) ? interpreterDirs : searchPath).includes(dir);
  // A shim works only with its version manager's settings, which stay outside.
  for (const dir of [...searchPath, ...interpreterDirs].filter((dir) => basename(dir) !== 'shims')) {
    const names = tryOrUndefined(() => readdirSync(dir)) ?? [];
    for (const name of names.filter((name) => PROGRAM_PACKAGES.has(name) && isWanted(name, dir)))
      tryOrUndefined(() => add(name, join(dir, name)));
  }

  const stamped = [process.execPath, ...(python ? [python.executable, ...python.packageDirs] : [])];
  const stamps = stamped.map((path) => [path, statSync(path, { throwIfNoEntry: false })?.mtimeMs]);
  return { id: `native:${hash('sha256', JSON.stringify(stamps))}`, mounts: [...mounts], links, python };
}

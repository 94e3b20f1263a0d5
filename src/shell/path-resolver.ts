/** Decides whether a path in a command means a file of the skill or of the user, and how the sandbox must spell it. */

import { posix } from 'node:path';
import { ancestorsOf, parentOf } from '../broker/files/fs-entry.ts';
import { findAlias } from '../broker/workspace/aliases.ts';
import { isAtOrBelow } from '../paths.ts';
import { PLUGIN_DIR, SKILL_DIR, WORKSPACE_LINK } from '../sandbox-paths.ts';
import { getHome, listFolderNames, listHostPaths } from '../skill/folder-names.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import { type FolderNames, listAliases } from './folder-aliases.ts';
import { findFormerName } from './former-name.ts';
import type { Role } from './path-roles.ts';
import { PathSet, WILDCARD } from './path-set.ts';
import type { UserFiles } from './user-files.ts';

/** To spell the path in the sandbox, replace its first `length` characters by `prefix`. */
export interface Resolution {
  length: number;
  prefix: string;
  /** The files and directories of the skill that it names. */
  matches: string[];
  /** It is the skill's only because the user has no such file, which an earlier command could still change. */
  isFallback?: boolean;
}

/** Text that means the same to the shell in any kind of quotes. */
export const PLAIN_PATH = /^[\p{L}\d_./+@-]*$/u;
/** Every project has these, so a script that is given one is meant to work on the user's. */
const PROJECT_FILE =
  /^((README|LICEN[CS]E|CHANGELOG|AGENTS|CLAUDE)(\.\w+)?|package(-lock)?\.json|pyproject\.toml|requirements\.txt)$/i;
/** Tells the name of a new file from other text with a dot, such as a host or a version. */
const DATA_FILE =
  /^[^:@~]*\.(txt|md|html?|xml|jsonl?|ya?ml|toml|[ct]sv|pdf|docx?|xlsx?|pptx?|od[tsp]|epub|tex|png|jpe?g|gif|svg|webp|mp[34]|wav|srt|zip|tar|gz|db|sqlite|parquet|log|ipynb|npy|npz|pkl|h5|h5ad|fa|fasta|fastq|vcf|bed|pdb|sdf|nwk|geojson|tiff?|mov|webm|m4a|vtt|ics|bib|sql|dot|mmd|drawio|excalidraw)$/i;
/** Only a path is written as `./results` or `results/`. */
const EXPLICIT_PATH = /^(\.\/[\w-]+\/?|[\w-]+\/)$/;
const AGENT_DIR = /^(~|\$HOME|\$\{HOME\})\/\.(\w+\/(skills|plugins)|claude|codex|agents)\/?$/;
const SCRIPTS = 'scripts/';
/** Instructions often leave out the folder of a script. */
const SCRIPT_DIRS = [SCRIPTS, 'bin/', 'tools/'];
const VENV_PROGRAM = /^((?:.*\/)?(?:\.?venv|\.env|env)\/bin\/)([\w.-]+)$/s;
/** These work on a project's code, and need its packages. */
const PROJECT_TOOL = /^(pytest|coverage|tox|nox|mypy|pyright|ruff|black|isort|flake8|pylint|bandit|alembic|mkdocs)$/;

const normalize = (path: string) => posix.normalize(path).replace(/^\.$|^\.\/$|\/$/, '');
const lengthOf = (pattern: RegExp, path: string) => pattern.exec(path)?.[0].length ?? 0;

export class PathResolver {
  /** The paths that both the skill and the user have, and that were taken as the skill's. */
  readonly shadowedPaths = new Set<string>();
  /** Directories that only the skill has, and into which the command writes by a relative path. */
  readonly outputDirs = new Set<string>();
  readonly folder: FolderNames;
  /** An earlier part of the command has run a program, which may have created any path. */
  hasRunProgram = false;
  readonly #files: RunnableSkill['snapshot']['files'];
  readonly #skillPaths: PathSet;
  readonly #user: UserFiles;
  /** Where the skill's paths start: the manifest's folder, and then the folder that `--root` named. */
  readonly #bases: string[];
  /** What the command has written so far, by absolute path. */
  readonly #written = new Set<string>();
  /** The `bin/` of each virtual environment that the command uses without having created it. */
  readonly #absentVenvs = new Set<string>();

  constructor(skill: RunnableSkill, user: UserFiles) {
    this.folder = { names: [...listFolderNames(skill), ...findFormerName(skill)], hostPaths: listHostPaths(skill) };
    this.#files = skill.snapshot.files;
    this.#skillPaths = new PathSet(this.#files);
    this.#user = user;
    this.#bases = [...new Set([getHome(skill), ''])];
  }

  /** `cwd` is absolute, or undefined if it is unknown. Returns undefined for a path that stays as it is. */
  resolve(path: string, role: Role, cwd: string | undefined): Resolution | undefined {
    const [spelling, realPath] = findAlias(this.#user.workspace?.aliases ?? [], path) ?? [];
    if (!spelling || !realPath) return this.#resolveReal(path, role, cwd);
    const found = this.#resolveReal(realPath + path.slice(spelling.length), role, cwd);
    return found && found.length >= realPath.length
      ? { ...found, length: found.length - realPath.length + spelling.length }
      : { length: spelling.length, prefix: realPath, matches: [] };
  }

  /** Returns a spelling of the path that needs no quotes, if it has one. */
  toPlainPath(path: string): string | undefined {
    const { workspace, dir } = this.#user;
    const linked = workspace && isAtOrBelow(dir, path) ? WORKSPACE_LINK + path.slice(dir.length) : path;
    return [path, linked].find((each) => PLAIN_PATH.test(each));
  }

  /** Returns the `bin/` of the project's virtual environment, if that has this development tool. */
  findProjectTool(name: string, cwd: string | undefined): string | undefined {
    const venv = cwd && PROJECT_TOOL.test(name) && this.#user.findVenv(cwd);
    return venv && this.#user.has(`${venv}/bin/${name}`) ? this.toPlainPath(`${venv}/bin/`) : undefined;
  }

  #resolveReal(path: string, role: Role, cwd: string | undefined): Resolution | undefined {
    if (role === 'user') return undefined;
    // Instructions may search the agent's folder for the skill: `find ~/.claude -name run.py`.
    const [name] = this.folder.names;
    if (role === 'search' && name && AGENT_DIR.test(path))
      return { length: path.length, prefix: `${PLUGIN_DIR}/skills/${name}/`, matches: [] };
    const aliased = (role === 'run' && this.#resolveVenv(path, cwd)) || this.#resolveAlias(path, role, cwd);
    if (aliased) return aliased;
    const isRelative = !/^([/~$`]|$)/.test(path);
    if (isRelative && cwd && isAtOrBelow(SKILL_DIR, cwd)) return this.#resolveFromSkill(path, role, cwd);
    if (role !== 'write') return isRelative ? this.#resolveFromOutside(path, role, cwd) : undefined;
    if (cwd) this.#recordWrite(posix.resolve(cwd, path));
    return undefined;
  }

  /** Finds the file that `python -m` would run for a module of the skill, and the directory that it is imported from. */
  resolveModule(name: string, cwd: string | undefined): { file: string; dir: string; isShadowed: boolean } | undefined {
    const bases = cwd && isAtOrBelow(SKILL_DIR, cwd) ? [posix.relative(SKILL_DIR, cwd), ...this.#bases] : this.#bases;
    const [top = ''] = name.split('.');
    for (const base of bases) {
      const path = posix.join(base, name.replaceAll('.', '/'));
      const file = [`${path}.py`, `${path}/__main__.py`].find((candidate) => this.#files.has(candidate));
      const isShadowed = [top, `${top}.py`].some((each) => this.#user.has(posix.resolve(cwd ?? '/', each)));
      if (file) return { file, dir: posix.resolve(SKILL_DIR, base), isShadowed };
    }
    return undefined;
  }

  /** Looks up a path that is relative to the skill's folder. */
  #find(path: string, mayOmitFolder = false): Pick<Resolution, 'prefix' | 'matches'> | undefined {
    for (const base of [...this.#bases, ...(mayOmitFolder ? SCRIPT_DIRS.map((dir) => this.#bases[0] + dir) : [])]) {
      const matches = this.#skillPaths.match(normalize(base + path));
      if (matches.length > 0) return { prefix: posix.join(SKILL_DIR, base, '.'), matches };
    }
    return undefined;
  }

  #isWritten(absolute: string): boolean {
    return [...ancestorsOf(absolute), absolute].some((path) => this.#written.has(path));
  }

  #recordWrite(absolute: string): void {
    const { cwd } = this.#user;
    if (!isAtOrBelow(this.#user.dir, absolute) || isAtOrBelow(absolute, cwd)) return;
    const dir = isAtOrBelow(cwd, absolute) ? parentOf(absolute.slice(cwd.length + 1)) : '';
    if (dir && !WILDCARD.test(dir) && this.#find(dir) && !this.#user.has(`${cwd}/${dir}`) && !this.#isWritten(absolute))
      this.outputDirs.add(dir);
    this.#written.add(absolute);
  }

  /** A script is the skill's even if the user has a file at the same path. Any other file is then the user's. */
  #choose(found: Resolution, path: string, role: Role, cwd: string | undefined): Resolution | undefined {
    const absolute = posix.resolve(cwd ?? '/', path);
    const [first = ''] = found.matches;
    const isFile = this.#files.has(first) && !WILDCARD.test(path.slice(found.length));
    const isScript = role === 'run' || (isFile && first.startsWith(this.#bases[0] + SCRIPTS));
    const isRelative = found.length <= './'.length;
    const hasOutput = role === 'enter' && this.outputDirs.has(normalize(path));
    if (hasOutput || (isScript || isRelative ? this.#written.has(absolute) : this.#isWritten(absolute)))
      return undefined;
    if (!this.#user.has(absolute)) return { ...found, isFallback: !isScript && isRelative };
    if (!isScript) return undefined;
    // In the skill's own folder, the two are one file.
    if (isRelative && !this.folder.hostPaths.some((dir) => isAtOrBelow(dir, absolute)))
      this.shadowedPaths.add(normalize(path));
    return found;
  }

  /** Instructions assume the environment of an earlier setup, and no call keeps one. The sandbox has its packages. */
  #resolveVenv(path: string, cwd: string | undefined): Resolution | undefined {
    const [, dir, program] = VENV_PROGRAM.exec(path) ?? [];
    if (!dir || !cwd || this.#find(dir) || !(/^[\w.]/.test(dir) || listAliases(dir, this.folder).length > 0))
      return undefined;
    if (this.#user.has(posix.resolve(cwd, dir)) || (this.hasRunProgram && !this.#absentVenvs.has(dir)))
      return undefined;
    this.#absentVenvs.add(dir);
    return program === 'activate'
      ? { length: path.length, prefix: '/dev/null', matches: [] }
      : { length: dir.length, prefix: '', matches: [] };
  }

  #resolveAlias(path: string, role: Role, cwd: string | undefined): Resolution | undefined {
    for (const { length, kind } of listAliases(path, this.folder)) {
      const rest = path.slice(length + 1);
      if (isAtOrBelow(SKILL_DIR, path))
        return { length, prefix: SKILL_DIR, matches: this.#skillPaths.match(normalize(rest)) };
      // The project's own folder, or one above it, may happen to have the skill's name.
      const folder = path.slice(0, length);
      if (this.#user.workspace && isAtOrBelow(folder, this.#user.dir) && !this.folder.hostPaths.includes(folder))
        continue;
      const found = this.#find(rest, role === 'run');
      if (kind === 'certain') return { length, prefix: this.#find('')?.prefix ?? SKILL_DIR, matches: [], ...found };
      const isPlausible =
        kind === 'installed' ||
        (kind === 'vague'
          ? rest !== '' || role === 'enter'
          : (rest !== '' && (role === 'run' || rest.startsWith(SCRIPTS))) ||
            (role === 'enter' && !this.hasRunProgram && !this.#user.has(posix.resolve(cwd ?? '/', path))));
      if (!found || role === 'write' || !isPlausible) continue;
      // The user's copy of the skill's folder lacks its installed packages, and a command goes there to run a script.
      if (rest === '' && role === 'enter' && !this.#isWritten(posix.resolve(cwd ?? '/', path)))
        return { length, ...found };
      return this.#choose({ length, ...found }, path, role, cwd);
    }
    return undefined;
  }

  /** A relative path in the working directory, or wherever else the command has gone. */
  #resolveFromOutside(path: string, role: Role, cwd: string | undefined): Resolution | undefined {
    const relative = normalize(path);
    const [head = ''] = relative.split(WILDCARD, 1);
    const isTopLevel = !head.includes('/');
    const length = lengthOf(/^\.\//, path);
    // `cd scripts` has entered the user's folder of that name.
    const start = this.#user.cwd;
    const subfolder = role === 'run' && cwd?.startsWith(`${start}/`) ? `${cwd.slice(start.length + 1)}/` : '';
    const inSubfolder = subfolder ? this.#find(subfolder + relative) : undefined;
    if (inSubfolder)
      return this.#choose({ ...inSubfolder, length, prefix: `${inSubfolder.prefix}/${subfolder}` }, path, role, cwd);
    // `*.py` is the user's, and after `cd project` so is `README.md`.
    if (relative === '' || (isTopLevel && head !== relative)) return undefined;
    if (cwd !== start && (role === 'run' ? isTopLevel : !relative.startsWith(SCRIPTS))) return undefined;
    if (role === 'argument' && (!/[/.]/.test(path) || PROJECT_FILE.test(relative))) return undefined;
    const atStart = posix.resolve(start, relative);
    const found = this.#find(relative, role === 'run' && !this.#user.has(atStart) && !this.#isWritten(atStart));
    return found && this.#choose({ ...found, length, prefix: `${found.prefix}/` }, path, role, cwd);
  }

  /** A relative path after `cd` into the skill. That is read-only, so the user's files and new ones are elsewhere. */
  #resolveFromSkill(path: string, role: Role, cwd: string): Resolution | undefined {
    const matches = this.#skillPaths.match(posix.relative(SKILL_DIR, posix.resolve(cwd, path)));
    const length = lengthOf(/^(\.\.?\/)*/, path);
    const start = this.#user.cwd;
    const absolute = posix.resolve(start, path.slice(length));
    const inWorkDir = { length, prefix: `${start}/`, matches: [] };
    if (role === 'write') {
      this.#recordWrite(absolute);
      return inWorkDir;
    }
    const isUsers = absolute !== start && (this.#user.has(absolute) || this.#isWritten(absolute));
    const isData = role !== 'run' && matches.every((match) => this.#files.has(match) && !match.includes(SCRIPTS));
    if (matches.length > 0) return isUsers && isData ? inWorkDir : { length: 0, prefix: '', matches };
    if (isUsers) return inWorkDir;
    if (role === 'run') return this.#resolveFromOutside(path, role, start);
    if (EXPLICIT_PATH.test(path)) return inWorkDir;
    // A script may look up a bare name such as `basic.html` among its own files.
    return DATA_FILE.test(path) && this.#skillPaths.match(`**/${path}`).length === 0 ? inWorkDir : undefined;
  }
}

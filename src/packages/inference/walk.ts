/** The state of one walk through the code that a call reaches: what it has found and visited, and its budget. */

import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { isAtOrBelow } from '../../paths.ts';
import { SKILL_DIR, WORKSPACE_LINK } from '../../sandbox-paths.ts';
import { MB } from '../../units.ts';
import type { FileSet, SourceFile, WorkFileSet } from './files.ts';
import type { NamedPackage } from './install-lines.ts';
import { type Ecosystem, isSurer, type Need, type SourceScan } from './need.ts';
import { UNKNOWN } from './shell-commands.ts';
import { type PackageSpec, parseSpec } from './specs.ts';

export interface Use {
  need: Need;
  /** The path of a file, or `the command`. */
  file: string;
  isFromProject?: boolean;
}

export interface Usage {
  /** The imports that are neither standard nor local. `module` is a dotted Python name, or an npm package. */
  imports: (Use & { ecosystem: Ecosystem; module: string; isImplicit?: boolean })[];
  /** The packages that a command or a package list asks for. `program` is set if the name may only be a program's. */
  requests: (Use & PackageSpec & { program?: string })[];
  /** The programs that commands start, and the words in scripts that may be such programs. */
  programs: (Use & { name: string })[];
  /** The install commands in scripts' messages, which tell what provides an import. */
  hints: NamedPackage[];
  computedImports: Set<Ecosystem>;
  /** The project's virtual environments that commands use, by absolute path. */
  venvs: Set<string>;
}

export interface Context {
  need: Need;
  /** The code that is being read. */
  source: SourceFile;
  /** The script that its interpreter was started with. */
  main: SourceFile;
  /** That script was only asked for its help text. */
  isHelp: boolean;
  /** The directory that a `cd` named, as it was written. A relative one starts at the top of the user's files. */
  cwd: string;
  depth: number;
}

/** The text that one call may have scanned. Each file, command and import also counts, as `STEP_COST`. */
const MAX_COST = 4 * MB;
/** Hostile files can make one step costly, as with very deep folders. Ordinary ones use up `MAX_COST` long before this. */
const MAX_CPU_MS = 1500;
export const STEP_COST = 200;
export const MAX_DEPTH = 50;
/** The file name that stands for the call's own command. */
export const COMMAND_NAME = '-';

export const describe = ({ path }: SourceFile): string =>
  posix.basename(path) === COMMAND_NAME ? 'the command' : path;

export const toUse = (source: SourceFile, need: Need): Use => ({
  need,
  file: describe(source),
  isFromProject: source.files.isFromProject(source.path),
});

/** Unlike the clock, this does not depend on how busy the machine is. */
const readCpuMs = () => process.threadCpuUsage().user / 1000;

export class Walk {
  readonly usage: Usage = {
    imports: [],
    requests: [],
    programs: [],
    hints: [],
    computedImports: new Set(),
    venvs: new Set(),
  };
  readonly skill: FileSet;
  readonly work: WorkFileSet;
  /** The files that the command writes, such as with `cat > a.py <<EOF`. */
  readonly written = new Map<string, string>();
  /** The modules that `library` would load itself. They count if some file imports that library. */
  readonly implicit: (Use & { library: string; module: string })[] = [];
  /** The scanned files whose own commands have yet to be followed. */
  readonly scanned: { scan: SourceScan; context: Context }[] = [];
  readonly #visited = new Map<string, Need>();
  readonly #endsAtCpuMs = readCpuMs() + MAX_CPU_MS;
  #budget = MAX_COST;

  constructor(skill: FileSet, work: WorkFileSet) {
    this.skill = skill;
    this.work = work;
  }

  /** Returns false once the budget is used up, after which nothing more is found. */
  spend(cost = 0): boolean {
    this.#budget -= cost + STEP_COST;
    return this.#budget > 0 && readCpuMs() < this.#endsAtCpuMs;
  }

  /** Whether this work is new, or was done before under a weaker need. */
  isFirstVisit(kind: string, { files, path, text }: SourceFile, need: Need): boolean {
    const key = `${kind} ${files === this.skill} ${path} ${text && hash('sha1', text)}`;
    const before = this.#visited.get(key);
    if (before && !isSurer(need, before)) return false;
    this.#visited.set(key, need);
    return true;
  }

  /** Returns the key in `work` of an absolute path, or of one that is relative to the top of the user's files. */
  toWorkPath(path: string): string {
    return posix.relative(this.work.user.dir, this.toAbsolute(path));
  }

  toAbsolute(...paths: string[]): string {
    const { dir } = this.work.user;
    const path = posix.resolve(dir, ...paths);
    return isAtOrBelow(WORKSPACE_LINK, path) ? dir + path.slice(WORKSPACE_LINK.length) : path;
  }

  /** Finds the file that a word names. What precedes an unknown expansion, such as `$(dirname "$0")`, is ignored. */
  findFile(word: string, { source, cwd }: Context, prefersSkill = false): SourceFile | undefined {
    const whole = word.startsWith('/') || word.includes(UNKNOWN) ? word : posix.join(cwd, word);
    const known = posix.normalize(`./${whole.slice(whole.lastIndexOf(UNKNOWN) + 1).slice(-1000)}`);
    const inSkill = whole.startsWith(`${SKILL_DIR}/`) && posix.relative(SKILL_DIR, whole);
    if (inSkill) return this.skill.has(inSkill) ? { files: this.skill, path: inSkill } : undefined;
    const inWork = this.toWorkPath(whole.includes(UNKNOWN) ? posix.join(this.work.user.cwd, known) : whole);
    const text = this.written.get(inWork);
    if (text !== undefined) return { files: this.work, path: inWork, text };
    const beside = posix.join(posix.dirname(source.path), known);
    if (whole.includes(UNKNOWN) && source.files.has(beside)) return { files: source.files, path: beside };
    // A plain path that still names a file of the user's was left so by the rewriter, and is not the skill's.
    const isSkills = prefersSkill ? this.skill.has(word) : whole.includes(UNKNOWN) && this.skill.has(known);
    if (!isSkills && this.work.has(inWork)) return { files: this.work, path: inWork };
    const path = this.skill.findByEnding(known.replace(/^(?:\.\.\/)+/, ''));
    return path === undefined ? undefined : { files: this.skill, path };
  }

  request(ecosystem: Ecosystem, specs: string[], use: Use, program?: string): void {
    for (const spec of specs) {
      const parsed = this.spend() && parseSpec(ecosystem, spec);
      if (parsed) this.usage.requests.push({ ...parsed, ...use, program });
    }
  }
}

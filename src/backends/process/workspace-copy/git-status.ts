/**
 * Tells which of a workspace's paths git tracks or ignores, by reading git's files. Running git on the host would also
 * run the programs that the project's configuration names.
 */
import { dirname } from 'node:path';
import { createContext, runInContext } from 'node:vm';
import ignore, { type Ignore } from 'ignore';
import { collectAncestors } from '../../../broker/files/fs-entry.ts';
import { listTrackedPaths, MAX_INDEX_BYTES } from '../../../broker/files/git-index.ts';
import { findCommonDir, followDotGit } from '../../../broker/workspace/git/git-dir.ts';
import type { Workspace } from '../../../broker/workspace/workspace.ts';
import { tryOrUndefined } from '../../../errors.ts';
import { KB } from '../../../units.ts';
import type { Entry } from './walk.ts';

const MAX_TEXT_BYTES = 256 * KB;
/** A skill can write a `.gitignore` whose patterns take years to match. After this long, nothing counts as ignored. */
const MAX_MATCHING_MS = 2000;

/** git's index may spell a name in another case or Unicode form than the file system does. */
const normalize = (path: string) => path.normalize().toLowerCase();

/** Rewrites a line of the `.gitignore` in `dir`, which is relative to the repository and ends in a slash. */
function anchorPattern(line: string, dir: string): string {
  const [, negation = '', pattern = ''] = /^(!?)(.*)$/s.exec(line) ?? [];
  const isAnchored = pattern.trimEnd().slice(0, -1).includes('/');
  return `${negation}/${dir.replace(/[\\*?[]/g, '\\$&')}${isAnchored ? pattern.replace(/^\//, '') : `**/${pattern}`}`;
}

export class GitStatus {
  readonly #workspace: Workspace;
  /** The patterns that apply in each folder, with those that take precedence last. */
  readonly #patterns = new Map<string, string[]>();
  readonly #matchers = new Map<string[], Ignore>();
  /** For each repository, the tracked paths and the folders above them. It is `all` if the index cannot be read. */
  readonly #tracked = new Map<string, Set<string> | 'all'>();
  #context: object | undefined;
  #remainingMs = MAX_MATCHING_MS;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Whether git tracks the path, or anything below it. */
  isTracked(path: string): boolean {
    const repository = this.#findRepository(dirname(path));
    const tracked = this.#tracked.get(repository) ?? this.#readIndex(repository);
    this.#tracked.set(repository, tracked);
    return tracked === 'all' || tracked.has(normalize(path.slice(repository.length + 1)));
  }

  /** Returns those entries of `dir` that match the ignore patterns. They need not exist, and may be tracked. */
  filterIgnored(dir: string, entries: Entry[]): Entry[] {
    const patterns = this.#getPatterns(dir);
    if (patterns.length === 0 || this.#remainingMs <= 0) return [];
    const start = this.#findRepository(dir).length + 1;
    const match = () => {
      const matcher = this.#matchers.get(patterns) ?? ignore({ ignorecase: false }).add(patterns);
      this.#matchers.set(patterns, matcher);
      return entries.filter(({ path, kind }) => matcher.ignores(path.slice(start) + (kind === 'directory' ? '/' : '')));
    };
    // Only a script's timeout can interrupt a regular expression.
    this.#context ??= createContext();
    const context = Object.assign(this.#context, { match });
    const startedAt = performance.now();
    const ignored = tryOrUndefined(() => runInContext('match()', context, { timeout: Math.ceil(this.#remainingMs) }));
    this.#remainingMs -= performance.now() - startedAt;
    return ignored ?? [];
  }

  /** Returns the nearest folder that has a `.git`, or else the workspace's own. */
  #findRepository(dir: string): string {
    const isTop = dir.length <= this.#workspace.dir.length || this.#workspace.list(dir).has('.git');
    return isTop ? dir : this.#findRepository(dirname(dir));
  }

  #readIndex(repository: string): Set<string> | 'all' {
    const gitDir = followDotGit(repository);
    if (!gitDir || !this.#workspace.kindOf(`${gitDir}/index`)) return new Set();
    const read = (name: string) =>
      this.#workspace.readOriginal(`${gitDir}/${name}`, MAX_INDEX_BYTES) ?? Buffer.alloc(0);
    const paths = listTrackedPaths(read('index'), read)?.map(normalize);
    return paths ? new Set([...paths, ...collectAncestors(paths)]) : 'all';
  }

  #getPatterns(dir: string): string[] {
    const known = this.#patterns.get(dir);
    if (known) return known;
    const repository = this.#findRepository(dir);
    const inherited = dir === repository ? this.#readExcludes(repository) : this.#getPatterns(dirname(dir));
    const own = this.#readPatterns(`${dir}/.gitignore`, `${dir}/`.slice(repository.length + 1));
    const patterns = own.length > 0 ? [...inherited, ...own] : inherited;
    this.#patterns.set(dir, patterns);
    return patterns;
  }

  #readExcludes(repository: string): string[] {
    const gitDir = followDotGit(repository);
    return gitDir ? this.#readPatterns(`${findCommonDir(gitDir)}/info/exclude`, '') : [];
  }

  #readPatterns(path: string, dir: string): string[] {
    const lines = new TextDecoder().decode(this.#workspace.readOriginal(path, MAX_TEXT_BYTES)).split(/\r?\n/);
    return lines.filter((line) => !/^(#|[!/\s]*$)/.test(line)).map((line) => anchorPattern(line, dir));
  }
}

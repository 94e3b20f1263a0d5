/** Chooses what a copy of a workspace skips. It never chooses what git tracks, or `git add -A` would commit a deletion. */
import type { Workspace } from '../../../broker/workspace/workspace.ts';
import { timeSliced } from '../../../concurrency.ts';
import { isWithin } from '../../../paths.ts';
import { MB } from '../../../units.ts';
import { GitStatus } from './git-status.ts';
import { type Entry, listChildren, walk } from './walk.ts';

/** A file or a folder is large if it has more than either of these. */
export const LARGE = { bytes: 10 * MB, entries: 1000 };
/** Only a pattern such as `build/*` matches this name. */
const ANY_NAME = '\u0001';

export class Skipper {
  /** What has been skipped, for the user. A path that ends in `/*` stands for a folder's ignored entries. */
  readonly ignored: string[] = [];
  readonly untracked: string[] = [];
  readonly #workspace: Workspace;
  readonly #needed: string[];
  readonly #signal: AbortSignal;
  readonly #git: GitStatus;

  /** `needed` are further paths that the copy must have whole. */
  constructor(workspace: Workspace, needed: string[], signal: AbortSignal) {
    this.#workspace = workspace;
    this.#needed = needed;
    this.#signal = signal;
    this.#git = new GitStatus(workspace);
  }

  /** Skips what is both ignored and large below `dir`. Only large entries are matched against git's patterns. */
  async skipIgnored(dir: string): Promise<void> {
    const workspace = this.#workspace;
    if (dir !== workspace.dir && dir !== workspace.cwd) await this.#skipIgnoredContents(dir);
    if (workspace.isOmitted(dir)) return;
    for await (const entry of timeSliced(listChildren(workspace, dir))) {
      if (entry.path.endsWith('/.git') || !(await this.#isLarge([entry]))) continue;
      if (this.#git.filterIgnored(dir, [entry]).length > 0 && this.#maySkip(entry.path)) {
        workspace.omit(entry.path);
        this.ignored.push(entry.path);
      } else if (entry.kind === 'directory') await this.skipIgnored(entry.path);
    }
  }

  /** Returns false if the file must stay. */
  skipUntracked(path: string): boolean {
    if (!this.#maySkip(path)) return false;
    this.#workspace.omit(path);
    this.untracked.push(path);
    return true;
  }

  /** A folder can be ignored in all but name: by `build/*`, or by a `*` in its own `.gitignore`. */
  async #skipIgnoredContents(dir: string): Promise<void> {
    if (this.#git.filterIgnored(dir, [{ path: `${dir}/${ANY_NAME}`, kind: 'file' }]).length === 0) return;
    const children = listChildren(this.#workspace, dir);
    const ignored: Entry[] = [];
    // Without its `.gitignore`, the folder's other files would show up as untracked.
    for await (const entry of timeSliced(this.#git.filterIgnored(dir, children)))
      if (entry.path === `${dir}/.gitignore` || this.#maySkip(entry.path)) ignored.push(entry);
    if (!(await this.#isLarge(ignored))) return;
    const isWhole = ignored.length === children.length && this.#maySkip(dir);
    const skipped = isWhole ? [dir] : ignored.map(({ path }) => path).filter((path) => path !== `${dir}/.gitignore`);
    for (const path of skipped) this.#workspace.omit(path);
    this.ignored.push(isWhole ? dir : `${dir}/*`);
  }

  #maySkip(path: string): boolean {
    const { dir, cwd } = this.#workspace;
    const isGitData = !isWithin(dir, path) || `${path.slice(dir.length)}/`.includes('/.git/');
    const isNeeded = isWithin(path, cwd) || this.#needed.some((each) => isWithin(path, each) || isWithin(each, path));
    return !isGitData && !isNeeded && !this.#workspace.rules.isRequested(path) && !this.#git.isTracked(path);
  }

  /** Stops as soon as it knows, so that little of a huge folder is read. */
  async #isLarge(entries: Entry[]): Promise<boolean> {
    let [bytes, count] = [0, 0];
    for await (const { path, kind } of timeSliced(walk(this.#workspace, entries))) {
      this.#signal.throwIfAborted();
      if (kind === 'file') bytes += this.#workspace.stat(path)?.size ?? 0;
      if (++count > LARGE.entries || bytes > LARGE.bytes) return true;
    }
    return false;
  }
}

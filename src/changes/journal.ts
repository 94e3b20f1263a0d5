/**
 * The write-ahead journal of a change set: the list of renames that turn an output folder's old state into the new.
 *
 * New files wait in `STAGING/new` under their own paths, and the files that they replace are moved to `STAGING/old`. No
 * step writes data, and the disk shows whether a step is done, so any process can finish the list after a crash.
 * A rename cannot cross file systems, so a git directory outside the folder has a staging directory of its own.
 * Everything here is synchronous, so no signal handler and no other call in this process sees a partial state.
 */
import { type BigIntStats, readdirSync, realpathSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parentOf } from '../broker/files/fs-entry.ts';
import { describeCause, getErrorCode, SandboxError } from '../errors.ts';
import { HostDir, lstatIfExists, toStamp } from './host-dir.ts';
import { findGitRoot, type Roots } from './roots.ts';

/** Describes the file or link at a path. A directory has no stamp. */
interface Expected {
  path: string;
  /** See `toStamp`. */
  stamp?: string;
  /** A git index may have another stamp, as long as it stages the same. */
  gitIndex?: string;
}

/** A file is removed only if it is still as expected, and a directory only if it is empty. */
export type JournalStep = ({ op: 'remove' } & Expected) | { op: 'add'; path: string };

/** The staging directories of the folder and of the git directory outside it. The first records the journal's state. */
export type StagingDirs = [folder: string, gitDir?: string];

export interface Journal {
  roots: Roots;
  staging: StagingDirs;
  steps: JournalStep[];
}

/** A path that has to change, and what is there now. */
export interface PathUpdate extends Expected {
  to: 'nothing' | 'directory' | 'other';
}

export class ConflictError extends Error {
  readonly paths: string[];

  constructor(paths: string[]) {
    super('Files have changed on the host.');
    this.paths = paths;
  }
}

function isAsExpected(roots: Roots, stats: BigIntStats | undefined, { path, stamp, gitIndex }: Expected): boolean {
  if ((stats && toStamp(stats)) === stamp) return true;
  return gitIndex !== undefined && new HostDir(roots).readGitIndex(path)?.gitIndex === gitIndex;
}

/** `updates` must be sorted by path. Throws a `ConflictError` if the folder is no longer as they expect. */
export function planSteps(roots: Roots, updates: PathUpdate[]): JournalStep[] {
  const host = new HostDir(roots);
  const steps: JournalStep[] = [];
  const [removed, added, conflicts] = [new Set<string>(), new Set<string>(), new Set<string>()];

  for (const { to, ...expected } of updates.toReversed()) {
    const { path, stamp } = expected;
    const stats = host.stats(path);
    if (stats?.isDirectory() && stamp === undefined) {
      // A directory is kept if it contains anything that the change set does not remove.
      if (to === 'directory' || !host.list(path).every((child) => removed.has(child))) continue;
    } else if (!isAsExpected(roots, stats, expected)) conflicts.add(path);
    if (!stats) continue;
    steps.push({ op: 'remove', ...expected });
    removed.add(path);
  }

  // A new directory is added with one rename. This finds a path's outermost ancestor that is not yet a directory.
  const newRoots = new Map<string, string | undefined>();
  const findNewRoot = (path: string): string | undefined => {
    if (newRoots.has(path)) return newRoots.get(path);
    const ancestorRoot = path === host.rootOf(path) ? undefined : findNewRoot(parentOf(path));
    newRoots.set(path, ancestorRoot ?? (removed.has(path) || host.kindOf(path) !== 'directory' ? path : undefined));
    return newRoots.get(path);
  };
  for (const { path, to } of updates.filter(({ to }) => to !== 'nothing')) {
    const newRoot = findNewRoot(path);
    if (newRoot === undefined ? to !== 'directory' : host.stats(newRoot) && !removed.has(newRoot))
      conflicts.add(newRoot ?? path);
    else if (newRoot !== undefined && !added.has(newRoot)) {
      steps.push({ op: 'add', path: newRoot });
      added.add(newRoot);
    }
  }
  if (conflicts.size > 0) throw new ConflictError([...conflicts].sort());
  return steps;
}

/** Returns the staging directory of the root that holds `path`, and the path relative to that root. */
export function locateStaged(roots: Roots, [staging, gitStaging]: StagingDirs, path: string): [string, string] {
  if (!gitStaging || !path.startsWith('../')) return [staging, path];
  return [gitStaging, path.slice(`${findGitRoot(roots)}/`.length)];
}

function getRenamePaths(journal: Journal, { op, path }: JournalStep, index: number): [from: string, to: string] {
  const onHost = join(journal.roots.folder, path);
  const [staging, staged] = locateStaged(journal.roots, journal.staging, path);
  return op === 'add' ? [join(staging, 'new', staged), onHost] : [onHost, join(staging, 'old', String(index))];
}

/** Whether the path is still as the step expects, and none of its parents is a link. */
function isStepSafe({ roots }: Journal, step: JournalStep): boolean {
  const path = join(roots.folder, step.path);
  try {
    if (realpathSync.native(dirname(path)) !== dirname(path)) return false;
    const stats = lstatIfExists(path);
    if (step.op === 'add' || !stats) return step.op === 'add' && !stats;
    return stats.isDirectory() ? readdirSync(path).length === 0 : isAsExpected(roots, stats, step);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(String(getErrorCode(error)))) return false;
    throw error;
  }
}

/** Without `old`, the journal counts as finished, and the staging directory can be deleted in any order. */
const markFinished = ({ staging: [staging] }: Journal) => renameSync(join(staging, 'old'), join(staging, 'closed'));

/** A step failed, and so did the rollback. The journal must be kept, so that a later command finishes it. */
export class HalfAppliedError extends SandboxError {
  constructor(folder: string, cause: unknown) {
    const message = `The change set could be neither applied to ${folder} nor taken back: ${describeCause(cause)}.`;
    super('STORE_UNAVAILABLE', message, 'Fix that, then run `sandbox changes list`, which finishes applying it.');
  }
}

/** Runs every step. If one fails, rolls back those that are done and throws. */
export function runJournal(journal: Journal): void {
  const done: [from: string, to: string][] = [];
  try {
    for (const [index, step] of journal.steps.entries()) {
      if (!isStepSafe(journal, step)) throw new ConflictError([step.path]);
      const paths = getRenamePaths(journal, step, index);
      renameSync(...paths);
      done.push(paths);
    }
    markFinished(journal);
  } catch (error) {
    try {
      for (const [from, to] of done.toReversed()) renameSync(to, from);
    } catch {
      throw new HalfAppliedError(journal.roots.folder, error);
    }
    throw error;
  }
}

/** Runs the steps that a dead process left undone. A file that the user has changed since then is left alone. */
export function finishJournal(journal: Journal): void {
  if (!lstatIfExists(join(journal.staging[0], 'old'))) return;
  for (const [index, step] of journal.steps.entries()) {
    const [from, to] = getRenamePaths(journal, step, index);
    const isDone = step.op === 'add' ? !lstatIfExists(from) : lstatIfExists(to);
    if (!isDone && isStepSafe(journal, step)) renameSync(from, to);
  }
  markFinished(journal);
}

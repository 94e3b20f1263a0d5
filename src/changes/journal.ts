/**
 * The write-ahead journal of a change set: the list of renames that turn an output folder's old state into the new.
 *
 * New files wait in `STAGING/new` under their own paths, and the files that they replace are moved to `STAGING/old`. No
 * step writes data, and the disk shows whether a step is done, so any process can finish the list after a crash.
 * A rename cannot cross file systems, so a git directory outside the folder has a staging directory of its own.
 */
import { type BigIntStats, chmodSync, readdirSync, realpathSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parentOf } from '../broker/files/fs-entry.ts';
import { forEachCooperatively, timeSliced } from '../concurrency.ts';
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
type RenameStep = ({ op: 'remove' } & Expected) | { op: 'add'; path: string };
/** Changes a directory's mode, if that is still `from`. */
type ChmodStep = { op: 'chmod'; path: string; from: number; to: number };
export type JournalStep = RenameStep | ChmodStep;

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
  /** The mode of a directory that an undo restores. */
  mode?: number;
}

const OWNER_WRITE = 0o200;
const OWNER_ALL = 0o700;
const modeOf = (stats: BigIntStats) => Number(stats.mode) & 0o7777;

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
async function planRenames(roots: Roots, updates: PathUpdate[]): Promise<RenameStep[]> {
  const host = new HostDir(roots);
  const removed = new Map<string, RenameStep>();
  const [added, conflicts] = [new Set<string>(), new Set<string>()];

  for await (const { to, ...expected } of timeSliced(updates.toReversed())) {
    const { path, stamp } = expected;
    const stats = host.stats(path);
    if (stats?.isDirectory() && stamp === undefined) {
      // A directory is kept if it contains anything that the change set does not remove.
      if (to === 'directory' || !host.list(path).every((child) => removed.has(child))) continue;
    } else if (!isAsExpected(roots, stats, expected)) conflicts.add(path);
    if (stats) removed.set(path, { op: 'remove', ...expected });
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
    else if (newRoot !== undefined) added.add(newRoot);
  }
  if (conflicts.size > 0) throw new ConflictError([...conflicts].sort());
  // A path that is replaced is removed just before it is added, so that it is missing as briefly as possible.
  return [
    ...removed.values().filter(({ path }) => !added.has(path)),
    ...added.values().flatMap((path) => [removed.get(path) ?? [], { op: 'add', path } as const].flat()),
  ];
}

/**
 * Renaming a read-only folder, or rewriting a file in it, takes no write permission there, but this journal's renames do.
 * So each of `knownDirs` that is read-only and the user's own is writable while they run.
 */
export async function planSteps(roots: Roots, updates: PathUpdate[], knownDirs: Set<string>): Promise<JournalStep[]> {
  const host = new HostDir(roots);
  const renames = await planRenames(roots, updates);
  const touched = new Set(renames.flatMap(({ path }) => [parentOf(path), path]));
  const [unlock, lock]: [ChmodStep[], ChmodStep[]] = [[], []];
  for await (const path of timeSliced(touched.intersection(knownDirs))) {
    const stats = host.stats(path);
    if (!stats?.isDirectory() || Number(stats.uid) !== process.getuid?.() || modeOf(stats) & OWNER_WRITE) continue;
    const [readOnly, writable] = [modeOf(stats), modeOf(stats) | OWNER_WRITE];
    unlock.push({ op: 'chmod', path, from: readOnly, to: writable });
    lock.push({ op: 'chmod', path, from: writable, to: readOnly });
  }
  // A directory is staged with all of its owner's permissions, so that it can be filled and moved.
  for (const { path, mode } of updates.toReversed())
    if (mode !== undefined && mode !== (mode | OWNER_ALL) && host.kindOf(path) !== 'directory')
      lock.push({ op: 'chmod', path, from: mode | OWNER_ALL, to: mode });
  return [...unlock, ...renames, ...lock];
}

/** Returns the staging directory of the root that holds `path`, and the path relative to that root. */
export function locateStaged(roots: Roots, [staging, gitStaging]: StagingDirs, path: string): [string, string] {
  if (!gitStaging || !path.startsWith('../')) return [staging, path];
  return [gitStaging, path.slice(`${findGitRoot(roots)}/`.length)];
}

function getRenamePaths(journal: Journal, { op, path }: RenameStep, index: number): [from: string, to: string] {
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
    if (step.op === 'chmod') return stats?.isDirectory() === true && modeOf(stats) === step.from;
    if (step.op === 'add' || !stats) return step.op === 'add' && !stats;
    return stats.isDirectory() ? readdirSync(path).length === 0 : isAsExpected(roots, stats, step);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(String(getErrorCode(error)))) return false;
    throw error;
  }
}

/** Returns the function that reverses the step. */
function runStep(journal: Journal, step: JournalStep, index: number): () => void {
  if (step.op === 'chmod') {
    const path = join(journal.roots.folder, step.path);
    chmodSync(path, step.to);
    return () => chmodSync(path, step.from);
  }
  const [from, to] = getRenamePaths(journal, step, index);
  renameSync(from, to);
  return () => renameSync(to, from);
}

/** Repeating a `chmod` does no harm, so it never counts as done. */
function isStepDone(journal: Journal, step: JournalStep, index: number): boolean {
  if (step.op === 'chmod') return false;
  const [from, to] = getRenamePaths(journal, step, index);
  return step.op === 'add' ? !lstatIfExists(from) : lstatIfExists(to) !== undefined;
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

/** Runs every step. If one fails, rolls back those that are done and throws. A process that exits meanwhile must finish it. */
export async function runJournal(journal: Journal): Promise<void> {
  const reversals: (() => void)[] = [];
  function* runSteps(): Generator<void> {
    for (const [index, step] of journal.steps.entries()) {
      if (isStepSafe(journal, step)) reversals.push(runStep(journal, step, index));
      // A directory that an earlier step has removed needs no mode.
      else if (step.op !== 'chmod') throw new ConflictError([step.path]);
      // No other call in this process may run while a file that is being replaced is missing.
      if (journal.steps[index + 1]?.path !== step.path) yield;
    }
  }
  try {
    await forEachCooperatively(runSteps(), () => {});
    markFinished(journal);
  } catch (error) {
    try {
      for (const reverse of reversals.toReversed()) reverse();
    } catch {
      throw new HalfAppliedError(journal.roots.folder, error);
    }
    throw error;
  }
}

/** Runs the steps that a dead process left undone. A file that the user has changed since then is left alone. */
export function finishJournal(journal: Journal): void {
  if (!lstatIfExists(join(journal.staging[0], 'old'))) return;
  for (const [index, step] of journal.steps.entries())
    if (!isStepDone(journal, step, index) && isStepSafe(journal, step)) runStep(journal, step, index);
  markFinished(journal);
}

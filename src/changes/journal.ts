/**
 * The renames that turn an output folder's old state into its new one, and how to run, finish or reverse them.
 *
 * New files wait in `STAGING/new` under their own paths, and what they replace is moved to `STAGING/old`. No step
 * writes data, and whether a step has been done shows on the disk, so any process can finish the list. All of this is
 * synchronous: no signal handler and no other call of this process sees half of it.
 */
import { readdirSync, realpathSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parentOf } from '../broker/files/fs-entry.ts';
import { describeCause, getErrorCode, SandboxError } from '../errors.ts';
import { HostDir, lstatIfExists, toStamp } from './host-dir.ts';

/** `remove` has the stamp that the file must still have. A folder has none, and must be empty. */
export type JournalStep = { op: 'remove'; path: string; stamp?: string } | { op: 'add'; path: string };

export interface Journal {
  folder: string;
  staging: string;
  steps: JournalStep[];
}

/** One path that has to change. `stamp` is that of the file or link that is there now. */
export interface PathUpdate {
  path: string;
  stamp: string | undefined;
  to: 'nothing' | 'directory' | 'other';
}

export class ConflictError extends Error {
  readonly paths: string[];

  constructor(paths: string[]) {
    super('Files have changed on the host.');
    this.paths = paths;
  }
}

/** `moves` is sorted by path. Throws a `Conflict` if the folder is no longer as they expect. */
export function planSteps(folder: string, updates: PathUpdate[]): JournalStep[] {
  const host = new HostDir(folder);
  const steps: JournalStep[] = [];
  const [removed, added, conflicts] = [new Set<string>(), new Set<string>(), new Set<string>()];

  for (const { path, stamp, to } of updates.toReversed()) {
    const stats = host.stats(path);
    if (stats?.isDirectory() && stamp === undefined) {
      // A folder stays for as long as it holds anything that the change set does not know of.
      if (to === 'directory' || !host.list(path).every((child) => removed.has(child))) continue;
    } else if ((stats && toStamp(stats)) !== stamp) conflicts.add(path);
    if (!stats) continue;
    steps.push({ op: 'remove', path, stamp });
    removed.add(path);
  }

  // A new folder goes in whole, with one rename. This finds the outermost part of a path that is not a folder yet.
  const newRoots = new Map<string, string | undefined>();
  const findNewRoot = (path: string): string | undefined => {
    if (newRoots.has(path)) return newRoots.get(path);
    const ancestorRoot = path === '' ? undefined : findNewRoot(parentOf(path));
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

function getRenamePaths(
  { folder, staging }: Journal,
  { op, path }: JournalStep,
  index: number,
): [from: string, to: string] {
  const onHost = join(folder, path);
  return op === 'add' ? [join(staging, 'new', path), onHost] : [onHost, join(staging, 'old', String(index))];
}

/** Whether the host is as the step expects, with no link on the way. */
function isStepSafe({ folder }: Journal, step: JournalStep): boolean {
  const path = join(folder, step.path);
  try {
    if (realpathSync.native(dirname(path)) !== dirname(path)) return false;
    const stats = lstatIfExists(path);
    if (step.op === 'add' || !stats) return step.op === 'add' && !stats;
    return stats.isDirectory() ? readdirSync(path).length === 0 : toStamp(stats) === step.stamp;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(String(getErrorCode(error)))) return false;
    throw error;
  }
}

/** From here on the journal counts as finished, and its staging folder can be deleted in any order. */
const markFinished = ({ staging }: Journal) => renameSync(join(staging, 'old'), join(staging, 'closed'));

/** Not even the old state could be restored. The journal must be kept, so that it is finished later. */
export class HalfAppliedError extends SandboxError {
  constructor(folder: string, cause: unknown) {
    const message = `The change set could be neither applied to ${folder} nor taken back: ${describeCause(cause)}.`;
    super('STORE_UNAVAILABLE', message, 'Fix that, then run `sandbox changes list`, which finishes applying it.');
  }
}

/** Does every step, or none: after a failure it reverses those that are done, and throws. */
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
      throw new HalfAppliedError(journal.folder, error);
    }
    throw error;
  }
}

/** Does the steps that a process left undone. A file that the user has changed since then stays as they left it. */
export function finishJournal(journal: Journal): void {
  if (!lstatIfExists(join(journal.staging, 'old'))) return;
  for (const [index, step] of journal.steps.entries()) {
    const [from, to] = getRenamePaths(journal, step, index);
    const isDone = step.op === 'add' ? !lstatIfExists(from) : lstatIfExists(to);
    if (!isDone && isStepSafe(journal, step)) renameSync(from, to);
  }
  markFinished(journal);
}

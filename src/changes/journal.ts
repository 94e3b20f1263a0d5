/**
 * The renames that turn an output folder's old state into its new one, and how to run, finish or reverse them.
 *
 * New files wait in `STAGING/new` under their own paths, and what they replace is moved to `STAGING/old`. No step
 * writes data, and whether a step has been done shows on the disk, so any process can finish the list. All of this is
 * synchronous: no signal handler and no other call of this process sees half of it.
 */
import { readdirSync, realpathSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parentOf } from '../broker/files/entries.ts';
import { causeOf, codeOf, SandboxError } from '../errors.ts';
import { HostFolder, lstatIfAny, stampOf } from './host-folder.ts';

/** `remove` has the stamp that the file must still have. A folder has none, and must be empty. */
export type Step = { op: 'remove'; path: string; stamp?: string } | { op: 'add'; path: string };

export interface Journal {
  folder: string;
  staging: string;
  steps: Step[];
}

/** One path that has to change. `stamp` is that of the file or link that is there now. */
export interface Move {
  path: string;
  stamp: string | undefined;
  to: 'nothing' | 'directory' | 'other';
}

export class Conflict extends Error {
  readonly paths: string[];

  constructor(paths: string[]) {
    super('Files have changed on the host.');
    this.paths = paths;
  }
}

/** `moves` is sorted by path. Throws a `Conflict` if the folder is no longer as they expect. */
export function planSteps(folder: string, moves: Move[]): Step[] {
  const host = new HostFolder(folder);
  const steps: Step[] = [];
  const [removed, added, conflicts] = [new Set<string>(), new Set<string>(), new Set<string>()];

  for (const { path, stamp, to } of moves.toReversed()) {
    const stats = host.stats(path);
    if (stats?.isDirectory() && stamp === undefined) {
      // A folder stays for as long as it holds anything that the change set does not know of.
      if (to === 'directory' || !host.list(path).every((child) => removed.has(child))) continue;
    } else if ((stats && stampOf(stats)) !== stamp) conflicts.add(path);
    if (!stats) continue;
    steps.push({ op: 'remove', path, stamp });
    removed.add(path);
  }

  // A new folder goes in whole, with one rename. This finds the outermost part of a path that is not a folder yet.
  const tops = new Map<string, string | undefined>();
  const topOf = (path: string): string | undefined => {
    if (tops.has(path)) return tops.get(path);
    const above = path === '' ? undefined : topOf(parentOf(path));
    tops.set(path, above ?? (removed.has(path) || host.kindOf(path) !== 'directory' ? path : undefined));
    return tops.get(path);
  };
  for (const { path, to } of moves.filter(({ to }) => to !== 'nothing')) {
    const top = topOf(path);
    if (top === undefined ? to !== 'directory' : host.stats(top) && !removed.has(top)) conflicts.add(top ?? path);
    else if (top !== undefined && !added.has(top)) {
      steps.push({ op: 'add', path: top });
      added.add(top);
    }
  }
  if (conflicts.size > 0) throw new Conflict([...conflicts].sort());
  return steps;
}

function endsOf({ folder, staging }: Journal, { op, path }: Step, index: number): [from: string, to: string] {
  const onHost = join(folder, path);
  return op === 'add' ? [join(staging, 'new', path), onHost] : [onHost, join(staging, 'old', String(index))];
}

/** Whether the host is as the step expects, with no link on the way. */
function isSafe({ folder }: Journal, step: Step): boolean {
  const path = join(folder, step.path);
  try {
    if (realpathSync.native(dirname(path)) !== dirname(path)) return false;
    const stats = lstatIfAny(path);
    if (step.op === 'add' || !stats) return step.op === 'add' && !stats;
    return stats.isDirectory() ? readdirSync(path).length === 0 : stampOf(stats) === step.stamp;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(String(codeOf(error)))) return false;
    throw error;
  }
}

/** From here on the journal counts as finished, and its staging folder can be deleted in any order. */
const close = ({ staging }: Journal) => renameSync(join(staging, 'old'), join(staging, 'closed'));

/** Not even the old state could be restored. The journal must be kept, so that it is finished later. */
export class HalfApplied extends SandboxError {
  constructor(folder: string, cause: unknown) {
    const message = `The change set could be neither applied to ${folder} nor taken back: ${causeOf(cause)}.`;
    super('STORE_UNAVAILABLE', message, 'Fix that, then run `sandbox changes list`, which finishes applying it.');
  }
}

/** Does every step, or none: after a failure it reverses those that are done, and throws. */
export function runJournal(journal: Journal): void {
  const done: [from: string, to: string][] = [];
  try {
    for (const [index, step] of journal.steps.entries()) {
      if (!isSafe(journal, step)) throw new Conflict([step.path]);
      const ends = endsOf(journal, step, index);
      renameSync(...ends);
      done.push(ends);
    }
    close(journal);
  } catch (error) {
    try {
      for (const [from, to] of done.toReversed()) renameSync(to, from);
    } catch {
      throw new HalfApplied(journal.folder, error);
    }
    throw error;
  }
}

/** Does the steps that a process left undone. A file that the user has changed since then stays as they left it. */
export function finishJournal(journal: Journal): void {
  if (!lstatIfAny(join(journal.staging, 'old'))) return;
  for (const [index, step] of journal.steps.entries()) {
    const [from, to] = endsOf(journal, step, index);
    const isDone = step.op === 'add' ? !lstatIfAny(from) : lstatIfAny(to);
    if (!isDone && isSafe(journal, step)) renameSync(from, to);
  }
  close(journal);
}

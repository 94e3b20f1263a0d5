/** Finds out whether anything in a workspace has changed since a given time, for loop detection. */
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { timeSliced } from '../../concurrency.ts';
import { tryOrUndefined } from '../../errors.ts';

/** Yields each entry's status, the shallowest first. No link is followed. */
function* walk(root: string) {
  const paths = [root];
  for (const path of paths) {
    const stats = tryOrUndefined(() => lstatSync(path));
    if (stats) yield stats;
    const names = stats?.isDirectory() ? tryOrUndefined(() => readdirSync(path)) : [];
    for (const name of names ?? []) paths.push(join(path, name));
  }
}

/** A deletion or a rename changes the time of its folder. If nothing has changed, this reads every file's status. */
export async function hasChangedSince(dir: string, time: number, signal: AbortSignal): Promise<boolean> {
  // `Date.now()` rounds down, and so must the file's time, or a write just before `time` could seem to be after it.
  for await (const { ctimeMs } of timeSliced(walk(dir))) {
    signal.throwIfAborted();
    if (Math.floor(ctimeMs) > time) return true;
  }
  return false;
}

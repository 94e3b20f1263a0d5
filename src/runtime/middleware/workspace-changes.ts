/** Finds a path in a workspace that has changed since a given time, for loop detection. */
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { timeSliced } from '../../concurrency.ts';
import { tryOrUndefined } from '../../errors.ts';

/** Yields each entry with its change time, the shallowest first. No link is followed. */
function* walk(root: string) {
  const paths = [root];
  for (const path of paths) {
    const stats = tryOrUndefined(() => lstatSync(path));
    if (stats) yield { path, ctimeMs: stats.ctimeMs };
    const names = stats?.isDirectory() ? tryOrUndefined(() => readdirSync(path)) : [];
    for (const name of names ?? []) paths.push(join(path, name));
  }
}

/** A deletion or a rename changes the time of its folder. If nothing has changed, this reads every file's status. */
export async function findChangedPath(
  dir: string,
  time: number,
  ignored: Set<string>,
  signal: AbortSignal,
): Promise<string | undefined> {
  // `Date.now()` rounds down, and so must the file's time, or a write just before `time` could seem to be after it.
  for await (const { path, ctimeMs } of timeSliced(walk(dir))) {
    signal.throwIfAborted();
    if (Math.floor(ctimeMs) > time && !ignored.has(path)) return path;
  }
  return undefined;
}

/**
 * Reads a workspace on the host without following any link, even if another process swaps a folder for one meanwhile.
 * Every path is absolute, and had no link in it when the call began.
 */
import {
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  lstatSync,
  openSync,
  readdir,
  readdirSync,
  readlinkSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { findRealPath, MAX_LINK_HOPS } from '../../paths.ts';
import { FileError } from '../files/errors.ts';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
/** Enough to keep Node's threads busy, and few enough that other calls get a turn. */
const MAX_CONCURRENT_LISTINGS = 64;

/** Without /proc, a folder cannot be pinned by its descriptor, so its path is checked before and after the use. */
function withCheckedDir<Value>(dir: string, use: (pinned: string) => Value): Value {
  const check = () => {
    if (realpathSync.native(dir) !== dir) throw new FileError('ENOENT');
  };
  check();
  const value = use(dir);
  check();
  return value;
}

/** Calls `use` with a path that leads to the folder `dir` and to no other. */
function withDir<Value>(dir: string, use: (pinned: string) => Value): Value {
  if (process.platform !== 'linux') return withCheckedDir(dir, use);
  const descriptor = openSync(dir, O_RDONLY | O_DIRECTORY);
  try {
    const pinned = `/proc/self/fd/${descriptor}`;
    if (readlinkSync(pinned) !== dir) throw new FileError('ENOENT');
    return use(pinned);
  } finally {
    closeSync(descriptor);
  }
}

/** `use` must not follow the last part of the path that it is given. */
export const withEntry = <Value>(path: string, use: (pinned: string) => Value): Value =>
  withDir(dirname(path), (dir) => use(`${dir}/${basename(path)}`));

export const lstat = (path: string): Stats | undefined =>
  tryOrUndefined(() => withEntry(path, (pinned) => lstatSync(pinned)));

export const readEntries = (dir: string): Dirent[] =>
  withDir(dir, (pinned) => readdirSync(pinned, { withFileTypes: true }));

/** Follows the links in `path`, and returns them too. That only serves to decide what to hide, and reads no content. */
export function traceLinks(path: string): { real: string | undefined; links: string[] } {
  const [real, links, pending] = [findRealPath(path), [] as string[], path.split('/')];
  if (real === undefined || real === path) return { real, links };
  let current = '/';
  for (let name = pending.shift(); name !== undefined && links.length < MAX_LINK_HOPS; name = pending.shift()) {
    const next = join(current, name);
    const target = tryOrUndefined(() => readlinkSync(next));
    if (target === undefined) current = next;
    else {
      links.push(next);
      pending.unshift(...target.split('/'));
      if (target.startsWith('/')) current = '/';
    }
  }
  return { real, links };
}

/** Returns a descriptor of a regular file. */
export function openFile(path: string): number {
  const descriptor = withEntry(path, (pinned) => openSync(pinned, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  if (fstatSync(descriptor).isFile()) return descriptor;
  closeSync(descriptor);
  throw new FileError('ENOENT');
}

export function useAndClose<Value>(descriptor: number, use: (descriptor: number) => Value): Value {
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Lists many folders on Node's threads, for an overlay. `visit` gets a function that returns a folder's entries or throws,
 * and returns the folders to list next. Unlike the rest of this file it would follow a link that has replaced a folder:
 * pinning each doubles the time, and only names are read, which the skill is not shown.
 */
export function readTree(first: string[], visit: (dir: string, read: () => Dirent[]) => string[]): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const waiting = [...first];
  let [running, hasFailed] = [0, false];
  const finish = (dir: string, error: Error | null, entries: Dirent[]) => {
    running--;
    if (hasFailed) return;
    const read = () => {
      if (error) throw error;
      return entries;
    };
    try {
      for (const next of visit(dir, read)) waiting.push(next);
      startMore();
    } catch (failure) {
      hasFailed = true;
      reject(failure);
    }
  };
  const startMore = () => {
    for (; running < MAX_CONCURRENT_LISTINGS && waiting.length > 0; running++) {
      const dir = waiting.pop() as string;
      readdir(dir, { withFileTypes: true }, (error, entries) => finish(dir, error, entries));
    }
    if (running === 0) resolve();
  };
  startMore();
  return promise;
}

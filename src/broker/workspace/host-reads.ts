/**
 * Reads a workspace on the host without following any link, even if another process swaps a folder for one meanwhile.
 * Every path is absolute, and had no link in it when the call began.
 */
import { closeSync, constants, fstatSync, openSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { FileError } from '../files/errors.ts';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;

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
export function withDir<Value>(dir: string, use: (pinned: string) => Value): Value {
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

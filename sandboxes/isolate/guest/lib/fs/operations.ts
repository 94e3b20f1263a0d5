/** Lists the `fs` operations. Each is written once, synchronously, and its callback and promise forms are derived. */
import type { GlobOptions } from '../glob.ts';
import { lazy } from '../support/lazy.ts';
import { appendFile, copyFile, readFile, truncate, writeFile } from './contents.ts';
import { cp } from './copy.ts';
import * as descriptors from './descriptors.ts';
import { opendir } from './dir.ts';
import { mkdir, mkdtemp, readdir, rm, rmdir } from './directories.ts';
import * as entries from './entries.ts';

export type Operation = (...args: never[]) => unknown;

const { access, chmod, chown, link, lstat, readlink, realpath, rename, stat, symlink, unlink, utimes } = entries;
export const PATH_OPERATIONS = {
  ...{ appendFile, copyFile, readFile, truncate, writeFile },
  ...{ access, chmod, link, lstat, readlink, realpath, rename, stat, symlink, unlink, utimes },
  ...{ cp, mkdir, mkdtemp, opendir, readdir, rm, rmdir },
  // Unlike in Node, these two follow a symbolic link.
  ...{ chown, lchown: chown, lutimes: utimes },
};

const { open, close, read, readv, write, writev } = descriptors;
const { fchmod, fchown, fstat, fsync, fdatasync, ftruncate, futimes } = descriptors;
export const DESCRIPTOR_OPERATIONS = {
  ...{ open, close, read, readv, write, writev },
  ...{ fchmod, fchown, fstat, fsync, fdatasync, ftruncate, futimes },
};

export const glob = (pattern: unknown, options?: GlobOptions) => lazy.glob().glob(pattern, options);

export const mapOperations = <Form>(operations: Record<string, Operation>, convert: (operation: Operation) => Form) =>
  Object.fromEntries(Object.entries(operations).map(([name, operation]) => [name, convert(operation)]));

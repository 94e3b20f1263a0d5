/** Each operation is written once, as a blocking function. Its callback and promise forms are made from that. */
import { toBuffer } from '../support/bytes.ts';
import { appendFile, copyFile, readFile, truncate, writeFile } from './contents.ts';
import { cp } from './copy.ts';
import { close, fchmod, fstat, fsync, ftruncate, futimes, open, read, write } from './descriptors.ts';
import { opendir } from './dir.ts';
import { access, chmod, link, lstat, readlink, realpath, rename, stat, symlink, unlink, utimes } from './entries.ts';
import { mkdir, mkdtemp, readdir, rm, rmdir } from './folders.ts';

export type Operation = (...args: never[]) => unknown;

export const BY_PATH = {
  ...{ appendFile, copyFile, readFile, truncate, writeFile },
  ...{ access, chmod, link, lstat, readlink, realpath, rename, stat, symlink, unlink, utimes },
  ...{ cp, mkdir, mkdtemp, opendir, readdir, rm, rmdir },
};

export const BY_DESCRIPTOR = { open, close, read, write, fchmod, fstat, fsync, fdatasync: fsync, ftruncate, futimes };

export function mapOperations<Form>(
  operations: Record<string, Operation>,
  make: (operation: Operation) => Form,
  suffix = '',
) {
  return Object.fromEntries(Object.entries(operations).map(([name, operation]) => [name + suffix, make(operation)]));
}

/** The buffer of an asynchronous `read` may be given by itself, in the options, or not at all. */
export function readArguments(args: unknown[]): [buffer: unknown, ...range: unknown[]] {
  const [first, ...rest] = args;
  return ArrayBuffer.isView(first)
    ? [first, ...rest]
    : [Object(first).buffer ?? toBuffer(new Uint8Array(16_384)), first];
}

/** Assembles `node:fs` from the synchronous, callback and promise forms of each operation. */
import { withStubs } from '../core/api.ts';
import { callbacks } from './fs/callbacks.ts';
import { constants } from './fs/constants.ts';
import { readFile } from './fs/contents.ts';
import { Dir } from './fs/dir.ts';
import { mkdtempDisposable } from './fs/directories.ts';
import { exists, nativeRealpath, realpath } from './fs/entries.ts';
import { DESCRIPTOR_OPERATIONS, glob, PATH_OPERATIONS } from './fs/operations.ts';
import { promises } from './fs/promises.ts';
import { Dirent, Stats } from './fs/stats.ts';
import { codedError } from './support/errors.ts';
import { lazy } from './support/lazy.ts';
import { lazyExports } from './support/lazy-exports.ts';

export { promises };

/** Reads the file immediately, so unlike in Node the Blob does not notice later changes. */
function openAsBlob(path: unknown, options?: { type?: string }): Promise<unknown> {
  if (!exists(path)) throw codedError(TypeError, 'ERR_INVALID_ARG_VALUE', 'Unable to open file as blob');
  return Promise.try(() => new (lazy.blob().Blob)([readFile(path)], options));
}

const operations = { ...PATH_OPERATIONS, ...DESCRIPTOR_OPERATIONS, exists, glob, mkdtempDisposable };
const fs = {
  ...callbacks,
  ...Object.fromEntries(Object.entries(operations).map(([name, operation]) => [`${name}Sync`, operation])),
  realpathSync: Object.assign(realpath, { native: nativeRealpath }),
  createReadStream: (path: unknown, options?: unknown) => new (lazy.fileStreams().ReadStream)(path, options),
  createWriteStream: (path: unknown, options?: unknown) => new (lazy.fileStreams().WriteStream)(path, options),
  openAsBlob,
  promises: withStubs('fs/promises', promises),
  constants,
  Dir,
  Dirent,
  Stats,
};

const { ReadStream, WriteStream } = lazyExports(lazy.fileStreams, ['ReadStream', 'WriteStream']);

// These are deprecated in Node, but old scripts still pass them to `access`.
for (const name of ['F_OK', 'R_OK', 'W_OK', 'X_OK'] as const)
  Object.defineProperty(fs, name, { value: constants[name] });

export default Object.assign(fs, { ReadStream, WriteStream, FileReadStream: ReadStream, FileWriteStream: WriteStream });

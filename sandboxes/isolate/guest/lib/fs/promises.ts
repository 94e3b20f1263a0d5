/** Implements `node:fs/promises`. Each function does its work synchronously, and settles on a later event loop turn. */
import { dataToBytes } from '../support/bytes.ts';
import { lazy } from '../support/lazy.ts';
import { isObject } from '../support/objects.ts';
import { constants } from './constants.ts';
import { appendFile, readFile, writeFile } from './contents.ts';
import { cpAwaiting } from './copy.ts';
import { close, open } from './descriptors.ts';
import { mkdtempDisposable } from './directories.ts';
import { nativeRealpath } from './entries.ts';
import { glob, mapOperations, type Operation, PATH_OPERATIONS } from './operations.ts';
import { DESCRIPTOR, parseOptions } from './options.ts';
import { settleAsync } from './settle-async.ts';

const toDescriptor = (file: unknown, syscall: string): unknown => Object(file)[DESCRIPTOR]?.(syscall) ?? file;

const isIterableData = (data: unknown): data is AsyncIterable<unknown> =>
  isObject(data) && !ArrayBuffer.isView(data) && (Symbol.asyncIterator in data || Symbol.iterator in data);

/** Only the promise form accepts a stream or another iterable as data. Each chunk is written as it arrives. */
const createWriter =
  (operation: typeof writeFile, defaultFlag: string) => async (file: unknown, data: unknown, options?: unknown) => {
    const target = toDescriptor(file, 'writeFile');
    if (!isIterableData(data)) return settleAsync(() => operation(target, data, options));
    const { encoding, flag, mode } = parseOptions(options);
    const fd = typeof target === 'number' ? target : await settleAsync(() => open(target, flag ?? defaultFlag, mode));
    try {
      for await (const chunk of data) operation(fd, dataToBytes('data', chunk, encoding), options);
    } finally {
      if (fd !== target) await settleAsync(() => close(fd));
    }
  };

const withPromise =
  (operation: Operation) =>
  (...args: unknown[]) =>
    settleAsync(() => Reflect.apply(operation, undefined, args));

export const promises = {
  ...mapOperations(PATH_OPERATIONS, withPromise),
  readFile: (file: unknown, options?: unknown) => settleAsync(() => readFile(toDescriptor(file, 'readFile'), options)),
  writeFile: createWriter(writeFile, 'w'),
  appendFile: createWriter(appendFile, 'a'),
  open: (...args: Parameters<typeof open>) => settleAsync(() => new (lazy.fileHandle().FileHandle)(open(...args))),
  realpath: withPromise(nativeRealpath),
  cp: cpAwaiting,
  async *glob(...args: Parameters<typeof glob>) {
    yield* await settleAsync(() => glob(...args));
  },
  async mkdtempDisposable(prefix: unknown) {
    const { path, remove: removeNow } = await settleAsync(() => mkdtempDisposable(prefix));
    const remove = () => settleAsync(removeNow);
    return { __proto__: null, path, remove, [Symbol.asyncDispose]: remove };
  },
  constants,
};

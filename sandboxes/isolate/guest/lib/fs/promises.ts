/** `fs/promises`. As with the callbacks, the work is done at once and settles on a later turn. */
import { dataToBytes } from '../support/bytes.ts';
import { lazy } from '../support/lazy.ts';
import { constants } from './constants.ts';
import { appendFile, readFile, writeFile } from './contents.ts';
import { cpAwaiting } from './copy.ts';
import { close, open } from './descriptors.ts';
import { nativeRealpath } from './entries.ts';
import { mkdtempDisposable } from './folders.ts';
import { later } from './later.ts';
import { BY_PATH, glob, mapOperations, type Operation } from './operations.ts';
import { DESCRIPTOR, parseOptions } from './options.ts';

const descriptorOf = (file: unknown, syscall: string): unknown => Object(file)[DESCRIPTOR]?.(syscall) ?? file;

const isChunks = (data: unknown): data is AsyncIterable<unknown> =>
  typeof data === 'object' &&
  data !== null &&
  !ArrayBuffer.isView(data) &&
  (Symbol.asyncIterator in data || Symbol.iterator in data);

/** Here, unlike in the other forms, the data may be a stream or any other iterable. It is written as it comes. */
const writer =
  (operation: typeof writeFile, usualFlag: string) => async (file: unknown, data: unknown, options?: unknown) => {
    const target = descriptorOf(file, 'writeFile');
    if (!isChunks(data)) return later(() => operation(target, data, options));
    const { encoding, flag, mode } = parseOptions(options);
    const fd = typeof target === 'number' ? target : await later(() => open(target, flag ?? usualFlag, mode));
    try {
      for await (const chunk of data) operation(fd, dataToBytes('data', chunk, encoding), options);
    } finally {
      if (fd !== target) await later(() => close(fd));
    }
  };

const withPromise =
  (operation: Operation) =>
  (...args: unknown[]) =>
    later(() => Reflect.apply(operation, undefined, args));

export const promises = {
  ...mapOperations(BY_PATH, withPromise),
  readFile: (file: unknown, options?: unknown) => later(() => readFile(descriptorOf(file, 'readFile'), options)),
  writeFile: writer(writeFile, 'w'),
  appendFile: writer(appendFile, 'a'),
  open: (...args: Parameters<typeof open>) => later(() => new (lazy.fileHandle().FileHandle)(open(...args))),
  realpath: withPromise(nativeRealpath),
  cp: cpAwaiting,
  async *glob(...args: Parameters<typeof glob>) {
    yield* await later(() => glob(...args));
  },
  async mkdtempDisposable(prefix: unknown) {
    const { path, remove: removeNow } = await later(() => mkdtempDisposable(prefix));
    const remove = () => later(removeNow);
    return { __proto__: null, path, remove, [Symbol.asyncDispose]: remove };
  },
  constants,
};

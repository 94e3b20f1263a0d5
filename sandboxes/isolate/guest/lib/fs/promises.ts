/** `fs/promises`. As with the callbacks, the work is done at once and settles on a later turn. */
import { addImmediate, notProvided } from '../../core/api.ts';
import { concat, dataToBytes } from '../support/bytes.ts';
import { lazy } from '../support/lazy.ts';
import { appendFile, readFile, writeFile } from './contents.ts';
import { cpAwaiting } from './copy.ts';
import { close, fchmod, fstat, fsync, ftruncate, futimes, open, read, write } from './descriptors.ts';
import { systemError } from './errors.ts';
import { BY_PATH, mapOperations, type Operation, readArguments } from './operations.ts';
import { constants, parseOptions } from './options.ts';

function later<Result>(act: () => Result): Promise<Result> {
  return new Promise((resolve, reject) => {
    try {
      const result = act();
      addImmediate(() => resolve(result));
    } catch (error) {
      addImmediate(() => reject(error));
    }
  });
}

export function readInto(fd: unknown, ...args: unknown[]) {
  const [buffer, ...range] = readArguments(args);
  return later(() => ({ bytesRead: read(fd, buffer, ...range), buffer }));
}

export const writeFrom = (fd: unknown, buffer: unknown, ...rest: unknown[]) =>
  later(() => ({ bytesWritten: write(fd, buffer, ...rest), buffer }));

/** Here, unlike in the other forms, the data may be a stream or any other iterable of chunks. */
const fromChunks = (operation: typeof writeFile) => async (file: unknown, data: unknown, options?: unknown) => {
  const isIterable =
    typeof data === 'object' &&
    data &&
    !ArrayBuffer.isView(data) &&
    (Symbol.asyncIterator in data || Symbol.iterator in data);
  const toBytes = (chunk: unknown) => dataToBytes('data', chunk, parseOptions(options).encoding);
  const whole = isIterable ? concat(await Array.fromAsync(data as AsyncIterable<unknown>, toBytes)) : data;
  return later(() => operation(descriptorOf(file), whole, options));
};

class FileHandle {
  fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  async read(...args: unknown[]) {
    return readInto(descriptorOf(this), ...args);
  }

  async write(data: unknown, ...rest: unknown[]) {
    return writeFrom(descriptorOf(this), data, ...rest);
  }

  readFile(options?: unknown) {
    return later(() => readFile(descriptorOf(this), options));
  }

  writeFile(data: unknown, options?: unknown) {
    return fromChunks(writeFile)(this, data, options);
  }

  appendFile(data: unknown, options?: unknown) {
    return this.writeFile(data, options);
  }

  stat(options?: { bigint?: boolean }) {
    return later(() => fstat(descriptorOf(this), options));
  }

  truncate(length?: number) {
    return later(() => ftruncate(descriptorOf(this), length));
  }

  chmod(mode: unknown) {
    return later(() => fchmod(descriptorOf(this), mode));
  }

  utimes(atime: unknown, mtime: unknown) {
    return later(() => futimes(descriptorOf(this), atime, mtime));
  }

  sync() {
    return later(() => fsync(descriptorOf(this)));
  }

  datasync() {
    return this.sync();
  }

  createReadStream(options?: object) {
    return new (lazy.fileStreams().ReadStream)(undefined, { ...options, fd: this });
  }

  createWriteStream(options?: object) {
    return new (lazy.fileStreams().WriteStream)(undefined, { ...options, fd: this });
  }

  readLines(): never {
    throw notProvided('FileHandle.readLines');
  }

  close() {
    const { fd } = this;
    this.fd = -1;
    return later(() => (fd < 0 ? undefined : close(fd)));
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

function descriptorOf(file: unknown): unknown {
  if (!(file instanceof FileHandle)) return file;
  if (file.fd < 0) throw systemError('EBADF', 'fstat');
  return file.fd;
}

const withPromise =
  (operation: Operation) =>
  (file: unknown, ...rest: unknown[]) =>
    later(() => Reflect.apply(operation, undefined, [descriptorOf(file), ...rest]));

export const promises = {
  ...mapOperations(BY_PATH, withPromise),
  writeFile: fromChunks(writeFile),
  appendFile: fromChunks(appendFile),
  open: (path: unknown, flags?: unknown, mode?: unknown) => later(() => new FileHandle(open(path, flags, mode))),
  cp: cpAwaiting,
  constants,
};

/** Implements `FileHandle`, for `fs.promises.open`. A separate library module, so that `fs` does not load `events`. */

import EventEmitter from 'node:events';
import fs from 'node:fs';
import { requireBuiltin } from '../core/api.ts';
import { DESCRIPTOR, parseReadArguments } from './fs/options.ts';
import { settleAsync } from './fs/settle-async.ts';
import { codedError } from './support/errors.ts';
import { lazy } from './support/lazy.ts';
import { defineValue } from './support/objects.ts';

const CHUNK_BYTES = 65_536;
const run = (operation: (...args: never[]) => unknown, ...args: unknown[]) => Reflect.apply(operation, undefined, args);
const withNullPrototype = <Result extends object>(result: Result): Result => Object.setPrototypeOf(result, null);

export class FileHandle extends EventEmitter {
  #fd: number;
  #hasWebStream = false;

  constructor(fd: number) {
    super();
    this.#fd = fd;
  }

  get fd(): number {
    return this.#fd;
  }

  [DESCRIPTOR](syscall: string): number {
    if (this.#fd < 0) throw Object.assign(codedError(Error, 'EBADF', 'file closed'), { syscall });
    return this.#fd;
  }

  async read(...args: unknown[]) {
    const [buffer, ...range] = parseReadArguments(args);
    return withNullPrototype({ bytesRead: await this.#runAsync('read', fs.readSync, buffer, ...range), buffer });
  }

  async readv(buffers: unknown, position?: unknown) {
    return withNullPrototype({ bytesRead: await this.#runAsync('readv', fs.readvSync, buffers, position), buffers });
  }

  async write(buffer: unknown, ...rest: unknown[]) {
    return withNullPrototype({ bytesWritten: await this.#runAsync('write', fs.writeSync, buffer, ...rest), buffer });
  }

  async writev(buffers: unknown, position?: unknown) {
    const bytesWritten = await this.#runAsync('writev', fs.writevSync, buffers, position);
    return withNullPrototype({ bytesWritten, buffers });
  }

  readFile(options?: unknown) {
    return this.#runAsync('readFile', fs.readFileSync, options);
  }

  writeFile(data: unknown, options?: unknown) {
    return run(fs.promises.writeFile, this, data, options);
  }

  appendFile(data: unknown, options?: unknown) {
    return this.writeFile(data, options);
  }

  createReadStream(options?: object) {
    return new (lazy.fileStreams().ReadStream)(undefined, { ...options, fd: this });
  }

  createWriteStream(options?: object) {
    return new (lazy.fileStreams().WriteStream)(undefined, { ...options, fd: this });
  }

  readLines(options?: object) {
    const { createInterface } = requireBuiltin('readline') as typeof import('node:readline');
    return createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }

  readableWebStream(options?: { autoClose?: boolean }) {
    const problem = this.#fd < 0 ? 'closed' : this.#hasWebStream && 'locked';
    if (problem) throw codedError(Error, 'ERR_INVALID_STATE', `Invalid state: The FileHandle is ${problem}`);
    this.#hasWebStream = true;
    const done = async () => void (options?.autoClose && (await this.close()));
    return new (lazy.webStreams().ReadableStream)({
      type: 'bytes',
      autoAllocateChunkSize: CHUNK_BYTES,
      pull: async (controller) => {
        const request = controller.byobRequest as { view: unknown; respond(count: unknown): void } | null;
        const { bytesRead } = await this.read(request?.view);
        if (bytesRead === 0) await done().then(() => controller.close());
        request?.respond(bytesRead);
      },
      cancel: done,
    });
  }

  close(): Promise<void> {
    const fd = this.#fd;
    this.#fd = -1;
    const closing = settleAsync(() => (fd < 0 ? undefined : fs.closeSync(fd)));
    if (fd >= 0) this.emit('close');
    return closing;
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  #runAsync(syscall: string, operation: (...args: never[]) => unknown, ...args: unknown[]): Promise<unknown> {
    return settleAsync(() => run(operation, this[DESCRIPTOR](syscall), ...args));
  }
}

// Each of these methods is the asynchronous form of a descriptor function, as `stat` is of `fs.fstatSync`.
for (const name of ['stat', 'truncate', 'chmod', 'chown', 'utimes', 'sync', 'datasync'] as const) {
  function method(this: FileHandle, ...args: unknown[]) {
    return settleAsync(() => run(fs[`f${name}Sync`], this[DESCRIPTOR](`f${name}`), ...args));
  }
  defineValue(FileHandle.prototype, name, Object.defineProperty(method, 'name', { value: name }));
}

/**
 * Implements `fs.ReadStream` and `fs.WriteStream`, in a separate library module so that `fs` does not load streams.
 * They are functions instead of classes because graceful-fs (used by fs-extra) inherits from them with `apply`.
 */
import { finished, Readable, Writable } from 'node:stream';
import { nextTick } from '../core/api.ts';
import {
  commonMethods,
  type Done,
  type FileStreamState,
  initFileState,
  type Options,
  parseStreamOptions,
  SOURCE,
} from './file-streams/common.ts';
import { concat, toBuffer } from './support/bytes.ts';
import { outOfRangeError, validateInteger } from './support/errors.ts';

type FileReadable = Readable & FileStreamState & { end: number; bytesRead: number };
type FileWritable = Writable & FileStreamState & { bytesWritten: number };
type StreamClass<Stream> = new (path: unknown, options?: unknown) => Stream;
type Initializer<Stream> = (stream: Stream, path: unknown, options: Options) => void;

function createStreamClass<Stream>(
  name: string,
  Base: typeof Readable | typeof Writable,
  init: Initializer<Stream>,
  methods: object,
) {
  function Class(this: unknown, path: unknown, options?: unknown): unknown {
    const stream = this instanceof Class ? this : Object.create(Class.prototype);
    init(stream, path, parseStreamOptions(options));
    return stream;
  }
  Object.setPrototypeOf(Class.prototype, Base.prototype);
  for (const members of [commonMethods, methods])
    Object.defineProperties(Class.prototype, Object.getOwnPropertyDescriptors(members));
  Object.defineProperty(Object.setPrototypeOf(Class, Base), 'name', { value: name });
  return Class as unknown as StreamClass<Stream>;
}

function initReadStream(stream: FileReadable, path: unknown, options: Options): void {
  const { start, end = Infinity } = options;
  initFileState(stream, path, options, 'r');
  stream.end = end === Infinity ? end : validateInteger('end', end);
  if (start !== undefined && start > end) throw outOfRangeError('start', `<= "end" (here: ${end})`, start);
  stream.bytesRead = 0;
  Reflect.apply(Readable, stream, [{ ...options, highWaterMark: options.highWaterMark ?? 65_536 }]);
}

export const ReadStream = createStreamClass('ReadStream', Readable, initReadStream, {
  _read(this: FileReadable, size: number): void {
    const length = Math.min(size, this.end + 1 - (this.pos ?? this.bytesRead));
    if (length <= 0) return void this.push(null);
    const chunk = toBuffer(new Uint8Array(length));
    this[SOURCE].fs.read(Number(this.fd), chunk, 0, length, this.pos ?? null, (error, count) => {
      if (this.destroyed) return;
      if (error) return void this.destroy(error);
      if (this.pos !== undefined) this.pos += count;
      this.bytesRead += count;
      // Copy a short chunk, so that it does not keep the whole read buffer alive.
      this.push(count === 0 ? null : count < length ? toBuffer(concat([chunk.subarray(0, count)])) : chunk);
    });
  },

  close(this: FileReadable, done?: Done): void {
    if (done) finished(this, done);
    this.destroy();
  },
});

function initWriteStream(stream: FileWritable, path: unknown, options: Options): void {
  initFileState(stream, path, options, 'w');
  stream.bytesWritten = 0;
  Reflect.apply(Writable, stream, [{ ...options, decodeStrings: true, defaultEncoding: options.encoding }]);
}

export const WriteStream = createStreamClass('WriteStream', Writable, initWriteStream, {
  _write(this: FileWritable, chunk: Buffer, _encoding: string, done: Done): void {
    this[SOURCE].fs.write(Number(this.fd), chunk, 0, chunk.length, this.pos, (error, count) => {
      if (!error) this.bytesWritten += count;
      done(error);
    });
    if (this.pos !== undefined) this.pos += chunk.length;
  },

  /** Combines buffered writes into one request to the host. */
  _writev(this: FileWritable, writes: { chunk: Buffer }[], done: Done): void {
    this._write(toBuffer(concat(writes.map(({ chunk }) => chunk))), 'utf8', done);
  },

  close(this: FileWritable, done?: () => void): void {
    if (done && this.closed) return void nextTick(done);
    if (done) this.once('close', done);
    // Without `autoClose`, nothing else would close the file.
    this.once('finish', () => this.destroy());
    if (!this.writableEnded) this.end();
  },

  destroySoon(this: FileWritable): void {
    this.end();
  },
});

/**
 * `fs.ReadStream` and `fs.WriteStream`. A unit of its own, so that `fs` does not load the streams. They are functions,
 * because graceful-fs, and with it fs-extra, inherits from them with `apply`.
 */
import { finished, Readable, Writable } from 'node:stream';
import { nextTick } from '../core/api.ts';
import { attach, type Done, type Opened, type Options, parse, SOURCE, shared } from './file-streams/opening.ts';
import { concat, toBuffer } from './support/bytes.ts';
import { integer, outOfRange } from './support/errors.ts';

type Reading = Readable & Opened & { end: number; bytesRead: number };
type Writing = Writable & Opened & { bytesWritten: number };
type SetUp<Stream> = (stream: Stream, path: unknown, options: Options) => void;

function streamClass<Stream>(
  name: string,
  Base: typeof Readable | typeof Writable,
  setUp: SetUp<Stream>,
  methods: object,
) {
  function Class(this: unknown, path: unknown, options?: unknown): unknown {
    const stream = this instanceof Class ? this : Object.create(Class.prototype);
    setUp(stream, path, parse(options));
    return stream;
  }
  Object.setPrototypeOf(Class.prototype, Base.prototype);
  for (const members of [shared, methods])
    Object.defineProperties(Class.prototype, Object.getOwnPropertyDescriptors(members));
  Object.defineProperty(Object.setPrototypeOf(Class, Base), 'name', { value: name });
  return Class as unknown as new (
    path: unknown,
    options?: unknown,
  ) => Stream;
}

function setUpReading(stream: Reading, path: unknown, options: Options): void {
  const { start, end = Infinity } = options;
  attach(stream, path, options, 'r');
  stream.end = end === Infinity ? end : integer('end', end);
  if (start !== undefined && start > end) throw outOfRange('start', `<= "end" (here: ${end})`, start);
  stream.bytesRead = 0;
  Reflect.apply(Readable, stream, [{ ...options, highWaterMark: options.highWaterMark ?? 65_536 }]);
}

export const ReadStream = streamClass('ReadStream', Readable, setUpReading, {
  _read(this: Reading, size: number): void {
    const length = Math.min(size, this.end + 1 - (this.pos ?? this.bytesRead));
    if (length <= 0) return void this.push(null);
    const chunk = toBuffer(new Uint8Array(length));
    this[SOURCE].fs.read(Number(this.fd), chunk, 0, length, this.pos ?? null, (error, count) => {
      if (this.destroyed) return;
      if (error) return void this.destroy(error);
      if (this.pos !== undefined) this.pos += count;
      this.bytesRead += count;
      // A short chunk is copied, or it would hold on to the whole of its room.
      this.push(count === 0 ? null : count < length ? toBuffer(concat([chunk.subarray(0, count)])) : chunk);
    });
  },

  close(this: Reading, done?: Done): void {
    if (done) finished(this, done);
    this.destroy();
  },
});

function setUpWriting(stream: Writing, path: unknown, options: Options): void {
  attach(stream, path, options, 'w');
  stream.bytesWritten = 0;
  Reflect.apply(Writable, stream, [{ ...options, decodeStrings: true, defaultEncoding: options.encoding }]);
}

export const WriteStream = streamClass('WriteStream', Writable, setUpWriting, {
  _write(this: Writing, chunk: Buffer, _encoding: string, done: Done): void {
    this[SOURCE].fs.write(Number(this.fd), chunk, 0, chunk.length, this.pos, (error, count) => {
      if (!error) this.bytesWritten += count;
      done(error);
    });
    if (this.pos !== undefined) this.pos += chunk.length;
  },

  /** Many small writes become one request to the host. */
  _writev(this: Writing, writes: { chunk: Buffer }[], done: Done): void {
    this._write(toBuffer(concat(writes.map(({ chunk }) => chunk))), 'utf8', done);
  },

  close(this: Writing, done?: () => void): void {
    if (done && this.closed) return void nextTick(done);
    if (done) this.once('close', done);
    // Without `autoClose`, nothing else would close the file.
    this.once('finish', () => this.destroy());
    if (!this.writableEnded) this.end();
  },

  destroySoon(this: Writing): void {
    this.end();
  },
});

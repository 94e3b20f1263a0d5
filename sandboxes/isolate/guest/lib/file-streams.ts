/** `fs.createReadStream` and `fs.createWriteStream`. A unit of its own, so that `fs` does not load the streams. */
import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { Readable, Writable } from 'node:stream';
import { addImmediate } from '../core/api.ts';
import { pathText } from './fs/paths.ts';
import { concat, toBuffer } from './support/bytes.ts';

type Done = (error?: Error | null) => void;
interface Options {
  fd?: number | Pick<FileHandle, 'fd' | 'close'>;
  flags?: string;
  mode?: number;
  encoding?: BufferEncoding;
  start?: number;
  end?: number;
  autoClose?: boolean;
  emitClose?: boolean;
  highWaterMark?: number;
  signal?: AbortSignal;
}
type FileStream = ReadStream | WriteStream;

const parse = (options?: string | object | null): Options =>
  typeof options === 'string' ? { encoding: options as BufferEncoding } : { ...options };

const streamOptions = ({ autoClose = true, emitClose, highWaterMark = 65_536, signal }: Options) => ({
  autoDestroy: autoClose,
  emitClose,
  highWaterMark,
  signal,
});

function openFile(stream: FileStream, { fd, flags, mode }: Options, usualFlags: string, done: Done): void {
  if (stream.path === undefined) {
    stream.fd = typeof fd === 'object' ? fd.fd : (fd ?? -1);
    done();
    return;
  }
  fs.open(stream.path, flags ?? usualFlags, mode, (error, opened) => {
    if (error) return done(error);
    stream.fd = opened;
    done();
    stream.emit('open', opened);
    stream.emit('ready');
  });
}

function closeFile(stream: FileStream, { fd: given }: Options, error: Error | null, done: Done): void {
  const { fd } = stream;
  stream.fd = -1;
  if (typeof given === 'object') given.close().then(() => done(error), done);
  else if (fd < 0) done(error);
  else fs.close(fd, (failure) => done(error ?? failure));
}

const pathOf = (path: unknown, { fd }: Options) => (fd === undefined || fd === null ? pathText(path) : undefined);

export class ReadStream extends Readable {
  readonly path: string | undefined;
  fd = -1;
  bytesRead = 0;
  readonly #options: Options;

  constructor(path: unknown, given?: string | object) {
    const options = parse(given);
    const text = pathOf(path, options);
    super({ ...streamOptions(options), encoding: options.encoding });
    this.path = text;
    this.#options = options;
  }

  override _construct(done: Done): void {
    openFile(this, this.#options, 'r', done);
  }

  override _read(size: number): void {
    const { start, end = Infinity } = this.#options;
    const position = (start ?? 0) + this.bytesRead;
    const chunk = new Uint8Array(Math.max(0, Math.min(size, end + 1 - position)));
    fs.read(this.fd, chunk, 0, chunk.length, start === undefined ? null : position, (error, count) => {
      if (error) return this.destroy(error);
      this.bytesRead += count;
      return this.push(count > 0 ? toBuffer(chunk.subarray(0, count)) : null);
    });
  }

  override _destroy(error: Error | null, done: Done): void {
    closeFile(this, this.#options, error, done);
  }

  close(done?: () => void): void {
    if (done) this.once('close', done);
    this.destroy();
  }
}

export class WriteStream extends Writable {
  readonly path: string | undefined;
  fd = -1;
  bytesWritten = 0;
  readonly #options: Options;

  constructor(path: unknown, given?: string | object) {
    const options = parse(given);
    const text = pathOf(path, options);
    super({ ...streamOptions(options), defaultEncoding: options.encoding });
    this.path = text;
    this.#options = options;
  }

  override _construct(done: Done): void {
    openFile(this, this.#options, 'w', done);
  }

  override _write(chunk: Buffer, _encoding: string, done: Done): void {
    const { start } = this.#options;
    fs.write(
      this.fd,
      chunk,
      0,
      chunk.length,
      start === undefined ? null : start + this.bytesWritten,
      (error, count) => {
        if (!error) this.bytesWritten += count;
        done(error);
      },
    );
  }

  /** Many small writes become one request to the host. */
  override _writev(writes: { chunk: Buffer }[], done: Done): void {
    this._write(toBuffer(concat(writes.map(({ chunk }) => chunk))), 'buffer', done);
  }

  override _destroy(error: Error | null, done: Done): void {
    closeFile(this, this.#options, error, done);
  }

  close(done?: () => void): void {
    if (done && this.closed) addImmediate(done);
    else if (done) this.once('close', done);
    if (!this.writableEnded) this.end();
  }
}

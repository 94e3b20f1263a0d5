/** The code that `fs.ReadStream` and `fs.WriteStream` share: options, opening and closing. */
import fs from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import type { FileHandle } from '../file-handle.ts';
import { parseEncoding } from '../fs/options.ts';
import { toPathString } from '../fs/paths.ts';
import { invalidTypeError, validateInteger } from '../support/errors.ts';

export type Done = (error?: Error | null) => void;
export interface Options {
  fd?: number | FileHandle | null;
  /** Functions to use in place of those of `fs`. */
  fs?: Partial<typeof fs>;
  flags?: string;
  mode?: number;
  encoding?: BufferEncoding;
  start?: number;
  end?: number;
  autoClose?: boolean;
  highWaterMark?: number;
}

export const SOURCE = Symbol('source');
export interface FileStreamState {
  fd: number | null;
  path?: string | Buffer;
  flags?: string;
  mode?: number;
  start?: number;
  /** The position of the next chunk. Undefined means the file's current position. */
  pos?: number;
  [SOURCE]: { fs: typeof fs; handle?: FileHandle };
}
type FileStream = (Readable | Writable) & FileStreamState;

export function parseStreamOptions(rawOptions: unknown): Options & { autoDestroy: boolean } {
  const options = parseEncoding(rawOptions) as Options;
  return { ...options, autoDestroy: options.autoClose ?? true };
}

export function initFileState(stream: FileStream, path: unknown, options: Options, defaultFlags: string): void {
  const { fd = null, flags = defaultFlags, mode = 0o666, start } = options;
  const handle = (typeof fd === 'object' && fd) || undefined;
  if (fd !== null && typeof (handle ? handle.fd : fd) !== 'number')
    throw invalidTypeError('options.fd', 'of type number or an instance of FileHandle', fd);
  stream.fd = handle ? handle.fd : (fd as number | null);
  if (fd === null) Object.assign(stream, { path: path instanceof Uint8Array ? path : toPathString(path), flags, mode });
  stream.start = start;
  stream.pos = start === undefined ? undefined : validateInteger('start', start);
  stream[SOURCE] = { fs: (options.fs as typeof fs | undefined) ?? fs, handle };
  handle?.on('close', () => stream.destroy());
}

export const commonMethods = {
  _construct(this: FileStream, done: Done): void {
    if (this.path === undefined) return void done();
    this[SOURCE].fs.open(this.path, this.flags, this.mode, (error, fd) => {
      if (error) return done(error);
      this.fd = fd;
      done();
      this.emit('open', fd);
      this.emit('ready');
    });
  },

  _destroy(this: FileStream, error: Error | null, done: Done): void {
    const { fd, [SOURCE]: source } = this;
    this.fd = null;
    if (source.handle) source.handle.close().then(() => done(error), done);
    else if (fd === null) done(error);
    else source.fs.close(fd, (failure) => done(failure ?? error));
  },

  get pending(): boolean {
    return (this as unknown as FileStreamState).fd === null;
  },
};

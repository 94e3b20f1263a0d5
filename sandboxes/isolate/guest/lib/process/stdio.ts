import EventEmitter from 'node:events';
import type { Readable } from 'node:stream';
import { addImmediate, nextTick, print } from '../../core/api.ts';
import { readStdin } from '../stdin.ts';
import { dataToBytes, isUtf8, toBuffer } from '../support/bytes.ts';
import { codedError } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';

const CHUNK = 65_536;

/** Enough of a Writable to be piped to. A real one would load the whole stream library for every `write`. */
export class Output extends EventEmitter {
  readonly fd: 1 | 2;
  readonly writable = true;
  /** Every write is passed on at once, so nothing ever waits. */
  readonly writableLength = 0;
  #encoding = 'utf8';

  constructor(fd: 1 | 2) {
    super();
    this.fd = fd;
  }

  write(chunk: unknown, ...rest: unknown[]): boolean {
    if (chunk === null) throw codedError(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
    const encoding = typeof rest[0] === 'string' ? rest[0] : this.#encoding;
    const data = typeof chunk === 'string' && isUtf8(encoding) ? chunk : dataToBytes('chunk', chunk, encoding);
    print(this.fd === 1 ? 'stdout' : 'stderr', data);
    const done = rest.find((argument) => typeof argument === 'function');
    if (done) nextTick(() => done(null));
    return true;
  }

  setDefaultEncoding(encoding: string): this {
    this.#encoding = encoding;
    return this;
  }

  /** Corking only groups writes. The same bytes arrive in the same order without it. */
  cork(): void {}

  uncork(): void {}

  end(...args: unknown[]): this {
    const [chunk, encoding] = args.filter((argument) => typeof argument !== 'function');
    if (chunk !== undefined && chunk !== null) this.write(chunk, encoding);
    nextTick(() => {
      args.find((argument) => typeof argument === 'function')?.();
      this.emit('finish');
      this.emit('close');
    });
    return this;
  }
}

export function openStdin(): Readable {
  const stream = new (lazy.stream().Readable)({
    highWaterMark: CHUNK,
    read() {
      addImmediate(() => {
        const bytes = readStdin(CHUNK);
        this.push(bytes.length > 0 ? toBuffer(bytes) : null);
      });
    },
  });
  return Object.assign(stream, { fd: 0 });
}

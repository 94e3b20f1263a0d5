/**
 * The standard streams. A script that only prints must not load the stream library, so an output begins as an emitter
 * with `write`, and turns into a real Writable when that library loads or anything more is asked of it.
 */
import EventEmitter from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { addImmediate, nextTick, print } from '../../core/api.ts';
import { readStdin } from '../stdin.ts';
import { dataToBytes, isUtf8, toBuffer } from '../support/bytes.ts';
import { codedError } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';

const STDIN_CHUNK_BYTES = 65_536;
const WRITABLE_MEMBERS = [
  ...[
    'end',
    'cork',
    'uncork',
    'destroy',
    'setDefaultEncoding',
    'pipe',
    'closed',
    'errored',
    '_write',
    '_writableState',
  ],
  ...['Corked', 'Finished', 'HighWaterMark', 'NeedDrain', 'ObjectMode'].map((name) => `writable${name}`),
];

function send(fd: 1 | 2, chunk: unknown, encoding: string): void {
  const data = typeof chunk === 'string' && isUtf8(encoding) ? chunk : dataToBytes('chunk', chunk, encoding);
  print(fd === 1 ? 'stdout' : 'stderr', data);
}

export class Output extends EventEmitter {
  readonly fd: 1 | 2;

  constructor(fd: 1 | 2) {
    super();
    this.fd = fd;
  }

  write(chunk: unknown, ...rest: unknown[]): boolean {
    if (chunk === null) throw codedError(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
    send(this.fd, chunk, typeof rest[0] === 'string' ? rest[0] : 'utf8');
    const done = rest.find((argument) => typeof argument === 'function');
    if (done) nextTick(() => done(null));
    return true;
  }
}

// Every write is passed on at once, so nothing ever waits.
Object.assign(Output.prototype, {
  readable: false,
  writable: true,
  writableLength: 0,
  writableEnded: false,
  destroyed: false,
});
for (const name of WRITABLE_MEMBERS) {
  Object.defineProperty(Output.prototype, name, {
    get() {
      return (
        Reflect.get(lazy.stream().Writable.prototype, name, this) ?? Object.getOwnPropertyDescriptor(this, name)?.value
      );
    },
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, configurable: true, enumerable: true });
    },
  });
}

/** The object stays the same, with its listeners and any `write` that the skill gave it. */
export function upgradeToStream(output: Output, Base: typeof Writable): void {
  Object.assign(Object.setPrototypeOf(output, Base.prototype), { readable: false });
  Reflect.apply(Base, output, [
    {
      decodeStrings: false,
      write(chunk: unknown, encoding: string, done: () => void) {
        send(output.fd, chunk, encoding);
        done();
      },
      // As in Node, a standard output cannot be closed: `pipeline` ends it, and the script prints on.
      destroy(this: { _undestroy(): void }, error: Error | null, done: (error: Error | null) => void) {
        done(error);
        this._undestroy();
        // By then `close` has been emitted, which would keep the stream from ever finishing again.
        nextTick(() => this._undestroy());
      },
    },
  ]);
}

export function openStdin(): Readable {
  const stream = new (lazy.stream().Readable)({
    read() {
      addImmediate(() => {
        const bytes = readStdin(STDIN_CHUNK_BYTES);
        this.push(bytes.length > 0 ? toBuffer(bytes) : null);
      });
    },
  });
  // All of the input is there from the start, so waiting for it never is what keeps a program alive.
  return Object.assign(stream, { fd: 0, ref: () => stream, unref: () => stream });
}

/**
 * Implements the standard streams. So that printing does not load the stream library, stdout and stderr start as
 * emitters with a `write` method. They become real Writables when that library loads or another member is used.
 */
import EventEmitter from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { addImmediate, nextTick, print } from '../../core/api.ts';
import { readStdin } from '../stdin.ts';
import { dataToBytes, isUtf8, toBuffer } from '../support/bytes.ts';
import { codedError } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';
import { defineValue } from '../support/objects.ts';

const STDIN_CHUNK_BYTES = 65_536;
const WRITABLE_MEMBERS = [
  ...['end', 'cork', 'uncork', 'destroy', 'setDefaultEncoding', 'pipe'],
  ...['closed', 'errored', '_write', '_writableState'],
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

// Every write goes to the host immediately, so nothing is ever buffered.
const IDLE_STATE = { readable: false, writable: true, writableLength: 0, writableEnded: false, destroyed: false };
Object.assign(Output.prototype, IDLE_STATE);
for (const name of WRITABLE_MEMBERS) {
  Object.defineProperty(Output.prototype, name, {
    get() {
      const inherited = Reflect.get(lazy.stream().Writable.prototype, name, this);
      return inherited ?? Object.getOwnPropertyDescriptor(this, name)?.value;
    },
    set(value) {
      defineValue(this, name, value, true);
    },
  });
}

/** Converts `output` in place, so that it keeps its listeners and any `write` that the skill has replaced. */
export function upgradeToStream(output: Output, Base: typeof Writable): void {
  Object.assign(Object.setPrototypeOf(output, Base.prototype), { readable: false });
  Reflect.apply(Base, output, [
    {
      decodeStrings: false,
      write(chunk: unknown, encoding: string, done: () => void) {
        send(output.fd, chunk, encoding);
        done();
      },
      // As in Node, stdout and stderr cannot be closed: a script can still print after `pipeline` has ended them.
      destroy(this: { _undestroy(): void }, error: Error | null, done: (error: Error | null) => void) {
        done(error);
        this._undestroy();
        // Reset again after `close` is emitted, because that would otherwise stop the stream from finishing again.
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
  // `ref` and `unref` do nothing: all input is available from the start, so stdin never keeps a program alive.
  return Object.assign(stream, { fd: 0, ref: () => stream, unref: () => stream });
}

/** Patches readable-stream with the changes that Node has made since the version that the package copies. */
import type { Duplex, DuplexOptions, Writable } from 'node:stream';
import stream from 'readable-stream/lib/stream.js';
import { nextTick, notProvided } from '../../core/api.ts';
import { abortError, type Callback } from '../support/errors.ts';
import { PROMISIFY } from '../support/interfaces.ts';

type Stateful = Writable & { _writableState: { needDrain: boolean } };

/** Current Node passes null to a callback on success, where the package passes undefined. */
const withNullErrors = (args: unknown[], from: number) =>
  args.map((each, index) =>
    index >= from && typeof each === 'function' ? (error: unknown) => each(error ?? null) : each,
  );

const { write: packagedWrite, end: packagedEnd } = stream.Writable.prototype;

/** In current Node, a chunk that is written synchronously causes no backpressure, however large it is. */
function write(this: Stateful, ...args: unknown[]): boolean {
  const { needDrain } = this._writableState;
  if (Reflect.apply(packagedWrite, this, args.length > 1 ? withNullErrors(args, 1) : args)) return true;
  if (!this.writable || this.writableLength >= Math.max(1, this.writableHighWaterMark)) return false;
  this._writableState.needDrain = needDrain;
  return true;
}

function end(this: Writable, ...args: unknown[]): Writable {
  return Reflect.apply(packagedEnd, this, withNullErrors(args, 0));
}

async function dispose(this: Writable): Promise<void> {
  const error = this.destroyed || this.writableFinished ? undefined : abortError({ reason: undefined });
  this.destroy(error);
  await stream.promises.finished(this).catch((failure) => {
    if (failure?.name !== 'AbortError') throw failure;
  });
}

function duplexPair(options?: DuplexOptions): Duplex[] {
  /** For each side, the callback of the write that is waiting for that side to read. */
  const waiting: (Callback | undefined)[] = [];
  const sides: Duplex[] = [0, 1].map((own) => {
    const other = () => sides[1 - own] as Duplex;
    return new stream.Duplex({
      ...options,
      read() {
        const done = waiting[own];
        waiting[own] = undefined;
        done?.();
      },
      write(chunk, _encoding, done) {
        if (chunk.length === 0) return nextTick(done);
        other().push(chunk);
        waiting[1 - own] = () => done();
      },
      final(done) {
        other().on('end', done).push(null);
      },
    });
  });
  return sides;
}

/** Observing or aborting a web stream without locking it needs access to the polyfill's internals. */
const rejectWebStreams =
  (name: string, operation: (...args: never[]) => unknown) =>
  (...args: unknown[]) => {
    if (args.some((each) => Object(each).getReader || Object(each).getWriter))
      throw notProvided(`stream.${name} of a web stream`);
    return Reflect.apply(operation, undefined, args);
  };

const { pipeline: packagedPipeline } = stream.promises;

/** Sets the signal's reason as the cause of an AbortError, as current Node does. */
function pipeline(...args: unknown[]): Promise<unknown> {
  const { signal } = Object(args.at(-1));
  return Reflect.apply(packagedPipeline, undefined, args).catch((error: Error | undefined) => {
    throw signal?.aborted && error?.name === 'AbortError' && error.cause === undefined ? abortError(signal) : error;
  });
}

stream.setDefaultHighWaterMark(false, 65_536);
// Duplex has copies of Writable's methods.
for (const { prototype } of [stream.Writable, stream.Duplex]) Object.assign(prototype, { write, end });
Object.assign(stream.Writable.prototype, { [Symbol.asyncDispose]: dispose });
Reflect.deleteProperty(stream.Readable.prototype, 'asIndexedPairs');
Object.assign(stream.promises, { pipeline, finished: rejectWebStreams('finished', stream.promises.finished) });
Object.assign(stream, {
  duplexPair,
  addAbortSignal: rejectWebStreams('addAbortSignal', stream.addAbortSignal),
  finished: Object.assign(rejectWebStreams('finished', stream.finished), { [PROMISIFY]: stream.promises.finished }),
  // The package uses these to validate chunks, and current Node accepts any ArrayBuffer view.
  _isUint8Array: ArrayBuffer.isView,
  _isArrayBufferView: ArrayBuffer.isView,
});

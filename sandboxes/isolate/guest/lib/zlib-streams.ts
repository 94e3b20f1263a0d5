/** Implements the streams of `node:zlib`. They respect backpressure, so a large output is never held in memory. */
import { finished, Transform, type TransformCallback, type TransformOptions } from 'node:stream';
import { addImmediate, nextTick } from '../core/api.ts';
import { concat, toBuffer } from './support/bytes.ts';
import { validateInteger } from './support/errors.ts';
import { getFinishFlag, isZlib, type Options, type ZlibFormat, ZlibHandle } from './zlib/handle.ts';

const EMPTY = new Uint8Array(0);
/** `flush` writes an empty marker chunk, to keep its order among the writes. This maps a marker to its flush mode. */
const flushes = new WeakMap<Uint8Array, number>();

class ZlibBase extends Transform {
  bytesWritten = 0;
  /** The `tar` package uses this and `_processChunk` to work synchronously. */
  _handle = { close() {} };
  readonly #zlib: ZlibHandle;
  readonly #chunkSize: number;
  readonly #modes: { write: number; full: number; finish: number };
  /** Continues processing a chunk that was paused by backpressure. */
  #resume: (() => void) | undefined;

  constructor(format: ZlibFormat, options?: Options) {
    // zlib's `flush` option is a number, and must not reach Transform, which expects a function.
    const { flush = 0, finishFlush = getFinishFlag(format), ...rest } = options ?? {};
    super({ ...(rest as TransformOptions), encoding: undefined, objectMode: false, writableObjectMode: false });
    this.#zlib = new ZlibHandle(format, options);
    this.#chunkSize = rest.chunkSize || 16_384;
    this.#modes = { write: flush, full: isZlib(format) ? 3 : 1, finish: finishFlush };
  }

  override _transform(chunk: Uint8Array, _encoding: string, done: TransformCallback): void {
    const isLast = this.writableEnded && this.writableLength === chunk.length;
    const mode = isLast ? this.#modes.finish : (flushes.get(chunk) ?? this.#modes.write);
    addImmediate(() => this.#pump(this.#zlib.run(chunk, mode), chunk.length, done));
  }

  override _flush(done: TransformCallback): void {
    addImmediate(() => this.#pump(this.#zlib.run(EMPTY, this.#modes.finish), 0, done));
  }

  override _read(size: number): void {
    const resume = this.#resume;
    this.#resume = undefined;
    if (resume) addImmediate(resume);
    else super._read(size);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#zlib.close();
    done(error);
  }

  flush(first?: number | (() => void), second?: () => void): void {
    const [mode = this.#modes.full, callback] = typeof first === 'function' ? [undefined, first] : [first, second];
    if (this.writableFinished) {
      if (callback) nextTick(callback);
    } else if (this.writableEnded) {
      if (callback) this.once('end', callback);
    } else {
      const marker = toBuffer(EMPTY);
      flushes.set(marker, validateInteger('kind', mode, 0, 5));
      this.write(marker, callback);
    }
  }

  params(level: number, strategy: number, callback?: () => void): void {
    validateInteger('level', level, -1, 9);
    validateInteger('strategy', strategy, 0, 4);
    this.flush(2, () => {
      if (this.destroyed) return;
      this.#zlib.setParams(level, strategy);
      callback?.();
    });
  }

  _processChunk(chunk: Uint8Array, mode: number): Buffer {
    return toBuffer(concat([...this.#zlib.run(chunk, mode)]));
  }

  reset(): void {
    this.#zlib.reset();
  }

  close(callback?: () => void): void {
    if (callback) finished(this, callback);
    this.destroy();
  }

  #pump(output: Iterator<Uint8Array, void>, size: number, done: TransformCallback): void {
    for (;;) {
      let step: IteratorResult<Uint8Array, void>;
      try {
        step = output.next();
      } catch (error) {
        this.destroy(error as Error);
        return;
      }
      if (step.done) break;
      // Do not pause on a short chunk: it is the last for this input, and the write must complete even with no reader.
      if (!this.push(toBuffer(step.value)) && step.value.length >= this.#chunkSize) {
        this.#resume = () => this.#pump(output, size, done);
        return;
      }
    }
    this.bytesWritten += size - this.#zlib.trailingBytes;
    if (this.#zlib.trailingBytes > 0) this.push(null);
    done();
  }
}

const classes = new Map<ZlibFormat, new (options?: Options) => ZlibBase>();

export function getStreamClass(format: ZlibFormat): new (options?: Options) => ZlibBase {
  const Class =
    classes.get(format) ??
    class extends ZlibBase {
      constructor(options?: Options) {
        super(format, options);
      }
    };
  classes.set(format, Object.defineProperty(Class, 'name', { value: format }));
  return Class;
}

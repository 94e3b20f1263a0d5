/** A handle to a compressor or decompressor whose state is in the worker. */
import type { ZlibFailure, ZlibFormat, ZlibSettings } from '../../../worker/services/zlib.ts';
import { callWorker } from '../../core/api.ts';
import { decode, requireBinary } from '../support/bytes.ts';

export type { ZlibFormat };
export type Options = Omit<ZlibSettings, 'format' | 'dictionary'> & { dictionary?: unknown; info?: boolean };

export const isZlib = (format: ZlibFormat): boolean => !/^(Brotli|Zstd)/.test(format);
/** Returns the flush mode that ends a stream. */
export const getFinishFlag = (format: ZlibFormat): number => (isZlib(format) ? 4 : 2);

export function toZlibSettings(format: ZlibFormat, options?: Options | null): ZlibSettings {
  const { dictionary, params, ...rest } = options ?? {};
  const expected = 'an instance of Buffer, TypedArray, DataView, or ArrayBuffer';
  const bytes = dictionary === undefined ? undefined : requireBinary('options.dictionary', dictionary, expected);
  // Node treats NaN as an unset option, and a stream's options may include objects that cannot be sent as JSON.
  const plain = Object.entries(rest).filter(([, value]) => typeof value === 'string' || Number.isFinite(value));
  return { ...Object.fromEntries(plain), format, params, dictionary: bytes && decode(bytes, 'base64') };
}

export function throwIfFailed({ failure }: { failure?: ZlibFailure }): void {
  if (failure) throw Object.assign(new Error(failure.message), { errno: failure.errno, code: failure.code });
}

export class ZlibHandle {
  /** The number of bytes in the last input that came after the end of the compressed data. */
  trailingBytes = 0;
  readonly #handle: number;
  #isOpen = true;

  constructor(format: ZlibFormat, options?: Options) {
    this.#handle = callWorker('openZlibStream', toZlibSettings(format, options)).value;
  }

  /** Computes each output chunk only when the caller asks for it. */
  *run(input: Uint8Array, flush: number): Generator<Uint8Array<ArrayBuffer>, void> {
    let body: Uint8Array | undefined = input;
    while (this.#isOpen) {
      const { value, bytes } = callWorker('stepZlibStream', { handle: this.#handle, flush }, body);
      body = undefined;
      throwIfFailed(value);
      this.trailingBytes = value.inputLeft;
      if (bytes.length > 0) yield bytes;
      if (!value.hasMore) return;
    }
  }

  setParams(level: number, strategy: number): void {
    callWorker('setZlibParams', { handle: this.#handle, level, strategy });
  }

  reset(): void {
    callWorker('resetZlibStream', this.#handle);
  }

  close(): void {
    if (this.#isOpen) callWorker('closeZlibStream', this.#handle);
    this.#isOpen = false;
  }
}

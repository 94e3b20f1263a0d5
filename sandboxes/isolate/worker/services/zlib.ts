/** Compression. Every step is synchronous, so none is under way when the call ends. */
import type { ZlibOptions } from 'node:zlib';
import type { Payload } from '../services.ts';
import { asBytes, asLength, type Base64, between, fromBase64, Handles, ifGiven, oneOf, only } from './arguments.ts';

const zlib = () => process.getBuiltinModule('node:zlib');

/** Each format's class, its function for a whole input, and its highest mode of flushing. */
const FORMATS = {
  Deflate: ['deflateSync', 5],
  Inflate: ['inflateSync', 5],
  Gzip: ['gzipSync', 5],
  Gunzip: ['gunzipSync', 5],
  DeflateRaw: ['deflateRawSync', 5],
  InflateRaw: ['inflateRawSync', 5],
  Unzip: ['unzipSync', 5],
  BrotliCompress: ['brotliCompressSync', 3],
  BrotliDecompress: ['brotliDecompressSync', 3],
  ZstdCompress: ['zstdCompressSync', 2],
  ZstdDecompress: ['zstdDecompressSync', 2],
} as const;
const OPTIONS = [
  ...(['level', 'windowBits', 'memLevel', 'strategy', 'pledgedSrcSize'] as const),
  ...(['chunkSize', 'flush', 'finishFlush', 'maxOutputLength'] as const),
];

export type Format = keyof typeof FORMATS;
export type Settings = Partial<Record<(typeof OPTIONS)[number], number>> & {
  format: Format;
  params?: Record<string, number | boolean>;
  dictionary?: Base64;
};
/** Data that cannot be decoded. It is a value, since a thrown error would cross without its `errno`. */
export interface Failure {
  message: string;
  errno: number;
  code: string;
}

/** Node's public streams work on other threads. These members, on which `tar` and `pngjs` also rely, do not. */
interface Engine {
  _handle: {
    onerror(message: string, errno: number, code: string): void;
    writeSync(flush: number, ...spans: [Buffer, number, number, Buffer, number, number]): void;
    params(level: number, strategy: number): void;
  };
  _writeState: [outputLeft: number, inputLeft: number];
  _chunkSize: number;
  reset(): void;
  close(): void;
}
interface Coder {
  format: Format;
  engine: Engine;
  input: Buffer;
  failure?: Failure;
}

const formatOf = ({ format }: Settings) => oneOf(Object.keys(FORMATS) as Format[], format);

function optionsOf(settings: Settings) {
  const { params = {}, dictionary } = settings;
  const isThreads = ([key, value]: [string, unknown]) => Number(key) === zlib().constants.ZSTD_c_nbWorkers && value;
  // Those threads would go on working after the call.
  if (Object.entries(params).some(isThreads)) {
    const message = 'ZSTD_c_nbWorkers is not provided in the isolate.';
    throw Object.assign(new Error(message), { code: 'ERR_NOT_PROVIDED', fault: 'unprovided' });
  }
  ifGiven(settings.chunkSize, (size) => asLength(size, 'options.chunkSize'));
  return { ...only(settings, OPTIONS), params, dictionary: ifGiven(dictionary, fromBase64) };
}

export function zlibServices() {
  const coders = new Handles<Coder>();
  return {
    zlibConstants: (_: null) => ({ value: { constants: zlib().constants, codes: Reflect.get(zlib(), 'codes') } }),
    crc32: (initial: number, data: Payload) => ({ value: zlib().crc32(asBytes(data), initial) }),

    codeWhole(settings: Settings, data: Payload): { value: { failure?: Failure }; bytes?: Buffer } {
      try {
        return { value: {}, bytes: zlib()[FORMATS[formatOf(settings)][0]](asBytes(data), optionsOf(settings)) };
      } catch (error) {
        const { message, errno, code } = error as Failure;
        if (errno === undefined) throw error;
        return { value: { failure: { message, errno, code } } };
      }
    },

    openCoder(settings: Settings) {
      const format = formatOf(settings);
      const Class = Reflect.get(zlib(), format) as unknown as new (options: ZlibOptions) => Engine;
      const coder: Coder = { format, engine: new Class(optionsOf(settings)), input: Buffer.alloc(0) };
      coder.engine._handle.onerror = (message, errno, code) => {
        coder.failure = { message, errno, code };
      };
      return { value: coders.add(coder) };
    },
    /** Gives at most one chunk, so that a reader's pace bounds the memory. A body replaces the input that is left. */
    stepCoder({ handle, flush }: { handle: number; flush: number }, data: Payload) {
      const coder = coders.get(handle);
      if (coder.failure) throw new Error('The stream has failed.');
      const { engine, format } = coder;
      const input = data === undefined ? coder.input : asBytes(data);
      const output = Buffer.alloc(Math.floor(engine._chunkSize));
      const size = asLength(input.length, 'buffer.length');
      engine._handle.writeSync(
        between(0, FORMATS[format][1], flush, 'flush'),
        input,
        0,
        size,
        output,
        0,
        output.length,
      );
      const [outputLeft, inputLeft] = engine._writeState;
      coder.input = input.subarray(input.length - inputLeft);
      return {
        value: { failure: coder.failure as Failure | undefined, hasMore: outputLeft === 0, inputLeft },
        bytes: output.subarray(0, output.length - outputLeft),
      };
    },
    tuneCoder({ handle, level, strategy }: { handle: number; level: number; strategy: number }) {
      coders.get(handle).engine._handle.params(between(-1, 9, level, 'level'), between(0, 4, strategy, 'strategy'));
      return {};
    },
    resetCoder(handle: number) {
      coders.get(handle).engine.reset();
      return {};
    },
    closeCoder(handle: number) {
      coders.take(handle).engine.close();
      return {};
    },
  };
}

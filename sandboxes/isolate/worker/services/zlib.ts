/** Services for compression. Every step is synchronous, so none is still running when the call ends. */
import type { ZlibOptions } from 'node:zlib';
import {
  asBytes,
  asLength,
  type Base64,
  fromBase64,
  HandleTable,
  mapOptional,
  type Payload,
  pick,
  requireInRange,
  requireOneOf,
} from './arguments.ts';

const zlib = () => process.getBuiltinModule('node:zlib');

/** Maps each stream class to its one-shot function and its highest flush mode. */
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

export type ZlibFormat = keyof typeof FORMATS;
export type ZlibSettings = Partial<Record<(typeof OPTIONS)[number], number>> & {
  format: ZlibFormat;
  params?: Record<string, number | boolean>;
  dictionary?: Base64;
};
/** Invalid compressed data. It is returned, because a thrown error would reach the guest without its `errno`. */
export interface ZlibFailure {
  message: string;
  errno: number;
  code: string;
}

/** Internal members of Node's zlib streams, which `tar` and `pngjs` also use. The public ones use other threads. */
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
interface ZlibStream {
  format: ZlibFormat;
  engine: Engine;
  input: Buffer;
  failure?: ZlibFailure;
}

const requireFormat = ({ format }: ZlibSettings) => requireOneOf(Object.keys(FORMATS) as ZlibFormat[], format);

function toZlibOptions(settings: ZlibSettings) {
  const { params = {}, dictionary } = settings;
  const enablesThreads = ([key, value]: [string, unknown]) =>
    Number(key) === zlib().constants.ZSTD_c_nbWorkers && value;
  // Compression threads would keep running after the call ends.
  if (Object.entries(params).some(enablesThreads)) {
    const message = 'ZSTD_c_nbWorkers is not provided in the isolate.';
    throw Object.assign(new Error(message), { code: 'ERR_NOT_PROVIDED', failure: 'unsupported' });
  }
  mapOptional(settings.chunkSize, (size) => asLength(size, 'options.chunkSize'));
  return { ...pick(settings, OPTIONS), params, dictionary: mapOptional(dictionary, fromBase64) };
}

export function zlibServices() {
  const streams = new HandleTable<ZlibStream>();
  return {
    zlibConstants: (_: null) => ({ value: { constants: zlib().constants, codes: Reflect.get(zlib(), 'codes') } }),
    crc32: (initial: number, data: Payload) => ({ value: zlib().crc32(asBytes(data), initial) }),

    zlibOneShot(settings: ZlibSettings, data: Payload): { value: { failure?: ZlibFailure }; bytes?: Buffer } {
      try {
        return {
          value: {},
          bytes: zlib()[FORMATS[requireFormat(settings)][0]](asBytes(data), toZlibOptions(settings)),
        };
      } catch (error) {
        const { message, errno, code } = error as ZlibFailure;
        if (errno === undefined) throw error;
        return { value: { failure: { message, errno, code } } };
      }
    },

    openZlibStream(settings: ZlibSettings) {
      const format = requireFormat(settings);
      const Class = Reflect.get(zlib(), format) as unknown as new (options: ZlibOptions) => Engine;
      const stream: ZlibStream = { format, engine: new Class(toZlibOptions(settings)), input: Buffer.alloc(0) };
      stream.engine._handle.onerror = (message, errno, code) => {
        stream.failure = { message, errno, code };
      };
      return { value: streams.add(stream) };
    },
    /** Returns at most one chunk, so that backpressure bounds memory. A request body replaces the remaining input. */
    stepZlibStream({ handle, flush }: { handle: number; flush: number }, data: Payload) {
      const stream = streams.get(handle);
      if (stream.failure) throw new Error('The stream has failed.');
      const { engine, format } = stream;
      const input = data === undefined ? stream.input : asBytes(data);
      const output = Buffer.alloc(Math.floor(engine._chunkSize));
      const size = asLength(input.length, 'buffer.length');
      const flushMode = requireInRange(0, FORMATS[format][1], flush, 'flush');
      engine._handle.writeSync(flushMode, input, 0, size, output, 0, output.length);
      const [outputLeft, inputLeft] = engine._writeState;
      stream.input = input.subarray(input.length - inputLeft);
      return {
        value: { failure: stream.failure as ZlibFailure | undefined, hasMore: outputLeft === 0, inputLeft },
        bytes: output.subarray(0, output.length - outputLeft),
      };
    },
    setZlibParams({ handle, level, strategy }: { handle: number; level: number; strategy: number }) {
      streams
        .get(handle)
        .engine._handle.params(requireInRange(-1, 9, level, 'level'), requireInRange(0, 4, strategy, 'strategy'));
    },
    resetZlibStream(handle: number) {
      streams.get(handle).engine.reset();
    },
    closeZlibStream(handle: number) {
      streams.take(handle).engine.close();
    },
  };
}

/** Implements `node:zlib`. Its streams are a separate library module, because they need the stream library. */
import { addImmediate, callWorker, notProvided, requireLib } from '../core/api.ts';
import { dataToBytes, requireBinary, toBuffer } from './support/bytes.ts';
import { validateFunction, validateInteger } from './support/errors.ts';
import { lazyFunction } from './support/lazy-exports.ts';
import { type Options, throwIfFailed, toZlibSettings, type ZlibFormat, ZlibHandle } from './zlib/handle.ts';

const FORMATS: ZlibFormat[] = [
  ...(['Deflate', 'Inflate', 'Gzip', 'Gunzip', 'DeflateRaw', 'InflateRaw', 'Unzip'] as const),
  ...(['BrotliCompress', 'BrotliDecompress', 'ZstdCompress', 'ZstdDecompress'] as const),
];
const INPUT_TYPES = 'of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer';

const getStreamClass = (format: ZlibFormat) =>
  (requireLib('zlib-streams') as typeof import('./zlib-streams.ts')).getStreamClass(format);

/** Validates the arguments immediately, and returns a function that does the work. */
function prepare(format: ZlibFormat, data: unknown, options?: Options): () => Buffer {
  const input = typeof data === 'string' ? data : requireBinary('buffer', data, INPUT_TYPES);
  if (options?.info) throw notProvided("zlib's option info");
  const settings = toZlibSettings(format, options);
  return () => {
    const { value, bytes } = callWorker('zlibOneShot', settings, input);
    throwIfFailed(value);
    return toBuffer(bytes);
  };
}

const withCallback = (format: ZlibFormat) => (data: unknown, second: unknown, third?: unknown) => {
  const [options, callback] = typeof second === 'function' ? [undefined, second] : [second as Options, third];
  validateFunction('callback', callback);
  const work = prepare(format, data, options);
  // As in Node, an invalid option throws instead of being passed to the callback.
  if (options) new ZlibHandle(format, options).close();
  addImmediate(() => {
    let result: Buffer;
    try {
      result = work();
    } catch (error) {
      return callback(error);
    }
    return callback(null, result);
  });
};

function crc32(data: unknown, initial: unknown = 0): number {
  return callWorker('crc32', validateInteger('value', initial, 0, 2 ** 32 - 1), dataToBytes('data', data)).value;
}

const fromNode = callWorker('zlibConstants', null).value;
const constants = Object.freeze(Object.assign(Object.create(null), fromNode.constants, { Z_MAX_CHUNK: Infinity }));
const zlib: Record<string, unknown> = { crc32, constants, codes: Object.freeze({ ...fromNode.codes }) };

for (const format of FORMATS) {
  const name = format.replace(/^./, (letter) => letter.toLowerCase());
  zlib[name] = withCallback(format);
  zlib[`${name}Sync`] = (data: unknown, options?: Options) => prepare(format, data, options)();
  zlib[`create${format}`] = (options?: Options) => new (getStreamClass(format))(options);
  zlib[format] = new Proxy(
    lazyFunction(() => getStreamClass(format)),
    {
      apply(Class, self, [options]) {
        // A package that inherits this way would go on to use Node's native handle, which does not exist here.
        if (self instanceof Class) throw notProvided(`Extending zlib.${format} without "class"`);
        return new Class(options);
      },
    },
  );
}
// Older packages, node-fetch among them, read the constants from the module itself.
for (const [name, value] of Object.entries(constants)) {
  if (!name.startsWith('BROTLI')) Object.defineProperty(zlib, name, { value });
}

export default zlib;

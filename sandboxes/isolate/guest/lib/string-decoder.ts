/** Implements `node:string_decoder`, which buffers an incomplete character at the end of a chunk until the next. */
import { concat, dataToBytes, decode, isEncoding, toBuffer } from './support/bytes.ts';
import { codedError } from './support/errors.ts';

interface Decoder {
  encoding: string;
  [PENDING]: Uint8Array;
}

const PENDING = Symbol('held');
const EMPTY = new Uint8Array(0);
const ALIASES: Record<string, string | undefined> = { binary: 'latin1', ucs2: 'utf16le' };

const utf8Length = (first: number) =>
  first >= 0xf8 ? 1 : first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 1;

/** Returns how many trailing bytes belong to an incomplete character. */
function countIncompleteBytes(bytes: Uint8Array, encoding: string): number {
  if (encoding.startsWith('base64')) return bytes.length % 3;
  if (encoding === 'utf16le') {
    const odd = bytes.length % 2;
    return odd + (((bytes[bytes.length - odd - 1] ?? 0) & 0xfc) === 0xd8 ? 2 : 0);
  }
  for (let count = 1; encoding === 'utf8' && count <= 3; count++) {
    const byte = bytes.at(-count) ?? 0;
    if ((byte & 0xc0) !== 0x80) return utf8Length(byte) > count ? count : 0;
  }
  return 0;
}

/** A function instead of a class, because iconv-lite inherits with `StringDecoder.call(this)`. */
function StringDecoder(this: Decoder, rawEncoding?: unknown): void {
  const encoding = rawEncoding || 'utf8';
  if (!isEncoding(encoding)) throw codedError(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${encoding}`);
  const name = encoding.toLowerCase().replace('-', '');
  this.encoding = ALIASES[name] ?? name;
  Object.defineProperty(this, PENDING, { value: EMPTY, writable: true });
}

function write(this: Decoder, chunk: unknown): string {
  if (typeof chunk === 'string') return chunk;
  const chunkBytes = dataToBytes('buf', chunk);
  const bytes = this[PENDING].length > 0 ? concat([this[PENDING], chunkBytes]) : chunkBytes;
  const completeLength = bytes.length - countIncompleteBytes(bytes, this.encoding);
  this[PENDING] = bytes.slice(completeLength);
  return decode(bytes.subarray(0, completeLength), this.encoding);
}

function end(this: Decoder, chunk?: unknown): string {
  const text = chunk === undefined ? '' : write.call(this, chunk);
  const pending = this[PENDING];
  this[PENDING] = EMPTY;
  return pending.length > 0 ? text + decode(pending, this.encoding) : text;
}

function lastTotal(this: Decoder): number {
  const pending = this[PENDING];
  if (pending.length === 0) return 0;
  if (this.encoding === 'utf8') return utf8Length(pending[0] ?? 0);
  if (this.encoding === 'utf16le') return pending.length > 1 ? 4 : 2;
  return 3;
}

Object.assign(StringDecoder.prototype, { write, end });
Object.defineProperties(StringDecoder.prototype, {
  lastTotal: { get: lastTotal },
  lastNeed: {
    get(this: Decoder) {
      return lastTotal.call(this) - this[PENDING].length;
    },
  },
  lastChar: {
    get(this: Decoder) {
      return toBuffer(concat([this[PENDING], new Uint8Array(4 - this[PENDING].length)]));
    },
  },
});

export default { StringDecoder };

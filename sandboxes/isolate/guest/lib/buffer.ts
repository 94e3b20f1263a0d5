/**
 * npm's `buffer`, with its conversions to and from text replaced by Node's own. The package's are slow on megabytes,
 * lack base64url, and differ from Node's on malformed input.
 */
import type { InspectOptions } from 'node:util';
import { Buffer as Packaged } from 'buffer/index.js';
import { service } from '../core/api.ts';
import { decode, encode, isArrayBuffer, isEncoding, viewOf } from './support/bytes.ts';
import { checkString, codedError, integer, invalidType } from './support/errors.ts';
import { INSPECT } from './support/interfaces.ts';
import { atob, btoa } from './text.ts';

export const Buffer = Packaged as unknown as BufferConstructor & { prototype: globalThis.Buffer };
const INSPECT_MAX_BYTES = 50;
const kMaxLength = 2 ** 31 - 1;
const kStringMaxLength = 2 ** 29 - 24;
const packagedFrom = Buffer.from as (...args: unknown[]) => globalThis.Buffer;

function from(value: unknown, encodingOrOffset?: unknown, length?: unknown): globalThis.Buffer {
  if (typeof value === 'string') {
    const encoding = typeof encodingOrOffset === 'string' && encodingOrOffset ? encodingOrOffset : 'utf8';
    return Object.setPrototypeOf(encode(value, encoding), Buffer.prototype);
  }
  if (typeof value === 'object' && value !== null) return packagedFrom(value, encodingOrOffset, length);
  throw invalidType(
    'value',
    'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object',
    value,
  );
}

function byteLength(value: unknown, encoding?: unknown): number {
  if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return value.byteLength;
  if (typeof value !== 'string')
    throw invalidType('string', 'of type string or an instance of Buffer or ArrayBuffer', value);
  return service('byteLength', isEncoding(encoding) ? encoding : 'utf8', value).value;
}

function toText(this: Uint8Array, encoding: unknown = 'utf8', start = 0, end = this.length): string {
  return decode(viewOf(this).subarray(Math.max(0, start), Math.max(0, end)), String(encoding));
}

/** How many of `bytes` fit into `room` without cutting a character in two. */
function wholeCharacters(bytes: Uint8Array, room: number, encoding: string): number {
  if (bytes.length <= room) return bytes.length;
  if (/16|2$/.test(encoding)) return room - (room % 2);
  let end = room;
  if (encoding.endsWith('8')) while (((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
  return end;
}

/** The arguments after the text are an offset, a length and an encoding, and the encoding may come early. */
function write(this: Uint8Array, text: unknown, ...rest: unknown[]): number {
  checkString('string', text);
  const encoding = rest.find((argument) => typeof argument === 'string') || 'utf8';
  const [offset = 0, length = this.length] = rest.filter((argument) => typeof argument !== 'string');
  const start = integer('offset', offset, 0, this.length);
  const room = Math.min(integer('length', length, 0, this.length), this.length - start);
  const bytes = encode(text, encoding);
  const count = wholeCharacters(bytes, room, encoding);
  this.set(bytes.subarray(0, count), start);
  return count;
}

function print(this: Uint8Array, _depth?: number, _options?: InspectOptions): string {
  const shown = toText.call(this, 'hex', 0, INSPECT_MAX_BYTES).replace(/..(?!$)/g, '$& ');
  const more = this.length - INSPECT_MAX_BYTES;
  return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? 's' : ''}` : ''}>`;
}

/** The package throws a bare RangeError for an offset or a value that does not fit. */
function withRangeCodes(method: (...args: unknown[]) => unknown) {
  return function (this: Uint8Array, ...args: unknown[]) {
    try {
      return method.apply(this, args);
    } catch (error) {
      throw error instanceof RangeError && !('code' in error)
        ? codedError(RangeError, 'ERR_OUT_OF_RANGE', error.message)
        : error;
    }
  };
}

for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(Buffer.prototype))) {
  if (/^(read|write)[A-Z]/.test(name)) Reflect.set(Buffer.prototype, name, withRangeCodes(value as () => unknown));
}

const { equals, copy } = Buffer.prototype;
const asBuffer = (bytes: unknown) =>
  bytes instanceof Uint8Array ? from(bytes.buffer, bytes.byteOffset, bytes.length) : bytes;

Object.assign(Buffer, { from, byteLength, isEncoding });
Object.assign(Buffer.prototype, {
  toString: toText,
  toLocaleString: toText,
  write,
  inspect: print,
  [INSPECT]: print,
  // Node takes any Uint8Array where the package insists on a Buffer.
  equals(other: unknown) {
    return Reflect.apply(equals, this, [asBuffer(other)]);
  },
  copy(target: unknown, ...range: unknown[]) {
    return Reflect.apply(copy, this, [asBuffer(target), ...range]);
  },
});

export default {
  Buffer,
  atob,
  btoa,
  INSPECT_MAX_BYTES,
  kMaxLength,
  kStringMaxLength,
  constants: { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: kStringMaxLength },
  isAscii: (input: ArrayBufferView | ArrayBuffer) => viewOf(input).every((byte) => byte < 128),
  isUtf8: (input: ArrayBufferView | ArrayBuffer) => from(decode(viewOf(input))).equals(viewOf(input)),
};

/**
 * npm's `buffer`, with its conversions to and from text replaced by Node's own. The package's are slow on megabytes,
 * lack base64url, and differ from Node's on malformed input.
 */
import type { InspectOptions } from 'node:util';
import { Buffer as Packaged } from 'buffer/index.js';
import { service } from '../core/api.ts';
import { decode, encode, isArrayBuffer, isEncoding, viewOf } from './support/bytes.ts';
import { checkString, integer, invalidType } from './support/errors.ts';
import { INSPECT } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';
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
  if (typeof value === 'object' && value !== null)
    return withCodes(packagedFrom)(value, encodingOrOffset, length) as globalThis.Buffer;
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

type Method = (...args: unknown[]) => unknown;

/** The package's errors have no `code`. */
function withCodes(method: Method): Method {
  return function (this: unknown, ...args) {
    try {
      return method.apply(this, args);
    } catch (error) {
      if (!(error instanceof Error) || 'code' in error) throw error;
      // A failed allocation or a full stack is V8's error, and has no code in Node either.
      if (/allocation failed|call stack/.test(error.message)) throw error;
      const typeCode = /encoding/.test(error.message) ? 'ERR_UNKNOWN_ENCODING' : 'ERR_INVALID_ARG_TYPE';
      throw Object.assign(error, { code: error instanceof RangeError ? 'ERR_OUT_OF_RANGE' : typeCode });
    }
  };
}

/** Node takes any Uint8Array where the package insists on a Buffer. */
const withAnyBytes = (method: Method): Method =>
  function (this: unknown, first, ...rest) {
    const given = first instanceof Uint8Array ? packagedFrom(first.buffer, first.byteOffset, first.length) : first;
    return method.call(this, given, ...rest);
  };

function wrap(owner: object, names: RegExp, wrapper: (method: Method) => Method): void {
  for (const name of Object.keys(owner))
    if (names.test(name)) Reflect.set(owner, name, wrapper(Reflect.get(owner, name)));
}

wrap(Buffer.prototype, /^(equals|copy|indexOf|lastIndexOf)$/, withAnyBytes);
wrap(Buffer.prototype, /^((read|write)[A-Z]|equals|copy|compare|fill|indexOf|lastIndexOf)/, withCodes);
wrap(Buffer, /^(alloc|concat|compare)/, withCodes);

Object.assign(Buffer, { from, byteLength, isEncoding });
Object.assign(Buffer.prototype, {
  toString: toText,
  toLocaleString: toText,
  write,
  inspect: print,
  [INSPECT]: print,
});

export default {
  Buffer,
  atob,
  btoa,
  get Blob() {
    return lazy.blob().Blob;
  },
  get File() {
    return lazy.blob().File;
  },
  INSPECT_MAX_BYTES,
  kMaxLength,
  kStringMaxLength,
  constants: { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: kStringMaxLength },
  isAscii: (input: ArrayBufferView | ArrayBuffer) => viewOf(input).every((byte) => byte < 128),
  isUtf8: (input: ArrayBufferView | ArrayBuffer) => from(decode(viewOf(input))).equals(viewOf(input)),
};

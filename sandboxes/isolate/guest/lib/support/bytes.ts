/** Converts between text and bytes without loading the `buffer` library module. */
import { callWorker } from '../../core/api.ts';
import { invalidTypeError } from './errors.ts';
import { lazy } from './lazy.ts';

/** Up to this length, converting ASCII here is faster than a round trip to the worker. */
const MAX_INLINE_LENGTH = 256;
const ENCODINGS = /^(utf-?8|hex|base64(url)?|ascii|latin1|binary|ucs-?2|utf-?16le)$/i;
const ASCII_COMPATIBLE = /^(utf-?8|ascii|latin1|binary)$/;

export const isEncoding = (name: unknown): name is BufferEncoding => typeof name === 'string' && ENCODINGS.test(name);
export const isUtf8 = (encoding: string): boolean => encoding === 'utf8' || encoding === 'utf-8';

/** Returns a new array that spans its whole ArrayBuffer. */
export function encode(text: string, encoding = 'utf8'): Uint8Array<ArrayBuffer> {
  if (text.length <= MAX_INLINE_LENGTH && ASCII_COMPATIBLE.test(encoding) && /^\p{ASCII}*$/u.test(text)) {
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
  }
  const { bytes } = callWorker('encode', encoding, text);
  return bytes.length > 0 ? bytes : new Uint8Array(0);
}

export function decode(bytes: Uint8Array, encoding = 'utf8'): string {
  if (bytes.length <= MAX_INLINE_LENGTH && ASCII_COMPATIBLE.test(encoding) && bytes.every((byte) => byte < 128))
    return Reflect.apply(String.fromCharCode, undefined, bytes);
  return callWorker('decode', encoding, bytes).value;
}

export const decodeWithoutBom = (bytes: Uint8Array): string => decode(bytes).replace(/^\ufeff/, '');

export const isArrayBuffer = (value: unknown): value is ArrayBufferLike =>
  value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;

export const isBinary = (value: unknown) => ArrayBuffer.isView(value) || isArrayBuffer(value);

/** Returns a view of the same memory, not a copy. */
export function asUint8Array(source: ArrayBufferView | ArrayBufferLike): Uint8Array {
  return ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);
}

const BINARY_TYPES = 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView';

export function requireBinary(name: string, value: unknown, expected = BINARY_TYPES): Uint8Array {
  if (isBinary(value)) return asUint8Array(value);
  throw invalidTypeError(name, expected, value);
}

/** Converts the data types that Node accepts for writing or hashing. */
export function dataToBytes(name: string, data: unknown, encoding?: string | null): Uint8Array {
  if (typeof data === 'string') return encode(data, encoding || 'utf8');
  if (ArrayBuffer.isView(data)) return asUint8Array(data);
  throw invalidTypeError(name, 'of type string or an instance of Buffer, TypedArray, or DataView', data);
}

export function concat(chunks: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const result = new Uint8Array(chunks.reduce((total, { length }) => total + length, 0));
  let i = 0;
  for (const chunk of chunks) {
    result.set(chunk, i);
    i += chunk.length;
  }
  return result;
}

export const toBuffer = (bytes: Uint8Array): Buffer =>
  lazy.buffer().Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Follows Node's convention: a string if an encoding is given, and a Buffer otherwise. */
export const toStringOrBuffer = (bytes: Uint8Array, encoding?: string | null): string | Buffer =>
  encoding && encoding !== 'buffer' ? decode(bytes, encoding) : toBuffer(bytes);

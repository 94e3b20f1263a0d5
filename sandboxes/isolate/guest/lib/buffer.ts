/** Implements `node:buffer`. It has no pool, so no Buffer exposes another's bytes, and `allocUnsafe` zero-fills. */
import type { TranscodeEncoding } from 'node:buffer';
import { callWorker } from '../core/api.ts';
import { Bytes, normalizeEncoding, outOfBoundsError, validateUint8Array } from './buffer/checks.ts';
import { numberMethods } from './buffer/numbers.ts';
import { compareBytes, fill, rangeMethods } from './buffer/ranges.ts';
import { inspectSettings, textMethods } from './buffer/text.ts';
import { asUint8Array, encode, isArrayBuffer, isBinary, isEncoding, requireBinary } from './support/bytes.ts';
import { invalidTypeError, outOfRangeError, validateInteger, validateNumber } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

const kMaxLength = Number.MAX_SAFE_INTEGER;
const kStringMaxLength = 2 ** 29 - 24;

function allocUnsafe(size: unknown): Bytes {
  validateNumber('size', size);
  if (!(size >= 0 && size <= kMaxLength)) throw outOfRangeError('size', `>= 0 && <= ${kMaxLength}`, size);
  return new Bytes(size);
}

function alloc(size: unknown, value?: unknown, encoding?: unknown): Bytes {
  const bytes = allocUnsafe(size);
  return value === undefined || value === 0 ? bytes : (fill.call(bytes, value, 0, bytes.length, encoding) as Bytes);
}

function fromArrayBuffer(arrayBuffer: ArrayBufferLike, offset: unknown, length: unknown): Bytes {
  const start = Number(offset) || 0;
  if (start > arrayBuffer.byteLength) throw outOfBoundsError('offset');
  const size = length === undefined ? undefined : Math.max(0, Number(length) || 0);
  if (start + (size ?? 0) > arrayBuffer.byteLength) throw outOfBoundsError('length');
  return new Bytes(arrayBuffer as ArrayBuffer, start, size);
}

function from(value: unknown, encodingOrOffset?: unknown, length?: unknown): Bytes {
  if (typeof value === 'string') {
    const encoding =
      typeof encodingOrOffset === 'string' && encodingOrOffset ? normalizeEncoding(encodingOrOffset) : 'utf8';
    return new Bytes(encode(value, encoding).buffer);
  }
  if (isArrayBuffer(value)) return fromArrayBuffer(value, encodingOrOffset, length);
  if (typeof value === 'object' && value !== null) {
    const object = Object(value);
    const inner = object.valueOf?.();
    if (inner && inner !== value && /^(string|object)$/.test(typeof inner))
      return from(inner, encodingOrOffset, length);
    if (object.length !== undefined || isArrayBuffer(object.buffer)) return new Bytes(object.length > 0 ? object : 0);
    if (object.type === 'Buffer' && Array.isArray(object.data)) return new Bytes(object.data);
    const primitive = object[Symbol.toPrimitive]?.('string');
    if (typeof primitive === 'string') return from(primitive, encodingOrOffset);
  }
  const expected = 'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object';
  throw invalidTypeError('value', expected, value);
}

function copyBytesFrom(view: unknown, offset = 0, length = kMaxLength): Bytes {
  if (!ArrayBuffer.isView(view) || view instanceof DataView)
    throw invalidTypeError('view', 'an instance of TypedArray', view);
  const end = validateInteger('offset', offset) + validateInteger('length', length);
  return from(asUint8Array((view as Uint8Array).subarray(offset, end)));
}

function concat(list: unknown, length?: unknown): Bytes {
  if (!Array.isArray(list)) throw invalidTypeError('list', 'an instance of Array', list);
  if (list.length === 0) return new Bytes(0);
  for (const [index, part] of list.entries()) validateUint8Array(`list[${index}]`, part);
  const total = list.reduce((sum, part) => sum + part.length, 0);
  const result = new Bytes(length === undefined ? total : validateInteger('length', length));
  let pos = 0;
  for (const part of list as Uint8Array[]) {
    const fitting = pos + part.length > result.length ? part.subarray(0, result.length - pos) : part;
    result.set(fitting, pos);
    pos += fitting.length;
  }
  return result;
}

function byteLength(value: unknown, encoding?: unknown): number {
  if (isBinary(value)) return value.byteLength;
  if (typeof value !== 'string')
    throw invalidTypeError('string', 'of type string or an instance of Buffer or ArrayBuffer', value);
  return callWorker('byteLength', isEncoding(encoding) ? encoding : 'utf8', value).value;
}

function compare(first: unknown, second: unknown): number {
  validateUint8Array('buf1', first);
  validateUint8Array('buf2', second);
  return compareBytes(first, second);
}

/** The deprecated `Buffer()` constructor, which works with or without `new`. */
function construct(value: unknown, encodingOrOffset?: unknown, length?: unknown): Bytes {
  return typeof value === 'number' ? alloc(value) : from(value, encodingOrOffset, length);
}

construct.prototype = Object.assign(Bytes.prototype, numberMethods, textMethods, rangeMethods, {
  constructor: construct,
});
Object.defineProperties(construct, { name: { value: 'Buffer' }, [Symbol.species]: { value: Bytes } });
Object.assign(construct, {
  poolSize: 8192,
  from,
  copyBytesFrom,
  of: (...items: number[]) => new Bytes(items),
  alloc,
  allocUnsafe,
  allocUnsafeSlow: allocUnsafe,
  isBuffer: (value: unknown) => value instanceof Bytes,
  compare,
  isEncoding,
  concat,
  byteLength,
});
export const Buffer: BufferConstructor = Object.setPrototypeOf(construct, Uint8Array);

const toBytes = (input: unknown) => requireBinary('input', input, 'an instance of ArrayBuffer, Buffer, or TypedArray');

function transcode(source: unknown, from: TranscodeEncoding, to: TranscodeEncoding): Bytes {
  validateUint8Array('source', source);
  return new Bytes(callWorker('transcode', { from, to }, source).bytes);
}

export default {
  Buffer,
  SlowBuffer: allocUnsafe,
  transcode,
  isAscii: (input: unknown) => toBytes(input).every((byte) => byte < 128),
  isUtf8: (input: unknown) => callWorker('isUtf8', null, toBytes(input)).value,
  kMaxLength,
  kStringMaxLength,
  constants: { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: kStringMaxLength },
  get INSPECT_MAX_BYTES() {
    return inspectSettings.maxBytes;
  },
  set INSPECT_MAX_BYTES(count) {
    inspectSettings.maxBytes = count;
  },
  get atob() {
    return lazy.text().atob;
  },
  get btoa() {
    return lazy.text().btoa;
  },
  get Blob() {
    return lazy.blob().Blob;
  },
  get File() {
    return lazy.blob().File;
  },
};

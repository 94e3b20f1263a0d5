/** Buffer's methods that compare, search, copy and fill. */
import { asUint8Array, encode } from '../support/bytes.ts';
import {
  codedError,
  invalidTypeError,
  invalidValueError,
  outOfRangeError,
  validateInteger,
} from '../support/errors.ts';
import { Bytes, isUtf16, normalizeEncoding, validateUint8Array } from './checks.ts';

const { indexOf, lastIndexOf, fill: fillWithByte } = Uint8Array.prototype;

export function compareBytes(a: Uint8Array, b: Uint8Array): number {
  const shared = Math.min(a.length, b.length);
  let pos = 0;
  while (pos < shared && a[pos] === b[pos]) pos++;
  return Math.sign(pos < shared ? (a[pos] as number) - (b[pos] as number) : a.length - b.length);
}

function search(bytes: Uint8Array, forward: boolean, value: unknown, second?: unknown, third?: unknown): number {
  const [offset, encoding] = typeof second === 'string' ? [undefined, second] : [second, third];
  const index = Math.trunc(Number(offset));
  const defaultStart = forward ? 0 : bytes.length;
  const from = Number.isNaN(index) ? defaultStart : index + (index < 0 ? bytes.length : 0);
  if (typeof value !== 'number' && typeof value !== 'string' && !(value instanceof Uint8Array))
    throw invalidTypeError('value', 'one of type number or string or an instance of Buffer or Uint8Array', value);
  const bytesOrByte = typeof value === 'string' ? encode(value, normalizeEncoding(encoding)) : value;
  const needle = typeof bytesOrByte === 'number' ? [bytesOrByte & 255] : bytesOrByte;
  if (needle.length === 0) return Math.min(Math.max(from, 0), bytes.length);

  const alignment = typeof value !== 'number' && isUtf16(String(encoding)) ? 2 : 1;
  const [find, step] = forward ? [indexOf, 1] : [lastIndexOf, -1];
  for (let pos = forward ? Math.max(from, 0) : from; pos >= 0; pos += step) {
    pos = find.call(bytes, needle[0] as number, pos);
    if (pos < 0) break;
    let matched = 1;
    while (matched < needle.length && bytes[pos + matched] === needle[matched]) matched++;
    if (matched === needle.length && pos % alignment === 0) return pos;
  }
  return -1;
}

/** Returns a view of `bytes` from `start` to `end`. The names are those of the arguments, for error messages. */
const validateRange = (bytes: Uint8Array, startName: string, start: unknown, endName: string, end: unknown) =>
  asUint8Array(bytes).subarray(validateInteger(startName, start), validateInteger(endName, end, 0, bytes.length));

/** The offset and the end are optional, so the encoding can be at any position after the value. */
export function fill<Target extends Uint8Array>(this: Target, value: unknown, ...rest: unknown[]): Target {
  const isText = typeof value === 'string';
  const isEncoding = (argument: unknown) => isText && typeof argument === 'string';
  const [offset = 0, end = this.length] = rest.filter((argument) => !isEncoding(argument));
  const part = validateRange(this, 'offset', offset, 'end', end);
  const pattern = isText ? encode(value, normalizeEncoding(rest.find(isEncoding) || undefined)) : value;
  if (value === '' || !ArrayBuffer.isView(pattern)) {
    fillWithByte.call(part, Number(value));
    return this;
  }
  if (pattern.byteLength === 0 && part.length > 0) throw invalidValueError('value', value);
  part.set(asUint8Array(pattern).subarray(0, part.length));
  for (let filled = pattern.byteLength; filled < part.length; filled *= 2) part.copyWithin(filled, 0, filled);
  return this;
}

function toIndex(name: string, rawIndex: unknown, max = Infinity): number {
  const value = Math.floor(Number(rawIndex)) || 0;
  if (value < 0 || value > max) throw outOfRangeError(name, max < Infinity ? `>= 0 && <= ${max}` : '>= 0', value);
  return value;
}

/** A negative index counts from the end. */
function clampIndex(length: number, rawIndex: number): number {
  const index = Math.trunc(rawIndex) || 0;
  return index < 0 ? Math.max(0, length + index) : Math.min(index, length);
}

function subarray(this: Uint8Array, start = 0, end = this.length): Bytes {
  const first = clampIndex(this.length, start);
  const length = Math.max(0, clampIndex(this.length, end) - first);
  return new Bytes(this.buffer as ArrayBuffer, this.byteOffset + first, length);
}

const createSwap = (size: number) =>
  function (this: Uint8Array) {
    if (this.length % size !== 0)
      throw codedError(RangeError, 'ERR_INVALID_BUFFER_SIZE', `Buffer size must be a multiple of ${size * 8}-bits`);
    for (let start = 0; start < this.length; start += size) {
      for (let low = start, high = start + size - 1; low < high; low++, high--) {
        [this[low], this[high]] = [this[high] as number, this[low] as number];
      }
    }
    return this;
  };

export const rangeMethods = {
  fill,
  subarray,
  slice: subarray,
  swap16: createSwap(2),
  swap32: createSwap(4),
  swap64: createSwap(8),
  equals(other: unknown) {
    validateUint8Array('otherBuffer', other);
    return this.length === other.length && compareBytes(this, other) === 0;
  },
  compare(target: unknown, targetStart = 0, targetEnd?: number, sourceStart = 0, sourceEnd?: number) {
    validateUint8Array('target', target);
    const part = (name: string, bytes: Uint8Array, start: number, end = bytes.length) =>
      validateRange(bytes, `${name}Start`, start, `${name}End`, end);
    return compareBytes(part('source', this, sourceStart, sourceEnd), part('target', target, targetStart, targetEnd));
  },
  copy(target: unknown, targetStart?: number, sourceStart?: number, sourceEnd?: number) {
    if (!ArrayBuffer.isView(target)) throw invalidTypeError('target', 'an instance of Buffer or Uint8Array', target);
    const destination = asUint8Array(target).subarray(toIndex('targetStart', targetStart));
    const start = toIndex('sourceStart', sourceStart, this.length);
    const end = Math.min(toIndex('sourceEnd', sourceEnd ?? this.length), start + destination.length);
    const part = asUint8Array(this).subarray(start, end);
    destination.set(part);
    return part.length;
  },
  indexOf(value: unknown, offset?: unknown, encoding?: unknown) {
    return search(this, true, value, offset, encoding);
  },
  lastIndexOf(value: unknown, offset?: unknown, encoding?: unknown) {
    return search(this, false, value, offset, encoding);
  },
  includes(value: unknown, offset?: unknown, encoding?: unknown) {
    return search(this, true, value, offset, encoding) >= 0;
  },
  toJSON() {
    return { type: 'Buffer', data: [...this] };
  },
} satisfies ThisType<Uint8Array> & Record<string, unknown>;

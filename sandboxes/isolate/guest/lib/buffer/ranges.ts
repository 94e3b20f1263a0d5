/** The methods that compare, search, copy and fill. */
import { encode, viewOf } from '../support/bytes.ts';
import { codedError, integer, invalidType, invalidValue, outOfRange } from '../support/errors.ts';
import { Bytes, checkBytes, encodingOf, isWide } from './checks.ts';

const { indexOf, lastIndexOf, fill: fillWithByte } = Uint8Array.prototype;

export function order(a: Uint8Array, b: Uint8Array): number {
  const shared = Math.min(a.length, b.length);
  let at = 0;
  while (at < shared && a[at] === b[at]) at++;
  return Math.sign(at < shared ? (a[at] as number) - (b[at] as number) : a.length - b.length);
}

function search(bytes: Uint8Array, forward: boolean, value: unknown, second?: unknown, third?: unknown): number {
  const [offset, encoding] = typeof second === 'string' ? [undefined, second] : [second, third];
  const given = Math.trunc(Number(offset));
  const from = Number.isNaN(given) ? (forward ? 0 : bytes.length) : given < 0 ? given + bytes.length : given;
  if (typeof value !== 'number' && typeof value !== 'string' && !(value instanceof Uint8Array)) {
    throw invalidType('value', 'one of type number or string or an instance of Buffer or Uint8Array', value);
  }
  const needle =
    typeof value === 'number' ? [value & 255] : typeof value === 'string' ? encode(value, encodingOf(encoding)) : value;
  if (needle.length === 0) return Math.min(Math.max(from, 0), bytes.length);

  const alignment = typeof value !== 'number' && isWide(String(encoding)) ? 2 : 1;
  const [find, step] = forward ? [indexOf, 1] : [lastIndexOf, -1];
  for (let at = forward ? Math.max(from, 0) : from; at >= 0; at += step) {
    at = find.call(bytes, needle[0] as number, at);
    if (at < 0) break;
    let matched = 1;
    while (matched < needle.length && bytes[at + matched] === needle[matched]) matched++;
    if (matched === needle.length && at % alignment === 0) return at;
  }
  return -1;
}

/** As for `write`, the encoding may come early. */
export function fill<Target extends Uint8Array>(this: Target, value: unknown, ...rest: unknown[]): Target {
  const isText = typeof value === 'string';
  const isEncoding = (argument: unknown) => isText && typeof argument === 'string';
  const [offset = 0, end = this.length] = rest.filter((argument) => !isEncoding(argument));
  const part = viewOf(this).subarray(integer('offset', offset), integer('end', end, 0, this.length));
  const pattern = isText ? encode(value, encodingOf(rest.find(isEncoding) || undefined)) : value;
  if (value === '' || !ArrayBuffer.isView(pattern)) {
    fillWithByte.call(part, Number(value));
    return this;
  }
  if (pattern.byteLength === 0 && part.length > 0) throw invalidValue('value', value);
  part.set(viewOf(pattern).subarray(0, part.length));
  for (let filled = pattern.byteLength; filled < part.length; filled *= 2) part.copyWithin(filled, 0, filled);
  return this;
}

function position(name: string, given: unknown, most = Infinity): number {
  const value = Math.floor(Number(given)) || 0;
  if (value < 0 || value > most) throw outOfRange(name, most < Infinity ? `>= 0 && <= ${most}` : '>= 0', value);
  return value;
}

/** A negative index counts from the end. */
function within(length: number, given: number): number {
  const index = Math.trunc(given) || 0;
  return index < 0 ? Math.max(0, length + index) : Math.min(index, length);
}

function subarray(this: Uint8Array, start = 0, end = this.length): Bytes {
  const first = within(this.length, start);
  return new Bytes(this.buffer as ArrayBuffer, this.byteOffset + first, Math.max(0, within(this.length, end) - first));
}

const swapper = (size: number) =>
  function (this: Uint8Array) {
    if (this.length % size !== 0) {
      throw codedError(RangeError, 'ERR_INVALID_BUFFER_SIZE', `Buffer size must be a multiple of ${size * 8}-bits`);
    }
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
  swap16: swapper(2),
  swap32: swapper(4),
  swap64: swapper(8),
  equals(other: unknown) {
    checkBytes('otherBuffer', other);
    return this.length === other.length && order(this, other) === 0;
  },
  compare(target: unknown, targetStart = 0, targetEnd?: number, sourceStart = 0, sourceEnd?: number) {
    checkBytes('target', target);
    const part = (name: string, bytes: Uint8Array, start: number, end = bytes.length) =>
      viewOf(bytes).subarray(integer(`${name}Start`, start), integer(`${name}End`, end, 0, bytes.length));
    return order(part('source', this, sourceStart, sourceEnd), part('target', target, targetStart, targetEnd));
  },
  copy(target: unknown, targetStart?: number, sourceStart?: number, sourceEnd?: number) {
    if (!ArrayBuffer.isView(target)) throw invalidType('target', 'an instance of Buffer or Uint8Array', target);
    const room = viewOf(target).subarray(position('targetStart', targetStart));
    const start = position('sourceStart', sourceStart, this.length);
    const end = Math.min(position('sourceEnd', sourceEnd ?? this.length), start + room.length);
    const part = viewOf(this).subarray(start, end);
    room.set(part);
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

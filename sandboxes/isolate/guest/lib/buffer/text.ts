/** Buffer's methods that convert to and from text. The worker's real Node does the conversions. */
import type { InspectOptions } from 'node:util';
import { decode, encode } from '../support/bytes.ts';
import { validateInteger, validateString } from '../support/errors.ts';
import { INSPECT } from '../support/interfaces.ts';
import { isUtf16, normalizeEncoding } from './checks.ts';

export const inspectSettings = { maxBytes: 50 };

function toText(this: Uint8Array, encoding?: unknown, start = 0, end = this.length): string {
  const isWhole = start === 0 && end === this.length;
  const part = isWhole ? this : this.subarray(Math.max(0, start), Math.max(0, end));
  return part.length > 0 ? decode(part, normalizeEncoding(encoding)) : '';
}

/** Returns how many of `bytes` fit into `capacity` without splitting a character. */
function countFittingBytes(bytes: Uint8Array, capacity: number, encoding: string): number {
  if (bytes.length <= capacity) return bytes.length;
  if (isUtf16(encoding)) return capacity - (capacity % 2);
  let end = capacity;
  if (encoding.endsWith('8')) while (((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
  return end;
}

/** `rest` is an optional offset, an optional length and an optional encoding. */
function write(this: Uint8Array, text: unknown, ...rest: unknown[]): number {
  validateString('string', text);
  const encoding = normalizeEncoding(rest.find((argument) => typeof argument === 'string') || undefined);
  const [offset = 0, length = this.length] = rest.filter((argument) => typeof argument !== 'string');
  const start = validateInteger('offset', offset, 0, this.length);
  const capacity = Math.min(validateInteger('length', length, 0, this.length), this.length - start);
  const bytes = encode(text, encoding);
  const count = countFittingBytes(bytes, capacity, encoding);
  this.set(bytes.subarray(0, count), start);
  return count;
}

function print(this: Uint8Array, _depth?: number, _options?: InspectOptions): string {
  const shown = toText.call(this, 'hex', 0, inspectSettings.maxBytes).replace(/..(?!$)/g, '$& ');
  const more = this.length - inspectSettings.maxBytes;
  return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? 's' : ''}` : ''}>`;
}

export const textMethods: Record<PropertyKey, unknown> = {
  toString: toText,
  toLocaleString: toText,
  write,
  inspect: print,
  [INSPECT]: print,
};

// Node does not document these methods, but performance-sensitive packages use them.
for (const encoding of ['ascii', 'base64', 'base64url', 'latin1', 'hex', 'ucs2', 'utf8']) {
  textMethods[`${encoding}Slice`] = function (this: Uint8Array, start?: number, end?: number) {
    return toText.call(this, encoding, start, end);
  };
  textMethods[`${encoding}Write`] = function (this: Uint8Array, text: unknown, offset?: number, length?: number) {
    return write.call(this, text, offset, length, encoding);
  };
}

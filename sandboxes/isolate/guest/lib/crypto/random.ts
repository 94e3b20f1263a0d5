/** Implements the random functions of `node:crypto`. All bytes come from the worker's secure random generator. */
import { callWorker, nextTick } from '../../core/api.ts';
import { asUint8Array, decode, toBuffer } from '../support/bytes.ts';
import { domError, outOfRangeError, validateFunction, validateInteger } from '../support/errors.ts';

/** The most that the worker returns in one request. It is also the standard's limit for `getRandomValues`. */
const MAX_BYTES_PER_REQUEST = 65_536;
const INT_RANGE = 2 ** 48;

function fillRandom(bytes: Uint8Array): Uint8Array {
  for (let pos = 0; pos < bytes.length; pos += MAX_BYTES_PER_REQUEST)
    bytes.set(callWorker('random', Math.min(MAX_BYTES_PER_REQUEST, bytes.length - pos)).bytes, pos);
  return bytes;
}

/** Returns `value`, or passes it to `callback` on the next tick if there is one. */
function returnOrPassTo<Value>(value: Value, callback: unknown): Value | undefined {
  if (callback === undefined) return value;
  validateFunction('callback', callback);
  nextTick(() => callback(null, value));
  return undefined;
}

export const randomBytes = (size: unknown, callback?: unknown) =>
  returnOrPassTo(toBuffer(fillRandom(new Uint8Array(validateInteger('size', size, 0, 2 ** 31 - 1)))), callback);

export function randomFillSync<Target extends ArrayBufferView | ArrayBuffer>(
  target: Target,
  offset = 0,
  size?: number,
) {
  const bytes = asUint8Array(target);
  const unit = Number(Reflect.get(target, 'BYTES_PER_ELEMENT') ?? 1);
  const start = validateInteger('offset', offset * unit, 0, bytes.length);
  const available = bytes.length - start;
  const length = validateInteger('size', size === undefined ? available : size * unit, 0, available);
  fillRandom(bytes.subarray(start, start + length));
  return target;
}

export function randomFill(target: ArrayBufferView | ArrayBuffer, ...rest: unknown[]): void {
  const callback = rest.pop();
  validateFunction('callback', callback);
  returnOrPassTo(randomFillSync(target, ...(rest as number[])), callback);
}

export function getRandomValues<Target extends ArrayBufferView>(array: Target): Target {
  if (!ArrayBuffer.isView(array) || !/^(Big)?(Int|Uint)/.test(String(Reflect.get(array, Symbol.toStringTag))))
    throw domError('TypeMismatchError', 'The data argument must be an integer-type TypedArray');
  if (array.byteLength > MAX_BYTES_PER_REQUEST)
    throw domError('QuotaExceededError', 'The requested length exceeds 65,536 bytes');
  return randomFillSync(array);
}

function formatUuid(version: number, bytes: Uint8Array): string {
  bytes[6] = ((bytes[6] ?? 0) & 0x0f) | (version << 4);
  bytes[8] = ((bytes[8] ?? 0) & 0x3f) | 0x80;
  return decode(bytes, 'hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export const randomUUID = (): string => formatUuid(4, fillRandom(new Uint8Array(16)));

export function randomUUIDv7(): string {
  const bytes = new Uint8Array(16);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(Date.now()) << 16n);
  fillRandom(bytes.subarray(6));
  return formatUuid(7, bytes);
}

/** Takes `max` or `min, max`, followed by an optional callback. */
export function randomInt(...args: unknown[]): number | undefined {
  const [low, high, callback] = args[1] === undefined || typeof args[1] === 'function' ? [0, ...args] : args;
  const min = validateInteger('min', low, Number.MIN_SAFE_INTEGER);
  const range = validateInteger('max', high, Number.MIN_SAFE_INTEGER) - min;
  if (range <= 0) throw outOfRangeError('max', `greater than the value of "min" (${min})`, high);
  if (range >= INT_RANGE) throw outOfRangeError('max - min', `<= ${INT_RANGE - 1}`, range);
  for (;;) {
    const drawn = fillRandom(new Uint8Array(6)).reduce((value, byte) => value * 256 + byte, 0);
    // Rejection sampling: accepting values from the last, partial multiple of the range would bias the result.
    if (drawn < INT_RANGE - (INT_RANGE % range)) return returnOrPassTo(min + (drawn % range), callback);
  }
}

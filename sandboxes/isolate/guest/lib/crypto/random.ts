/** Random values, all from the worker's cryptographic generator. */
import { nextTick, service } from '../../core/api.ts';
import { decode, toBuffer, viewOf } from '../support/bytes.ts';
import { checkFunction, domError, integer, outOfRange } from '../support/errors.ts';

/** The most that the worker gives at once, and that `getRandomValues` may fill. */
const BATCH = 65_536;
const INT_RANGE = 2 ** 48;

function fill(bytes: Uint8Array): Uint8Array {
  for (let at = 0; at < bytes.length; at += BATCH)
    bytes.set(service('random', Math.min(BATCH, bytes.length - at)).bytes, at);
  return bytes;
}

/** Returns a value, unless there is a callback to give it to. */
function deliver<Value>(value: Value, callback: unknown): Value | undefined {
  if (callback === undefined) return value;
  checkFunction('callback', callback);
  nextTick(() => callback(null, value));
  return undefined;
}

export const randomBytes = (size: unknown, callback?: unknown) =>
  deliver(toBuffer(fill(new Uint8Array(integer('size', size, 0, 2 ** 31 - 1)))), callback);

export function randomFillSync<Target extends ArrayBufferView | ArrayBuffer>(
  target: Target,
  offset = 0,
  size?: number,
): Target {
  const bytes = viewOf(target);
  const unit = Number(Reflect.get(target, 'BYTES_PER_ELEMENT') ?? 1);
  const start = integer('offset', offset * unit, 0, bytes.length);
  const length = integer('size', size === undefined ? bytes.length - start : size * unit, 0, bytes.length - start);
  fill(bytes.subarray(start, start + length));
  return target;
}

export function randomFill(target: ArrayBufferView | ArrayBuffer, ...rest: unknown[]): void {
  const callback = rest.pop();
  checkFunction('callback', callback);
  deliver(randomFillSync(target, ...(rest as number[])), callback);
}

export function getRandomValues<Target extends ArrayBufferView>(array: Target): Target {
  if (!ArrayBuffer.isView(array) || !/^(Big)?(Int|Uint)/.test(String(Reflect.get(array, Symbol.toStringTag)))) {
    throw domError('TypeMismatchError', 'The data argument must be an integer-type TypedArray');
  }
  if (array.byteLength > BATCH) throw domError('QuotaExceededError', 'The requested length exceeds 65,536 bytes');
  return randomFillSync(array);
}

function uuid(version: number, bytes: Uint8Array): string {
  bytes[6] = ((bytes[6] ?? 0) & 0x0f) | (version << 4);
  bytes[8] = ((bytes[8] ?? 0) & 0x3f) | 0x80;
  return decode(bytes, 'hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

export const randomUUID = (): string => uuid(4, fill(new Uint8Array(16)));

export function randomUUIDv7(): string {
  const bytes = new Uint8Array(16);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(Date.now()) << 16n);
  fill(bytes.subarray(6));
  return uuid(7, bytes);
}

/** Takes `max` or `min, max`, and then perhaps a callback. */
export function randomInt(...args: unknown[]): number | undefined {
  const [low, high, callback] = args[1] === undefined || typeof args[1] === 'function' ? [0, ...args] : args;
  const min = integer('min', low, Number.MIN_SAFE_INTEGER);
  const range = integer('max', high, Number.MIN_SAFE_INTEGER) - min;
  if (range <= 0) throw outOfRange('max', `greater than the value of "min" (${min})`, high);
  if (range >= INT_RANGE) throw outOfRange('max - min', `<= ${INT_RANGE - 1}`, range);
  for (;;) {
    const drawn = fill(new Uint8Array(6)).reduce((value, byte) => value * 256 + byte, 0);
    // A draw from the last, partial run of the range would favour the low values.
    if (drawn < INT_RANGE - (INT_RANGE % range)) return deliver(min + (drawn % range), callback);
  }
}

/** The methods that read and write numbers. Parsers call them once a byte, so the usual path allocates nothing. */
import { integer, invalidType, outOfRange } from '../support/errors.ts';
import { outOfBounds } from './checks.ts';

type Method = (this: Uint8Array, ...args: never[]) => unknown;

export const numberMethods: Record<string, Method> = {};
const scratch = new DataView(new ArrayBuffer(8));

function checkOffset(bytes: Uint8Array, offset: unknown, size: number): void {
  if (typeof offset !== 'number') throw invalidType('offset', 'of type number', offset);
  if (bytes[offset] !== undefined && bytes[offset + size - 1] !== undefined) return;
  if (Math.floor(offset) !== offset) throw outOfRange('offset', 'an integer', offset);
  throw bytes.length < size ? outOfBounds() : outOfRange('offset', `>= 0 and <= ${bytes.length - size}`, offset);
}

function readInteger(bytes: Uint8Array, offset: number, size: number, signed: boolean, little: boolean): number {
  checkOffset(bytes, offset, size);
  let value = 0;
  for (let at = 0; at < size; at++) {
    const byte = bytes[offset + (little ? size - 1 - at : at)] as number;
    value = value * 256 + (signed && at === 0 ? (byte << 24) >> 24 : byte);
  }
  return value;
}

function writeInteger(
  bytes: Uint8Array,
  given: number,
  offset: number,
  size: number,
  signed: boolean,
  little: boolean,
) {
  const [value, range] = [+given, 2 ** (size * 8)];
  const least = signed ? -range / 2 : 0;
  if (value < least || value > least + range - 1)
    throw outOfRange('value', `>= ${least} and <= ${least + range - 1}`, value);
  checkOffset(bytes, offset, size);
  for (let at = 0, rest = Math.trunc(value); at < size; at++, rest = Math.floor(rest / 256)) {
    bytes[offset + (little ? at : size - 1 - at)] = rest;
  }
  return offset + size;
}

function define(name: string, read: Method, write: Method): void {
  for (const spelling of [name, name.replace('UInt', 'Uint')]) {
    numberMethods[`read${spelling}`] = read;
    numberMethods[`write${spelling}`] = write;
  }
}

/** A kind of number whose bits a DataView lays out. */
function defineByView<Value>(name: string, size: number, get: () => Value, set: (value: Value) => void): void {
  define(
    name,
    function (offset = 0) {
      checkOffset(this, offset, size);
      for (let at = 0; at < size; at++) scratch.setUint8(at, this[offset + at] as number);
      return get();
    },
    function (value: Value, offset = 0) {
      set(value);
      checkOffset(this, offset, size);
      for (let at = 0; at < size; at++) this[offset + at] = scratch.getUint8(at);
      return offset + size;
    },
  );
}

function defineIntegers(kind: string, order: string): void {
  const [signed, little] = [kind === 'Int', order === 'LE'];
  for (const size of [1, 2, 4]) {
    define(
      `${kind}${size * 8}${size > 1 ? order : ''}`,
      function (offset = 0) {
        return readInteger(this, offset, size, signed, little);
      },
      function (value: number, offset = 0) {
        return writeInteger(this, value, offset, size, signed, little);
      },
    );
  }
  define(
    `${kind}${order}`,
    function (offset: number, size: number) {
      return readInteger(this, offset, integer('byteLength', size, 1, 6), signed, little);
    },
    function (value: number, offset: number, size: number) {
      return writeInteger(this, value, offset, integer('byteLength', size, 1, 6), signed, little);
    },
  );
  const least = signed ? -(2n ** 63n) : 0n;
  const fit = signed ? BigInt.asIntN : BigInt.asUintN;
  defineByView(
    `Big${kind}64${order}`,
    8,
    () => fit(64, scratch.getBigUint64(0, little)),
    (value) => {
      if (value < least || value >= least + 2n ** 64n) throw outOfRange('value', 'within 64 bits', value);
      scratch.setBigUint64(0, value, little);
    },
  );
}

for (const order of ['LE', 'BE']) {
  const little = order === 'LE';
  defineIntegers('UInt', order);
  defineIntegers('Int', order);
  defineByView(
    `Float${order}`,
    4,
    () => scratch.getFloat32(0, little),
    (value) => scratch.setFloat32(0, value, little),
  );
  defineByView(
    `Double${order}`,
    8,
    () => scratch.getFloat64(0, little),
    (value) => scratch.setFloat64(0, value, little),
  );
}

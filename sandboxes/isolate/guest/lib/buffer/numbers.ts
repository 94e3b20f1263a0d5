/** Buffer's methods that read and write numbers. Parsers call them for every byte, so they do not allocate. */
import { outOfRangeError, validateInteger, validateNumber } from '../support/errors.ts';
import { outOfBoundsError } from './checks.ts';

type Method = (this: Uint8Array, ...args: never[]) => unknown;

export const numberMethods: Record<string, Method> = {};
const scratch = new DataView(new ArrayBuffer(8));

function validateOffset(bytes: Uint8Array, offset: unknown, size: number): void {
  validateNumber('offset', offset);
  if (bytes[offset] !== undefined && bytes[offset + size - 1] !== undefined) return;
  if (Math.floor(offset) !== offset) throw outOfRangeError('offset', 'an integer', offset);
  if (bytes.length < size) throw outOfBoundsError();
  throw outOfRangeError('offset', `>= 0 and <= ${bytes.length - size}`, offset);
}

function defineMethods(name: string, read: Method, write: Method): void {
  for (const alias of [name, name.replace('UInt', 'Uint')]) {
    numberMethods[`read${alias}`] = read;
    numberMethods[`write${alias}`] = write;
  }
}

/** Defines the methods for a number type that a DataView can encode. */
function defineWithDataView<Value>(name: string, size: number, get: () => Value, set: (value: Value) => void): void {
  defineMethods(
    name,
    function (offset = 0) {
      validateOffset(this, offset, size);
      for (let i = 0; i < size; i++) scratch.setUint8(i, this[offset + i] as number);
      return get();
    },
    function (value: Value, offset = 0) {
      set(value);
      validateOffset(this, offset, size);
      for (let i = 0; i < size; i++) this[offset + i] = scratch.getUint8(i);
      return offset + size;
    },
  );
}

function defineIntegers(kind: string, order: string): void {
  const [isSigned, isLittleEndian] = [kind === 'Int', order === 'LE'];

  function read(bytes: Uint8Array, offset: number, size: number): number {
    validateOffset(bytes, offset, size);
    let value = 0;
    for (let i = 0; i < size; i++) {
      const byte = bytes[offset + (isLittleEndian ? size - 1 - i : i)] as number;
      value = value * 256 + (isSigned && i === 0 ? (byte << 24) >> 24 : byte);
    }
    return value;
  }

  function write(bytes: Uint8Array, rawValue: number, offset: number, size: number): number {
    const [value, range] = [+rawValue, 2 ** (size * 8)];
    const min = isSigned ? -range / 2 : 0;
    const max = min + range - 1;
    if (value < min || value > max) throw outOfRangeError('value', `>= ${min} and <= ${max}`, value);
    validateOffset(bytes, offset, size);
    for (let i = 0, rest = Math.trunc(value); i < size; i++, rest = Math.floor(rest / 256))
      bytes[offset + (isLittleEndian ? i : size - 1 - i)] = rest;
    return offset + size;
  }

  for (const size of [1, 2, 4]) {
    defineMethods(
      `${kind}${size * 8}${size > 1 ? order : ''}`,
      function (offset = 0) {
        return read(this, offset, size);
      },
      function (value: number, offset = 0) {
        return write(this, value, offset, size);
      },
    );
  }
  defineMethods(
    `${kind}${order}`,
    function (offset: number, size: number) {
      return read(this, offset, validateInteger('byteLength', size, 1, 6));
    },
    function (value: number, offset: number, size: number) {
      return write(this, value, offset, validateInteger('byteLength', size, 1, 6));
    },
  );
  const min = isSigned ? -(2n ** 63n) : 0n;
  const fit = isSigned ? BigInt.asIntN : BigInt.asUintN;
  defineWithDataView(
    `Big${kind}64${order}`,
    8,
    () => fit(64, scratch.getBigUint64(0, isLittleEndian)),
    (value) => {
      if (value < min || value >= min + 2n ** 64n) throw outOfRangeError('value', 'within 64 bits', value);
      scratch.setBigUint64(0, value, isLittleEndian);
    },
  );
}

for (const order of ['LE', 'BE']) {
  const isLittleEndian = order === 'LE';
  defineIntegers('UInt', order);
  defineIntegers('Int', order);
  defineWithDataView(
    `Float${order}`,
    4,
    () => scratch.getFloat32(0, isLittleEndian),
    (value) => scratch.setFloat32(0, value, isLittleEndian),
  );
  defineWithDataView(
    `Double${order}`,
    8,
    () => scratch.getFloat64(0, isLittleEndian),
    (value) => scratch.setFloat64(0, value, isLittleEndian),
  );
}

/** Implements `util.types`. Where possible, it calls a built-in method that throws for any other type of object. */
import { withStubs } from '../core/api.ts';
import { getTag } from './support/objects.ts';

const createTagCheck = (pattern: RegExp) => (value: unknown) => pattern.test(getTag(value));

function createBrandCheck<Kind>(prototype: object, member: string) {
  const { get, value: method } = Object.getOwnPropertyDescriptor(prototype, member) ?? {};
  return (value: unknown): value is Kind => {
    if (typeof value !== 'object' || value === null) return false;
    // Throwing is slow, so first rule out plain objects and arrays, which are the most common inputs.
    if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return false;
    try {
      (get ?? method).call(value);
      return true;
    } catch {
      return false;
    }
  };
}

const boxedChecks = {
  isNumberObject: createBrandCheck(Number.prototype, 'valueOf'),
  isStringObject: createBrandCheck(String.prototype, 'valueOf'),
  isBooleanObject: createBrandCheck(Boolean.prototype, 'valueOf'),
  isBigIntObject: createBrandCheck(BigInt.prototype, 'valueOf'),
  isSymbolObject: createBrandCheck(Symbol.prototype, 'valueOf'),
};
const isArrayBuffer = createBrandCheck<ArrayBuffer>(ArrayBuffer.prototype, 'byteLength');
const isSharedArrayBuffer = createBrandCheck<SharedArrayBuffer>(SharedArrayBuffer.prototype, 'byteLength');
const isDataView = createBrandCheck<DataView>(DataView.prototype, 'buffer');

const ELEMENT_TYPES =
  'Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float16 Float32 Float64 BigInt64 BigUint64'.split(' ');
const createTypedArrayCheck = (element: string) => (value: unknown) =>
  ArrayBuffer.isView(value) && getTag(value) === `${element}Array`;

export const types = {
  ...boxedChecks,
  ...Object.fromEntries(ELEMENT_TYPES.map((element) => [`is${element}Array`, createTypedArrayCheck(element)])),
  isBoxedPrimitive: (value: unknown) => Object.values(boxedChecks).some((test) => test(value)),
  isArrayBuffer,
  isSharedArrayBuffer,
  isAnyArrayBuffer: (value: unknown) => isArrayBuffer(value) || isSharedArrayBuffer(value),
  isArrayBufferView: ArrayBuffer.isView,
  isDataView,
  isTypedArray: (value: unknown) => ArrayBuffer.isView(value) && !isDataView(value),
  isDate: createBrandCheck<Date>(Date.prototype, 'getTime'),
  isRegExp: createBrandCheck<RegExp>(RegExp.prototype, 'source'),
  isMap: createBrandCheck<Map<unknown, unknown>>(Map.prototype, 'size'),
  isSet: createBrandCheck<Set<unknown>>(Set.prototype, 'size'),
  isWeakMap: createBrandCheck(WeakMap.prototype, 'has'),
  isWeakSet: createBrandCheck(WeakSet.prototype, 'has'),
  isNativeError: (value: unknown) => Error.isError(value),
  isPromise: (value: unknown) => value instanceof Promise,
  isAsyncFunction: createTagCheck(/^Async(Generator)?Function$/),
  isGeneratorFunction: createTagCheck(/^(Async)?GeneratorFunction$/),
  isGeneratorObject: createTagCheck(/^(Async)?Generator$/),
  isArgumentsObject: createTagCheck(/^Arguments$/),
  isMapIterator: createTagCheck(/^Map Iterator$/),
  isSetIterator: createTagCheck(/^Set Iterator$/),
  isModuleNamespaceObject: createTagCheck(/^Module$/),
  isKeyObject: createTagCheck(/^KeyObject$/),
  isCryptoKey: createTagCheck(/^CryptoKey$/),
  /** Only native code can create an external value. */
  isExternal: () => false,
};

// Wrapped here so that `util.types`, like the module, throws a clear error for an unsupported function.
export default withStubs('util/types', types);

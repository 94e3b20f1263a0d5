/** `util.types`. Where the language has a method that works on one kind of object only, that method is the test. */
import { withStandIns } from '../core/api.ts';

const tagOf = (value: unknown) => Object.prototype.toString.call(value).slice('[object '.length, -1);
const tagged = (pattern: RegExp) => (value: unknown) => pattern.test(tagOf(value));

function branded<Kind>(prototype: object, member: string) {
  const { get, value: method } = Object.getOwnPropertyDescriptor(prototype, member) ?? {};
  return (value: unknown): value is Kind => {
    if (typeof value !== 'object' || value === null) return false;
    // Throwing is slow, and plain objects and arrays are most of what is asked about.
    if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return false;
    try {
      (get ?? method).call(value);
      return true;
    } catch {
      return false;
    }
  };
}

const boxes = {
  isNumberObject: branded(Number.prototype, 'valueOf'),
  isStringObject: branded(String.prototype, 'valueOf'),
  isBooleanObject: branded(Boolean.prototype, 'valueOf'),
  isBigIntObject: branded(BigInt.prototype, 'valueOf'),
  isSymbolObject: branded(Symbol.prototype, 'valueOf'),
};
const isArrayBuffer = branded<ArrayBuffer>(ArrayBuffer.prototype, 'byteLength');
const isSharedArrayBuffer = branded<SharedArrayBuffer>(SharedArrayBuffer.prototype, 'byteLength');
const isDataView = branded<DataView>(DataView.prototype, 'buffer');

const ELEMENTS = 'Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float16 Float32 Float64 BigInt64 BigUint64'.split(
  ' ',
);
const arrayOf = (element: string) => (value: unknown) =>
  ArrayBuffer.isView(value) && tagOf(value) === `${element}Array`;

export const types = {
  ...boxes,
  ...Object.fromEntries(ELEMENTS.map((element) => [`is${element}Array`, arrayOf(element)])),
  isBoxedPrimitive: (value: unknown) => Object.values(boxes).some((test) => test(value)),
  isArrayBuffer,
  isSharedArrayBuffer,
  isAnyArrayBuffer: (value: unknown) => isArrayBuffer(value) || isSharedArrayBuffer(value),
  isArrayBufferView: ArrayBuffer.isView,
  isDataView,
  isTypedArray: (value: unknown) => ArrayBuffer.isView(value) && !isDataView(value),
  isDate: branded<Date>(Date.prototype, 'getTime'),
  isRegExp: branded<RegExp>(RegExp.prototype, 'source'),
  isMap: branded<Map<unknown, unknown>>(Map.prototype, 'size'),
  isSet: branded<Set<unknown>>(Set.prototype, 'size'),
  isWeakMap: branded(WeakMap.prototype, 'has'),
  isWeakSet: branded(WeakSet.prototype, 'has'),
  isNativeError: (value: unknown) => Error.isError(value),
  isPromise: (value: unknown) => value instanceof Promise,
  isAsyncFunction: tagged(/^Async(Generator)?Function$/),
  isGeneratorFunction: tagged(/^(Async)?GeneratorFunction$/),
  isGeneratorObject: tagged(/^(Async)?Generator$/),
  isArgumentsObject: tagged(/^Arguments$/),
  isMapIterator: tagged(/^Map Iterator$/),
  isSetIterator: tagged(/^Set Iterator$/),
  isModuleNamespaceObject: tagged(/^Module$/),
  isKeyObject: tagged(/^KeyObject$/),
  isCryptoKey: tagged(/^CryptoKey$/),
  /** Only native code can make one. */
  isExternal: () => false,
};

// `util.types` is this object too, and should fail by name as the module does.
export default withStandIns('util/types', types);

/** Type tests and property definitions that several library modules share. */
export const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** Returns the `X` of `[object X]`. */
export const getTag = (value: unknown): string => Object.prototype.toString.call(value).slice('[object '.length, -1);

/** Defines a writable, configurable property without invoking a setter. */
export const defineValue = (target: object, key: PropertyKey, value: unknown, enumerable = false) =>
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });

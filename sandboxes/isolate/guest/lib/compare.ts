/** Implements deep equality, by the rules of `assert.deepStrictEqual` and of the loose `assert.deepEqual`. */
import type { KeyObject } from 'node:crypto';
import { asUint8Array, isArrayBuffer } from './support/bytes.ts';
import { getTag, isObject } from './support/objects.ts';

type Equal = (a: unknown, b: unknown) => boolean;

const isEnumerable = (owner: object, key: PropertyKey) => Object.prototype.propertyIsEnumerable.call(owner, key);

/** Whether two lists contain equal items, in any order. */
function haveSameItems(left: unknown[], right: unknown[], equal: Equal): boolean {
  const unmatched = new Set(right);
  const removeMatch = (item: unknown) =>
    unmatched.delete(item) || unmatched.values().some((other) => equal(item, other) && unmatched.delete(other));
  return left.length === right.length && left.every(removeMatch);
}

/** Compares state that is not in enumerable properties, such as a Map's entries. `a` and `b` have the same tag. */
function haveSameInternalState(a: object, b: object, equal: Equal): boolean {
  const sameIn = (...keys: string[]) => keys.every((key) => equal(Reflect.get(a, key), Reflect.get(b, key)));
  if (Array.isArray(a) || ArrayBuffer.isView(a)) {
    return a instanceof DataView ? equal(asUint8Array(a), asUint8Array(b as DataView)) : sameIn('length');
  }
  if (isArrayBuffer(a)) return equal(asUint8Array(a), asUint8Array(b as ArrayBuffer));
  if (a instanceof Map || a instanceof Set) return haveSameItems([...a], [...(b as Set<unknown>)], equal);
  if (a instanceof Error) return sameIn('name', 'message', 'cause', 'errors');
  if (a instanceof RegExp) return sameIn('source', 'flags', 'lastIndex');
  if ([Date, Number, String, Boolean, BigInt, Symbol].some((Box) => a instanceof Box))
    return Object.is(a.valueOf(), b.valueOf());
  if (getTag(a) === 'URL') return sameIn('href');
  // The key material is private, so only the key itself can compare it.
  if (getTag(a) === 'KeyObject') return (a as KeyObject).equals(b as KeyObject);
  return !(a instanceof WeakMap || a instanceof WeakSet || a instanceof Promise);
}

export function isDeepEqual(first: unknown, second: unknown, strict: boolean, skipPrototype = !strict): boolean {
  /** The pairs that are currently being compared. Reaching one again means a cycle, which counts as equal. */
  const inProgress = new Map<object, Set<object>>();
  const keysOf = (owner: object) =>
    strict ? Reflect.ownKeys(owner).filter((key) => isEnumerable(owner, key)) : Object.keys(owner);

  const equal: Equal = (a, b) => {
    if (Object.is(a, b)) return true;
    // biome-ignore lint/suspicious/noDoubleEquals: loose equality is what the loose mode means.
    if (!isObject(a) || !isObject(b)) return !strict && !isObject(a) && !isObject(b) && a == b;
    if (getTag(a) !== getTag(b) || (!skipPrototype && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)))
      return false;
    const partners = inProgress.get(a) ?? new Set();
    if (partners.has(b)) return true;
    inProgress.set(a, partners.add(b));
    const keys = keysOf(a);
    const same =
      keys.length === keysOf(b).length &&
      haveSameInternalState(a, b, equal) &&
      keys.every((key) => isEnumerable(b, key) && equal(Reflect.get(a, key), Reflect.get(b, key)));
    partners.delete(b);
    return same;
  };
  return equal(first, second);
}

/** Whether each wanted item matches a different item of `items`. With `inOrder`, the matches must be in order. */
function hasItems(items: unknown[], wanted: unknown[], includes: Equal, inOrder: boolean): boolean {
  const remaining = [...items];
  return wanted.every((part) => {
    const index = remaining.findIndex((item) => includes(item, part));
    if (inOrder) remaining.splice(0, index + 1);
    else remaining.splice(index, 1);
    return index >= 0;
  });
}

/** Whether `whole` contains everything in `part`, by the rules of `assert.partialDeepStrictEqual`. */
export function includesDeep(whole: unknown, part: unknown): boolean {
  const inProgress = new Set<object>();
  const includes: Equal = (a, b) => {
    if (Object.is(a, b)) return true;
    if (!isObject(a) || !isObject(b) || getTag(a) !== getTag(b)) return false;
    if (inProgress.has(b)) return true;
    inProgress.add(b);
    const isList = Array.isArray(b) || (ArrayBuffer.isView(b) && !(b instanceof DataView));
    const itemsOf = (value: object) => [...(value as Iterable<unknown>)];
    const isIncluded =
      (isList || b instanceof Map || b instanceof Set
        ? hasItems(itemsOf(a), itemsOf(b), includes, isList)
        : haveSameInternalState(a, b, (x, y) => (b instanceof Error && !y) || includes(x, y))) &&
      Reflect.ownKeys(b)
        .filter((key) => isEnumerable(b, key) && !(isList && /^\d+$/.test(String(key))))
        .every((key) => key in a && includes(Reflect.get(a, key), Reflect.get(b, key)));
    inProgress.delete(b);
    return isIncluded;
  };
  return includes(whole, part);
}

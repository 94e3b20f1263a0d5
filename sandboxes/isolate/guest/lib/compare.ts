/** Deep equality, by the rules of `assert.deepStrictEqual` and of the loose `assert.deepEqual`. */
import type { KeyObject } from 'node:crypto';
import { isArrayBuffer, viewOf } from './support/bytes.ts';

type Equal = (a: unknown, b: unknown) => boolean;

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
const tagOf = (value: object) => Object.prototype.toString.call(value);
const isEnumerable = (owner: object, key: PropertyKey) => Object.prototype.propertyIsEnumerable.call(owner, key);

/** Whether the two hold equal items, in any order. */
function sameItems(left: unknown[], right: unknown[], equal: Equal): boolean {
  const unmatched = new Set(right);
  return (
    left.length === right.length &&
    left.every(
      (item) =>
        unmatched.delete(item) || unmatched.values().some((other) => equal(item, other) && unmatched.delete(other)),
    )
  );
}

/** Compares what is not in enumerable properties. `b` has the tag of `a`. */
function sameState(a: object, b: object, equal: Equal): boolean {
  const sameIn = (...keys: string[]) => keys.every((key) => equal(Reflect.get(a, key), Reflect.get(b, key)));
  if (Array.isArray(a) || ArrayBuffer.isView(a)) {
    return a instanceof DataView ? equal(viewOf(a), viewOf(b as DataView)) : sameIn('length');
  }
  if (isArrayBuffer(a)) return equal(viewOf(a), viewOf(b as ArrayBuffer));
  if (a instanceof Map || a instanceof Set) return sameItems([...a], [...(b as Set<unknown>)], equal);
  if (a instanceof Error) return sameIn('name', 'message', 'cause', 'errors');
  if (a instanceof RegExp) return sameIn('source', 'flags', 'lastIndex');
  if ([Date, Number, String, Boolean, BigInt, Symbol].some((Box) => a instanceof Box))
    return Object.is(a.valueOf(), b.valueOf());
  if (tagOf(a) === '[object URL]') return sameIn('href');
  // A key's material is private to it.
  if (tagOf(a) === '[object KeyObject]') return (a as KeyObject).equals(b as KeyObject);
  return !(a instanceof WeakMap || a instanceof WeakSet || a instanceof Promise);
}

export function isDeepEqual(first: unknown, second: unknown, strict: boolean, skipPrototype = !strict): boolean {
  /** The pairs that are being compared further up. Meeting one again is a cycle, and proves no difference. */
  const open = new Map<object, Set<object>>();
  const keysOf = (owner: object) =>
    strict ? Reflect.ownKeys(owner).filter((key) => isEnumerable(owner, key)) : Object.keys(owner);

  const equal: Equal = (a, b) => {
    if (Object.is(a, b)) return true;
    // biome-ignore lint/suspicious/noDoubleEquals: loose equality is what the loose mode means.
    if (!isObject(a) || !isObject(b)) return !strict && !isObject(a) && !isObject(b) && a == b;
    if (tagOf(a) !== tagOf(b) || (!skipPrototype && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)))
      return false;
    const partners = open.get(a) ?? new Set();
    if (partners.has(b)) return true;
    open.set(a, partners.add(b));
    const keys = keysOf(a);
    const same =
      keys.length === keysOf(b).length &&
      sameState(a, b, equal) &&
      keys.every((key) => isEnumerable(b, key) && equal(Reflect.get(a, key), Reflect.get(b, key)));
    partners.delete(b);
    return same;
  };
  return equal(first, second);
}

/** Whether each wanted item has a match of its own, which in a list must also come after the one before. */
function hasItems(items: unknown[], wanted: unknown[], includes: Equal, inOrder: boolean): boolean {
  const left = [...items];
  return wanted.every((part) => {
    const at = left.findIndex((item) => includes(item, part));
    if (inOrder) left.splice(0, at + 1);
    else left.splice(at, 1);
    return at >= 0;
  });
}

/** Whether all that `part` has is in `whole` too, by the rules of `assert.partialDeepStrictEqual`. */
export function includesDeep(whole: unknown, part: unknown): boolean {
  const open = new Set<object>();
  const includes: Equal = (a, b) => {
    if (Object.is(a, b)) return true;
    if (!isObject(a) || !isObject(b) || tagOf(a) !== tagOf(b)) return false;
    if (open.has(b)) return true;
    open.add(b);
    const isList = Array.isArray(b) || (ArrayBuffer.isView(b) && !(b instanceof DataView));
    const itemsOf = (value: object) => [...(value as Iterable<unknown>)];
    const holds =
      (isList || b instanceof Map || b instanceof Set
        ? hasItems(itemsOf(a), itemsOf(b), includes, isList)
        : sameState(a, b, (x, y) => (b instanceof Error && !y) || includes(x, y))) &&
      Reflect.ownKeys(b)
        .filter((key) => isEnumerable(b, key) && !(isList && /^\d+$/.test(String(key))))
        .every((key) => key in a && includes(Reflect.get(a, key), Reflect.get(b, key)));
    open.delete(b);
    return holds;
  };
  return includes(whole, part);
}

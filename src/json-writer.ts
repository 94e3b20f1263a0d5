/**
 * Serializes a value as JSON, and rejects values that JSON would silently change, such as a Map or NaN. The isolate,
 * the container's runner and the host share this file, so they reject the same values with the same messages.
 */
import { formatFieldName, type JsonPath } from './json.ts';

// Captured at load time, before a skill that runs in the same realm can replace them.
const { stringify, rawJSON } = JSON;
const { toString: objectToString } = Object.prototype;

type Problem = [what: string, instead: string];

const BINARY_PROBLEM: Problem = ['binary data', 'a base64 string or a file'];
const PLAIN_OBJECT = 'a plain object with the fields that matter';
/** Keyed by `Symbol.toStringTag`, which unlike `instanceof` works across realms. */
const PROBLEMS_BY_TAG = new Map<string, Problem>([
  ['Map', ['a Map', 'Object.fromEntries(map)']],
  ['Set', ['a Set', '[...set]']],
  ['Error', ['an Error', 'error.message']],
  ['RegExp', ['a RegExp', 'String(regExp)']],
  ['Promise', ['a Promise', 'its awaited value']],
  ['Arguments', ['an arguments object', '[...arguments]']],
  ['ArrayBuffer', BINARY_PROBLEM],
  ['SharedArrayBuffer', BINARY_PROBLEM],
  ['DataView', BINARY_PROBLEM],
  ['Uint8Array', BINARY_PROBLEM],
  ['Blob', BINARY_PROBLEM],
  ['File', BINARY_PROBLEM],
]);

/** Whether the value's class has getters, which suggests that its data is private and JSON would lose it. */
function hasGetters(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  if (!prototype || !Object.getPrototypeOf(prototype)) return false;
  return Object.values(Object.getOwnPropertyDescriptors(prototype)).some(({ get }) => get) || hasGetters(prototype);
}

function findObjectProblem(value: object): Problem | undefined {
  if (Array.isArray(value)) return undefined;
  const prototype = Object.getPrototypeOf(value);
  const tag = objectToString.call(value).slice(8, -1);
  if (prototype === null || (prototype === Object.prototype && tag === 'Object')) return undefined;
  if (tag === 'Number' || tag === 'BigInt' || tag === 'Symbol') return findProblem(value.valueOf());
  if (tag === 'String' || tag === 'Boolean') return undefined;
  const known = PROBLEMS_BY_TAG.get(tag);
  if (known) return known;
  if (ArrayBuffer.isView(value)) return [`a typed array (${tag})`, 'Array.from(array)'];
  if (Error.isError(value)) return PROBLEMS_BY_TAG.get('Error');
  if (Object.keys(value).length > 0) return undefined;
  const what = `an instance of ${tag === 'Object' ? value.constructor?.name : tag}`;
  if (Symbol.iterator in value) return [what, '[...iterable]'];
  return tag !== 'Object' || hasGetters(value) ? [what, PLAIN_OBJECT] : undefined;
}

function findProblem(value: unknown): Problem | undefined {
  switch (typeof value) {
    case 'number':
      return Number.isFinite(value) ? undefined : [String(value), 'null or a string'];
    case 'bigint':
      return ['a BigInt', 'String(n), or JSON.rawJSON(n) for a JSON number'];
    case 'function':
      return ['a function', 'the value that it returns'];
    case 'symbol':
      return ['a symbol', 'a string'];
    case 'object':
      return value === null ? undefined : findObjectProblem(value);
    default:
      return undefined;
  }
}

/** `value` is `holder[key]` after `toJSON`, which turns an invalid Date into null and a Buffer into a plain object. */
function findFieldProblem(holder: Record<string, unknown>, key: string, value: unknown): Problem | undefined {
  if (value === null && objectToString.call(holder[key]) === '[object Date]') return ['an invalid Date', 'null'];
  if (typeof value === 'object' && Object(value).type === 'Buffer' && ArrayBuffer.isView(holder[key]))
    return BINARY_PROBLEM;
  return findProblem(value);
}

/**
 * Like `JSON.stringify`, this honors `toJSON` and omits undefined properties. Unlike it, this keeps the sign of -0, and
 * throws a `TypeError` for any other value that would not survive a round trip. `root` names the value in that error.
 */
export function writeJson(value: unknown, root: string): string | undefined {
  // The objects that are being written, outermost first, and the key of each in the one before.
  const ancestors: unknown[] = [];
  const keys: string[] = [];
  return stringify(value, function (key, item) {
    while (ancestors.length > 0 && ancestors[ancestors.length - 1] !== this) {
      ancestors.pop();
      keys.pop();
    }
    if (typeof item === 'string' || typeof item === 'boolean') return item;
    const problem = findFieldProblem(this, key, item);
    if (problem) {
      const path: JsonPath = [...keys, key]
        .slice(1)
        .map((step, depth) => (Array.isArray(ancestors[depth]) ? Number(step) : step));
      throw new TypeError(`${formatFieldName(root, path)} is ${problem[0]}. Use ${problem[1]} instead.`);
    }
    if (typeof item === 'object' && item !== null) {
      ancestors.push(item);
      keys.push(key);
    }
    return Object.is(item, -0) ? rawJSON('-0') : item;
  });
}

/** Returns the message and hint of the `INVALID_INPUT` error for an input that `writeJson` has rejected. */
export const describeUnwritableInput = (error: unknown): { message: string; hint: string } => ({
  message: `The input cannot be written as JSON: ${String(Object(error).message).split('\n')[0]}`,
  hint: 'Pass only objects, arrays, strings, finite numbers, booleans and null, with no cycle.',
});

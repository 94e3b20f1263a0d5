/**
 * Writes a JavaScript value as JSON, or says which field JSON would change. The isolate, the container's runner and the
 * host all use it, so they refuse the same values in the same words.
 */
import { fieldName, type JsonPath } from './json.ts';

// Taken before a skill that shares this realm can replace them.
const { stringify, rawJSON } = JSON;
const { toString: tagged } = Object.prototype;

type Problem = [what: string, instead: string];

const BYTES: Problem = ['binary data', 'a base64 string or a file'];
const PLAIN_OBJECT = 'a plain object with the fields that matter';
/** By `Symbol.toStringTag`, which is the same in every realm. */
const BUILT_IN = new Map<string, Problem>([
  ['Map', ['a Map', 'Object.fromEntries(map)']],
  ['Set', ['a Set', '[...set]']],
  ['Error', ['an Error', 'error.message']],
  ['RegExp', ['a RegExp', 'String(regExp)']],
  ['Promise', ['a Promise', 'its awaited value']],
  ['Arguments', ['an arguments object', '[...arguments]']],
  ['ArrayBuffer', BYTES],
  ['SharedArrayBuffer', BYTES],
  ['DataView', BYTES],
  ['Uint8Array', BYTES],
  ['Blob', BYTES],
  ['File', BYTES],
]);

/** Whether its class has getters, and so keeps the data where JSON does not look. */
function hasGetters(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  if (!prototype || !Object.getPrototypeOf(prototype)) return false;
  return Object.values(Object.getOwnPropertyDescriptors(prototype)).some(({ get }) => get) || hasGetters(prototype);
}

function problemOfObject(value: object): Problem | undefined {
  if (Array.isArray(value)) return undefined;
  const prototype = Object.getPrototypeOf(value);
  const tag = tagged.call(value).slice(8, -1);
  if (prototype === null || (prototype === Object.prototype && tag === 'Object')) return undefined;
  if (tag === 'Number' || tag === 'BigInt' || tag === 'Symbol') return problemOf(value.valueOf());
  if (tag === 'String' || tag === 'Boolean') return undefined;
  const known = BUILT_IN.get(tag);
  if (known) return known;
  if (ArrayBuffer.isView(value)) return [`a typed array (${tag})`, 'Array.from(array)'];
  if (Error.isError(value)) return BUILT_IN.get('Error');
  if (Object.keys(value).length > 0) return undefined;
  const what = `an instance of ${tag === 'Object' ? value.constructor?.name : tag}`;
  if (Symbol.iterator in value) return [what, '[...iterable]'];
  return tag !== 'Object' || hasGetters(value) ? [what, PLAIN_OBJECT] : undefined;
}

function problemOf(value: unknown): Problem | undefined {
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
      return value === null ? undefined : problemOfObject(value);
    default:
      return undefined;
  }
}

/** `value` is `holder[key]` after its `toJSON`, which hides an invalid date as null and a Buffer as an object. */
function problemOfField(holder: Record<string, unknown>, key: string, value: unknown): Problem | undefined {
  if (value === null && tagged.call(holder[key]) === '[object Date]') return ['an invalid Date', 'null'];
  if (typeof value === 'object' && Object(value).type === 'Buffer' && ArrayBuffer.isView(holder[key])) return BYTES;
  return problemOf(value);
}

/**
 * As `JSON.stringify`: `toJSON` is honored, and a property that is undefined is left out. But -0 keeps its sign, and
 * any other value that would not come back from the text is a `TypeError`. `root` names the value in that error.
 */
export function writeJson(value: unknown, root: string): string | undefined {
  // The objects that are being written, outermost first, and the key of each in the one before.
  const open: unknown[] = [];
  const keys: string[] = [];
  return stringify(value, function (key, item) {
    while (open.length > 0 && open[open.length - 1] !== this) {
      open.pop();
      keys.pop();
    }
    if (typeof item === 'string' || typeof item === 'boolean') return item;
    const problem = problemOfField(this, key, item);
    if (problem) {
      const path: JsonPath = [...keys, key].slice(1).map((step, at) => (Array.isArray(open[at]) ? Number(step) : step));
      throw new TypeError(`${fieldName(root, path)} is ${problem[0]}. Use ${problem[1]} instead.`);
    }
    if (typeof item === 'object' && item !== null) {
      open.push(item);
      keys.push(key);
    }
    return Object.is(item, -0) ? rawJSON('-0') : item;
  });
}

/** The words of the `INVALID_INPUT` error for what `writeJson` has thrown. */
export const describeUnwritableInput = (error: unknown): { message: string; hint: string } => ({
  message: `The input cannot be written as JSON: ${String(Object(error).message).split('\n')[0]}`,
  hint: 'Pass only objects, arrays, strings, finite numbers, booleans and null, with no cycle.',
});

/** Compares an actual value with the partial value that an example expects. */
import { pluralize } from '../display-text.ts';
import { isNegativeZero, isSameNumber } from '../json.ts';
import { isMap } from '../skill/manifest-parser.ts';
import { truncate } from './truncate.ts';

/** How many characters of two long strings are shown before their first difference. */
const CONTEXT_CHARS = 30;

const formatValue = (value: unknown) => (value === undefined ? 'nothing' : truncate(JSON.stringify(value)));
const formatLength = ({ length }: unknown[]) => pluralize(length, 'item');

function childPath(path: string, key: string): string {
  if (!/^[A-Za-z_]\w{0,60}$/.test(key)) return `${path}[${JSON.stringify(truncate(key, 60))}]`;
  return path ? `${path}.${key}` : key;
}

const isNumber = (value: unknown) => typeof value === 'number' || JSON.isRawJSON(value);
/** Numbers are compared by their exact digits, except that -0 equals 0. */
const digitsOf = (number: unknown) => (isNegativeZero(JSON.stringify(number)) ? '0' : JSON.stringify(number));
const isSameScalar = (a: unknown, b: unknown) =>
  a === b || (isNumber(a) && isNumber(b) && isSameNumber(digitsOf(a), digitsOf(b)));

function trimCommonPrefix(expected: string, actual: string): [string, string] {
  let pos = 0;
  while (pos < expected.length && expected[pos] === actual[pos]) pos++;
  const trim = (text: string) => (pos > 2 * CONTEXT_CHARS ? `…${text.slice(pos - CONTEXT_CHARS)}` : text);
  return [trim(expected), trim(actual)];
}

/**
 * Yields one message for each difference. An object may have extra keys, but an array must match in length and order: a
 * duplicated or moved row is a regression, and `[]` would otherwise match any list of warnings.
 */
export function* findMismatches(expected: unknown, actual: unknown, path = ''): Generator<string, undefined> {
  if (isMap(expected) && isMap(actual)) {
    for (const [key, value] of Object.entries(expected))
      yield* findMismatches(value, Object.hasOwn(actual, key) ? actual[key] : undefined, childPath(path, key));
  } else if (Array.isArray(expected) && Array.isArray(actual)) {
    if (expected.length !== actual.length)
      yield `${truncate(path, 200)}: expected ${formatLength(expected)}, ${formatValue(expected)}, got ${formatLength(actual)}, ${formatValue(actual)}`;
    else
      for (const [index, value] of expected.entries()) yield* findMismatches(value, actual[index], `${path}[${index}]`);
  } else if (!isSameScalar(expected, actual)) {
    const areStrings = typeof expected === 'string' && typeof actual === 'string';
    const [wanted, got] = areStrings ? trimCommonPrefix(expected, actual) : [expected, actual];
    yield `${truncate(path, 200)}: expected ${formatValue(wanted)}, got ${formatValue(got)}`;
  }
}

/** Compares a value with the part of it that an example expects. */

import { isNegativeZero, isSameNumber } from '../json.ts';
import { isMap } from '../skill/manifest-text.ts';
import { excerpt } from './excerpt.ts';

/** How much of two long strings is shown before the place where they part. */
const LEAD = 30;

const show = (value: unknown) => (value === undefined ? 'nothing' : excerpt(JSON.stringify(value)));
const items = ({ length }: unknown[]) => `${length} item${length === 1 ? '' : 's'}`;

function pathTo(path: string, key: string): string {
  if (!/^[A-Za-z_]\w{0,60}$/.test(key)) return `${path}[${JSON.stringify(excerpt(key, 60))}]`;
  return path ? `${path}.${key}` : key;
}

const isNumber = (value: unknown) => typeof value === 'number' || JSON.isRawJSON(value);
/** By all of their digits, but with -0 equal to 0. */
const digitsOf = (number: unknown) => (isNegativeZero(JSON.stringify(number)) ? '0' : JSON.stringify(number));
const isSameScalar = (a: unknown, b: unknown) =>
  a === b || (isNumber(a) && isNumber(b) && isSameNumber(digitsOf(a), digitsOf(b)));

function fromDifference(expected: string, actual: string): [string, string] {
  let at = 0;
  while (at < expected.length && expected[at] === actual[at]) at++;
  const cut = (text: string) => (at > 2 * LEAD ? `…${text.slice(at - LEAD)}` : text);
  return [cut(expected), cut(actual)];
}

/**
 * An object may have more keys than are expected. An array may not have more items, nor another order: a row that is
 * doubled or moved is a regression, and `[]` would otherwise match any list of warnings.
 */
export function* mismatches(expected: unknown, actual: unknown, path = ''): Generator<string, undefined> {
  if (isMap(expected) && isMap(actual)) {
    for (const [key, value] of Object.entries(expected))
      yield* mismatches(value, Object.hasOwn(actual, key) ? actual[key] : undefined, pathTo(path, key));
  } else if (Array.isArray(expected) && Array.isArray(actual)) {
    if (expected.length !== actual.length)
      yield `${excerpt(path, 200)}: expected ${items(expected)}, ${show(expected)}, got ${items(actual)}, ${show(actual)}`;
    else for (const [index, value] of expected.entries()) yield* mismatches(value, actual[index], `${path}[${index}]`);
  } else if (!isSameScalar(expected, actual)) {
    const areTexts = typeof expected === 'string' && typeof actual === 'string';
    const [wanted, got] = areTexts ? fromDifference(expected, actual) : [expected, actual];
    yield `${excerpt(path, 200)}: expected ${show(wanted)}, got ${show(got)}`;
  }
}

/** Implements `node:assert`. A passing assertion loads no other library module, unless it is a deep comparison. */
import { notProvided } from '../core/api.ts';
import { AssertionError, throwAssertionError } from './assert/error.ts';
import { readCallSource } from './assert/messages.ts';
import { errorAssertions } from './assert/throws.ts';
import { invalidTypeError, requireArguments } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

type Test = (actual: unknown, expected: unknown) => boolean;

function ok(...args: unknown[]): void {
  const [actual, message] = args;
  if (actual) return;
  const failure = { actual, expected: true, operator: '==', message };
  if (args.length === 0) throwAssertionError(failure, 'No value argument passed to `assert.ok()`');
  const text = message === undefined || message === null ? readCallSource() : undefined;
  throwAssertionError(failure, text && `The expression evaluated to a falsy value:\n\n  ${text}\n`);
}

function fail(...args: unknown[]): never {
  if (args.length < 2) throwAssertionError({ operator: 'fail', message: args[0] }, 'Failed');
  const [actual, expected, message, operator = args.length === 2 ? '!=' : 'fail'] = args;
  throwAssertionError({ actual, expected, message, operator: String(operator) });
}

const createComparison =
  (operator: string, test: Test, expectedResult = true) =>
  (...args: unknown[]): void => {
    const [actual, expected, message] = args;
    requireArguments(args, 'actual', 'expected');
    if (test(actual, expected) !== expectedResult) throwAssertionError({ actual, expected, message, operator });
  };

const createMatcher =
  (operator: string, expectedResult: boolean) => (actual: unknown, expected: unknown, message?: unknown) => {
    if (!(expected instanceof RegExp)) throw invalidTypeError('regexp', 'an instance of RegExp', expected);
    if (typeof actual === 'string' && expected.test(actual) === expectedResult) return;
    const inspected = lazy.inspect().inspect(actual);
    const defaultMessage =
      typeof actual === 'string'
        ? `The input ${expectedResult ? 'did not' : 'was expected to not'} match the regular expression ${expected}. Input:\n\n${inspected}\n`
        : `The "string" argument must be of type string. Received type ${typeof actual} (${inspected})`;
    throwAssertionError({ actual, expected, message, operator }, defaultMessage);
  };

// biome-ignore lint/suspicious/noDoubleEquals: loose equality is what `assert.equal` means.
const isLooseEqual: Test = (a, b) => a == b || Object.is(a, b);
const isLooseDeepEqual: Test = (a, b) => lazy.compare().isDeepEqual(a, b, false);
const isStrictDeepEqual: Test = (a, b) => lazy.compare().isDeepEqual(a, b, true);

const createUnprovidedClass = (name: string) =>
  class {
    constructor() {
      throw notProvided(`assert.${name}`);
    }
  };

const commonMethods = {
  AssertionError,
  // The loader adds throwing stubs for missing exports only to objects, and this module is a function.
  Assert: createUnprovidedClass('Assert'),
  CallTracker: createUnprovidedClass('CallTracker'),
  fail,
  ...errorAssertions,
  strictEqual: createComparison('strictEqual', Object.is),
  notStrictEqual: createComparison('notStrictEqual', Object.is, false),
  deepStrictEqual: createComparison('deepStrictEqual', isStrictDeepEqual),
  notDeepStrictEqual: createComparison('notDeepStrictEqual', isStrictDeepEqual, false),
  partialDeepStrictEqual: createComparison('partialDeepStrictEqual', (a, b) => lazy.compare().includesDeep(a, b)),
  match: createMatcher('match', true),
  doesNotMatch: createMatcher('doesNotMatch', false),
};

export const strict = Object.assign((...args: unknown[]) => ok(...args), commonMethods, {
  ok,
  equal: commonMethods.strictEqual,
  notEqual: commonMethods.notStrictEqual,
  deepEqual: commonMethods.deepStrictEqual,
  notDeepEqual: commonMethods.notDeepStrictEqual,
});

const assert = Object.assign(ok, commonMethods, {
  ok,
  equal: createComparison('==', isLooseEqual),
  notEqual: createComparison('!=', isLooseEqual, false),
  deepEqual: createComparison('deepEqual', isLooseDeepEqual),
  notDeepEqual: createComparison('notDeepEqual', isLooseDeepEqual, false),
});

for (const form of [assert, strict]) Object.assign(form, { strict });

export default assert;

/** An assertion that holds loads nothing more, unless it compares in depth. */
import { notProvided } from '../core/api.ts';
import { AssertionError, raise } from './assert/error.ts';
import { aboutErrors } from './assert/thrown.ts';
import { callText } from './assert/wording.ts';
import { codedError, invalidType } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

type Test = (actual: unknown, expected: unknown) => boolean;

function ok(...args: unknown[]): void {
  const [actual, message] = args;
  if (actual) return;
  const failed = { actual, expected: true, operator: '==', message };
  if (args.length === 0) raise(failed, 'No value argument passed to `assert.ok()`');
  const text = message === undefined || message === null ? callText() : undefined;
  raise(failed, text && `The expression evaluated to a falsy value:\n\n  ${text}\n`);
}

function fail(...args: unknown[]): never {
  if (args.length < 2) raise({ operator: 'fail', message: args[0] }, 'Failed');
  const [actual, expected, message, operator = args.length === 2 ? '!=' : 'fail'] = args;
  raise({ actual, expected, message, operator: String(operator) });
}

const comparison =
  (operator: string, test: Test, wanted = true) =>
  (...args: unknown[]): void => {
    const [actual, expected, message] = args;
    if (args.length < 2) {
      throw codedError(TypeError, 'ERR_MISSING_ARGS', 'The "actual" and "expected" arguments must be specified');
    }
    if (test(actual, expected) !== wanted) raise({ actual, expected, message, operator });
  };

const matching = (operator: string, wanted: boolean) => (actual: unknown, expected: unknown, message?: unknown) => {
  if (!(expected instanceof RegExp)) throw invalidType('regexp', 'an instance of RegExp', expected);
  if (typeof actual === 'string' && expected.test(actual) === wanted) return;
  const shown = lazy.inspect().inspect(actual);
  const usual =
    typeof actual === 'string'
      ? `The input ${wanted ? 'did not' : 'was expected to not'} match the regular expression ${expected}. Input:\n\n${shown}\n`
      : `The "string" argument must be of type string. Received type ${typeof actual} (${shown})`;
  raise({ actual, expected, message, operator }, usual);
};

// biome-ignore lint/suspicious/noDoubleEquals: loose equality is what `assert.equal` means.
const isLoose: Test = (a, b) => a == b || Object.is(a, b);
const isLooseDeep: Test = (a, b) => lazy.compare().isDeepEqual(a, b, false);
const isStrictDeep: Test = (a, b) => lazy.compare().isDeepEqual(a, b, true);

const unprovided = (name: string) =>
  class {
    constructor() {
      throw notProvided(`assert.${name}`);
    }
  };

const shared = {
  AssertionError,
  // A function gets no stand-ins for what it lacks.
  Assert: unprovided('Assert'),
  CallTracker: unprovided('CallTracker'),
  fail,
  ...aboutErrors,
  strictEqual: comparison('strictEqual', Object.is),
  notStrictEqual: comparison('notStrictEqual', Object.is, false),
  deepStrictEqual: comparison('deepStrictEqual', isStrictDeep),
  notDeepStrictEqual: comparison('notDeepStrictEqual', isStrictDeep, false),
  partialDeepStrictEqual: comparison('partialDeepStrictEqual', (a, b) => lazy.compare().includesDeep(a, b)),
  match: matching('match', true),
  doesNotMatch: matching('doesNotMatch', false),
};

export const strict = Object.assign((...args: unknown[]) => ok(...args), shared, {
  ok,
  equal: shared.strictEqual,
  notEqual: shared.notStrictEqual,
  deepEqual: shared.deepStrictEqual,
  notDeepEqual: shared.notDeepStrictEqual,
});

const assert = Object.assign(ok, shared, {
  ok,
  equal: comparison('==', isLoose),
  notEqual: comparison('!=', isLoose, false),
  deepEqual: comparison('deepEqual', isLooseDeep),
  notDeepEqual: comparison('notDeepEqual', isLooseDeep, false),
});

for (const form of [assert, strict]) Object.assign(form, { strict });

export default assert;

/** Implements `assert.throws`, `assert.rejects`, their negations, and `assert.ifError`. */
import { codedError, invalidTypeError, invalidValueError, validateFunction } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';
import { throwAssertionError } from './error.ts';
import { formatAssertionMessage } from './messages.ts';

type Outcome = { thrown: unknown } | undefined;

const inspect = (value: unknown) => lazy.inspect().inspect(value);
const isThenable = (value: unknown) => typeof value === 'object' && typeof Object(value).then === 'function';
const failureNoun = (operator: string) => (/reject/i.test(operator) ? 'rejection' : 'exception');

function captureThrow(fn: unknown): Outcome {
  validateFunction('fn', fn);
  try {
    fn();
  } catch (thrown) {
    return { thrown };
  }
  return undefined;
}

async function captureRejection(fn: unknown): Promise<Outcome> {
  const promise = typeof fn === 'function' ? fn() : fn;
  if (!isThenable(promise)) {
    if (promise === fn) throw invalidTypeError('promiseFn', 'of type function or an instance of Promise', fn);
    const message = 'Expected instance of Promise to be returned from the "promiseFn" function.';
    throw codedError(TypeError, 'ERR_INVALID_RETURN_VALUE', message);
  }
  return Promise.resolve(promise).then(
    () => undefined,
    (thrown) => ({ thrown }),
  );
}

/** The name of this class appears in Node's messages. */
class Comparison {}

function describePropertyMismatch(thrown: unknown, expected: object): string | undefined {
  if (typeof thrown !== 'object' || thrown === null) return formatAssertionMessage('deepStrictEqual', thrown, expected);
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ['name', 'message'] : [])];
  if (keys.length === 0) throw invalidValueError('error', expected, 'may not be an empty object');
  const [found, wanted] = [new Comparison(), new Comparison()];
  for (const key of keys) {
    const [value, pattern] = [Reflect.get(thrown, key), Reflect.get(expected, key)];
    if (key in thrown) Reflect.set(found, key, value);
    const matchesPattern = typeof value === 'string' && pattern instanceof RegExp && pattern.test(value);
    Reflect.set(wanted, key, matchesPattern ? value : pattern);
  }
  if (lazy.compare().isDeepEqual(found, wanted, true)) return undefined;
  return formatAssertionMessage('deepStrictEqual', found, wanted);
}

/** Describes how `thrown` fails to match a RegExp, object, class or validation function. Undefined if it matches. */
function describeMismatch(thrown: unknown, expected: object): string | undefined {
  if (expected instanceof RegExp) {
    if (expected.test(String(thrown))) return undefined;
    return `The input did not match the regular expression ${inspect(expected)}. Input:\n\n${inspect(String(thrown))}\n`;
  }
  if (typeof expected !== 'function') return describePropertyMismatch(thrown, expected);
  if (expected.prototype !== undefined && thrown instanceof expected) return undefined;
  if (expected === Error || expected.prototype instanceof Error) {
    const start = `The error is expected to be an instance of "${expected.name}". Received`;
    if (!(thrown instanceof Error)) return `${start} "${lazy.inspect().inspect(thrown, { depth: -1 })}"`;
    return `${start} "${thrown.constructor.name}"${thrown.message && `\n\nError message:\n\n${thrown.message}`}`;
  }
  const result: unknown = expected.call({}, thrown);
  if (result === true) return undefined;
  const name = expected.name && `"${expected.name}" `;
  const caught = thrown instanceof Error ? `\n\nCaught error:\n\n${thrown}` : '';
  return `The ${name}validation function is expected to return "true". Received ${inspect(result)}${caught}`;
}

/** A string in the position of the expected error is the message. */
function parseExpectation([first, second]: unknown[]): { expected?: object; message: unknown } {
  if (typeof first === 'string' && second === undefined) return { message: first };
  if (first === undefined || first === null || Object(first) === first)
    return { expected: first ?? undefined, message: second };
  throw invalidTypeError('error', 'of type function or an instance of Error, RegExp, or Object', first);
}

function expectError(operator: string, outcome: Outcome, rest: unknown[]): void {
  const { expected, message } = parseExpectation(rest);
  if (!outcome) {
    const { name } = Object(expected);
    const details = `${name ? ` (${name})` : ''}${message ? `: ${message}` : '.'}`;
    throwAssertionError({ expected, operator, message: `Missing expected ${failureNoun(operator)}${details}` });
  }
  const actual = outcome.thrown;
  if (typeof rest[0] === 'string' && (Object(actual).message ?? actual) === message) {
    const text = `The "error/message" argument is ambiguous. The error message "${message}" is identical to the message.`;
    throw codedError(TypeError, 'ERR_AMBIGUOUS_ARGUMENT', text);
  }
  const defaultMessage = expected && describeMismatch(actual, expected);
  if (defaultMessage) throwAssertionError({ actual, expected, operator, message }, defaultMessage);
}

function expectNoError(operator: string, outcome: Outcome, rest: unknown[]): void {
  if (!outcome) return;
  const { expected, message } = parseExpectation(rest);
  const actual = outcome.thrown;
  if (expected && describeMismatch(actual, expected)) throw actual;
  const start = `Got unwanted ${failureNoun(operator)}${message ? `: ${message}` : '.'}`;
  throwAssertionError({ actual, expected, operator, message: `${start}\nActual message: "${Object(actual).message}"` });
}

export const errorAssertions = {
  throws: (fn: unknown, ...rest: unknown[]) => expectError('throws', captureThrow(fn), rest),
  doesNotThrow: (fn: unknown, ...rest: unknown[]) => expectNoError('doesNotThrow', captureThrow(fn), rest),
  rejects: async (fn: unknown, ...rest: unknown[]) => expectError('rejects', await captureRejection(fn), rest),
  doesNotReject: async (fn: unknown, ...rest: unknown[]) =>
    expectNoError('doesNotReject', await captureRejection(fn), rest),
  ifError(actual: unknown): void {
    if (actual === null || actual === undefined) return;
    const { message, constructor: Class } = Object(actual);
    const detail = typeof message === 'string' ? message || Class?.name : inspect(actual);
    const text = `ifError got unwanted exception: ${detail}`;
    throwAssertionError({ actual, expected: null, operator: 'ifError', message: text });
  },
};

/** The assertions about what a function throws, or a promise is rejected with. */
import { checkFunction, codedError, invalidType, invalidValue } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';
import { raise } from './error.ts';
import { explain } from './wording.ts';

type Outcome = { thrown: unknown } | undefined;

const show = (value: unknown) => lazy.inspect().inspect(value);
const isThenable = (value: unknown) => typeof value === 'object' && typeof Object(value).then === 'function';
const nounOf = (operator: string) => (/reject/i.test(operator) ? 'rejection' : 'exception');

function outcomeOf(work: unknown): Outcome {
  checkFunction('fn', work);
  try {
    work();
  } catch (thrown) {
    return { thrown };
  }
  return undefined;
}

async function awaitedOutcomeOf(work: unknown): Promise<Outcome> {
  const promise = typeof work === 'function' ? work() : work;
  if (!isThenable(promise)) {
    if (promise === work) throw invalidType('promiseFn', 'of type function or an instance of Promise', work);
    const message = 'Expected instance of Promise to be returned from the "promiseFn" function.';
    throw codedError(TypeError, 'ERR_INVALID_RETURN_VALUE', message);
  }
  return Promise.resolve(promise).then(
    () => undefined,
    (thrown) => ({ thrown }),
  );
}

/** Node's messages name this class. */
class Comparison {}

function mismatchOfProperties(thrown: unknown, expected: object): string | undefined {
  if (typeof thrown !== 'object' || thrown === null) return explain('deepStrictEqual', thrown, expected);
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ['name', 'message'] : [])];
  if (keys.length === 0) throw invalidValue('error', expected, 'may not be an empty object');
  const [found, wanted] = [new Comparison(), new Comparison()];
  for (const key of keys) {
    const [value, pattern] = [Reflect.get(thrown, key), Reflect.get(expected, key)];
    if (key in thrown) Reflect.set(found, key, value);
    Reflect.set(
      wanted,
      key,
      typeof value === 'string' && pattern instanceof RegExp && pattern.test(value) ? value : pattern,
    );
  }
  return lazy.compare().isDeepEqual(found, wanted, true) ? undefined : explain('deepStrictEqual', found, wanted);
}

/** Says how a thrown value falls short of a pattern, an object, a class or a validating function. */
function mismatch(thrown: unknown, expected: object): string | undefined {
  if (expected instanceof RegExp) {
    if (expected.test(String(thrown))) return undefined;
    return `The input did not match the regular expression ${show(expected)}. Input:\n\n${show(String(thrown))}\n`;
  }
  if (typeof expected !== 'function') return mismatchOfProperties(thrown, expected);
  if (expected.prototype !== undefined && thrown instanceof expected) return undefined;
  if (expected === Error || expected.prototype instanceof Error) {
    const start = `The error is expected to be an instance of "${expected.name}". Received`;
    if (!(thrown instanceof Error)) return `${start} "${lazy.inspect().inspect(thrown, { depth: -1 })}"`;
    return `${start} "${thrown.constructor.name}"${thrown.message && `\n\nError message:\n\n${thrown.message}`}`;
  }
  const verdict: unknown = expected.call({}, thrown);
  if (verdict === true) return undefined;
  const name = expected.name && `"${expected.name}" `;
  const caught = thrown instanceof Error ? `\n\nCaught error:\n\n${thrown}` : '';
  return `The ${name}validation function is expected to return "true". Received ${show(verdict)}${caught}`;
}

/** A string in the place of the expected error is the message. */
function sorted([first, second]: unknown[]): { expected?: object; message: unknown } {
  if (typeof first === 'string' && second === undefined) return { message: first };
  if (first === undefined || first === null || Object(first) === first)
    return { expected: first ?? undefined, message: second };
  throw invalidType('error', 'of type function or an instance of Error, RegExp, or Object', first);
}

function expectSome(operator: string, outcome: Outcome, rest: unknown[]): void {
  const { expected, message } = sorted(rest);
  if (!outcome) {
    const { name } = Object(expected);
    const details = `${name ? ` (${name})` : ''}${message ? `: ${message}` : '.'}`;
    raise({ expected, operator, message: `Missing expected ${nounOf(operator)}${details}` });
  }
  const actual = outcome.thrown;
  if (typeof rest[0] === 'string' && (Object(actual).message ?? actual) === message) {
    const text = `The "error/message" argument is ambiguous. The error message "${message}" is identical to the message.`;
    throw codedError(TypeError, 'ERR_AMBIGUOUS_ARGUMENT', text);
  }
  const usual = expected && mismatch(actual, expected);
  if (usual) raise({ actual, expected, operator, message }, usual);
}

function expectNone(operator: string, outcome: Outcome, rest: unknown[]): void {
  if (!outcome) return;
  const { expected, message } = sorted(rest);
  const actual = outcome.thrown;
  if (expected && mismatch(actual, expected)) throw actual;
  const start = `Got unwanted ${nounOf(operator)}${message ? `: ${message}` : '.'}`;
  raise({ actual, expected, operator, message: `${start}\nActual message: "${Object(actual).message}"` });
}

export const aboutErrors = {
  throws: (work: unknown, ...rest: unknown[]) => expectSome('throws', outcomeOf(work), rest),
  doesNotThrow: (work: unknown, ...rest: unknown[]) => expectNone('doesNotThrow', outcomeOf(work), rest),
  rejects: async (work: unknown, ...rest: unknown[]) => expectSome('rejects', await awaitedOutcomeOf(work), rest),
  doesNotReject: async (work: unknown, ...rest: unknown[]) =>
    expectNone('doesNotReject', await awaitedOutcomeOf(work), rest),
  ifError(actual: unknown): void {
    if (actual === null || actual === undefined) return;
    const { message, constructor: Class } = Object(actual);
    const what = typeof message === 'string' ? message || Class?.name : show(actual);
    raise({ actual, expected: null, operator: 'ifError', message: `ifError got unwanted exception: ${what}` });
  },
};

/** Implements `assert.AssertionError`. */
import type { InspectOptions } from 'node:util';
import { invalidTypeError } from '../support/errors.ts';
import { INSPECT } from '../support/interfaces.ts';
import { lazy } from '../support/lazy.ts';
import { formatAssertionMessage } from './messages.ts';

export interface AssertionOptions {
  message?: unknown;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
}

export class AssertionError extends Error {
  declare generatedMessage: boolean;
  declare operator: string | undefined;

  constructor(options: AssertionOptions) {
    if (typeof options !== 'object' || options === null) throw invalidTypeError('options', 'of type object', options);
    const { message, actual, expected, operator } = options;
    super(
      formatAssertionMessage(
        String(operator),
        actual,
        expected,
        message === undefined || message === null ? undefined : `${message}`,
      ),
    );
    const name = (value: string) => Object.defineProperty(this, 'name', { value, writable: true, configurable: true });
    // As in Node, the first line of `stack` includes the error code, but `name` does not.
    name('AssertionError [ERR_ASSERTION]');
    Error.captureStackTrace(this);
    void this.stack;
    name('AssertionError');
    Object.assign(this, {
      generatedMessage: !message,
      code: 'ERR_ASSERTION',
      actual,
      expected,
      operator,
      diff: 'simple',
    });
  }

  override toString(): string {
    return `${this.name} [ERR_ASSERTION]: ${this.message}`;
  }

  /** Prints only the top level, because the message already shows both values in full. */
  [INSPECT](_depth: number, options: InspectOptions): string {
    return lazy.inspect().inspect(this, { ...options, customInspect: false, depth: 0 });
  }
}

/** Throws `message` if it is an Error. Otherwise uses `message`, `defaultMessage`, or a description of the values. */
export function throwAssertionError(
  { message, actual, expected, operator }: AssertionOptions,
  defaultMessage?: string,
): never {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ message: message ?? defaultMessage, actual, expected, operator });
  throw Object.assign(error, { generatedMessage: !message });
}

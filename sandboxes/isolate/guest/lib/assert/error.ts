/** Implements `assert.AssertionError`. */
import type { InspectOptions } from 'node:util';
import { validateObject } from '../support/errors.ts';
import { INSPECT } from '../support/interfaces.ts';
import { lazy } from '../support/lazy.ts';
import { defineValue } from '../support/objects.ts';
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
    validateObject('options', options);
    const { message, actual, expected, operator } = options;
    const customMessage = message === undefined || message === null ? undefined : `${message}`;
    super(formatAssertionMessage(String(operator), actual, expected, customMessage));
    // As in Node, the first line of `stack` includes the error code, but `name` does not.
    defineValue(this, 'name', 'AssertionError [ERR_ASSERTION]');
    Error.captureStackTrace(this);
    void this.stack;
    defineValue(this, 'name', 'AssertionError');
    const code = 'ERR_ASSERTION';
    Object.assign(this, { generatedMessage: !message, code, actual, expected, operator, diff: 'simple' });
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
export function throwAssertionError(options: AssertionOptions, defaultMessage?: string): never {
  const { message, actual, expected, operator } = options;
  if (message instanceof Error) throw message;
  const error = new AssertionError({ message: message ?? defaultMessage, actual, expected, operator });
  throw Object.assign(error, { generatedMessage: !message });
}

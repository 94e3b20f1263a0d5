/** Checks of options, any of which may be left out. */
import { codedError, invalidTypeError } from './errors.ts';

/** Node calls a name with a dot in it a property. */
function invalidOptionError(name: string, expected: string, value: unknown): Error {
  const { message } = invalidTypeError(name, expected, value);
  const reworded = name.includes('.') ? message.replace('" argument', '" property') : message;
  return codedError(TypeError, 'ERR_INVALID_ARG_TYPE', reworded);
}

export function validateAbortSignal(name: string, signal: unknown): asserts signal is AbortSignal | undefined {
  if (signal === undefined || (typeof signal === 'object' && signal && 'aborted' in signal)) return;
  throw invalidOptionError(name, 'an instance of AbortSignal', signal);
}

export function validateBooleanOptions(options: unknown, ...names: string[]): void {
  for (const name of names) {
    const value = Object(options)[name];
    if (value !== undefined && typeof value !== 'boolean')
      throw invalidOptionError(`options.${name}`, 'of type boolean', value);
  }
}

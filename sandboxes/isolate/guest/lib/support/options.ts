/** Checks of options, any of which may be left out. */
import { codedError, invalidType } from './errors.ts';

/** Node calls a name with a dot in it a property. */
function invalidOption(name: string, expected: string, value: unknown): Error {
  const { message } = invalidType(name, expected, value);
  const worded = name.includes('.') ? message.replace('" argument', '" property') : message;
  return codedError(TypeError, 'ERR_INVALID_ARG_TYPE', worded);
}

export function checkSignal(name: string, signal: unknown): asserts signal is AbortSignal | undefined {
  if (signal === undefined || (typeof signal === 'object' && signal && 'aborted' in signal)) return;
  throw invalidOption(name, 'an instance of AbortSignal', signal);
}

export function checkBooleans(options: unknown, ...names: string[]): void {
  for (const name of names) {
    const value = Object(options)[name];
    if (value !== undefined && typeof value !== 'boolean')
      throw invalidOption(`options.${name}`, 'of type boolean', value);
  }
}

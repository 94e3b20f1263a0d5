/** The errors for a function's input or result that JSON would change. All backends use them. */
import { SandboxError } from '../errors.ts';

export const unserializableResultError = (reason: string): SandboxError =>
  new SandboxError(
    'INVALID_OUTPUT',
    `The skill's result cannot be written as JSON: ${reason}`,
    'The skill must return only objects, arrays, strings, finite numbers, booleans and null, with no cycle.',
  );

export const inexactInputError = (reason: string): SandboxError =>
  new SandboxError(
    'INVALID_INPUT',
    `The skill's function was not called: ${reason}`,
    'Pass that number as a string, or round it to 15 digits if the rest do not matter.',
  );

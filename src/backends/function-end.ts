/** The host's rules, warnings and errors for how a function call ends, which all backends share. */
import { invalidInput, SandboxError } from '../errors.ts';

/** How long a function may keep running after its `ctx.signal` fires. All limits but the timeout still apply. */
export const STOP_GRACE_MS = 1000;

export type StopCause = 'timeout' | 'cancel';
export const toStopCause = ({ code }: SandboxError): StopCause => (code === 'TIMEOUT' ? 'timeout' : 'cancel');

/** The warnings about work that a function started and did not await. */
export const UNAWAITED_WARNINGS = {
  failed: 'Work that the function started and did not await has failed. Its error is in meta.logs.stderr.',
  abandoned: 'Work that the function started and did not await was still running 2 s later, and was stopped.',
};

export const unserializableResultError = (reason: string): SandboxError =>
  new SandboxError(
    'INVALID_OUTPUT',
    `The skill's result cannot be written as JSON: ${reason}`,
    'The skill must return only objects, arrays, strings, finite numbers, booleans and null, with no cycle.',
  );

export const inexactInputError = (reason: string): SandboxError =>
  invalidInput(
    `The skill's function was not called: ${reason}`,
    'Pass that number as a string, or round it to 15 digits if the rest do not matter.',
  );

/** The host's side of how a function's call ends, on every backend. */
import type { SandboxError } from '../errors.ts';

/** How long a function has after its `ctx.signal` fires. Every limit but the one on time still holds. */
export const STOP_GRACE_MS = 1000;

export type StopCause = 'timeout' | 'cancel';
export const toStopCause = ({ code }: SandboxError): StopCause => (code === 'TIMEOUT' ? 'timeout' : 'cancel');

/** By what became of work that a function had started and not awaited. */
export const UNAWAITED_WARNINGS = {
  failed: 'Work that the function started and did not await has failed. Its error is in meta.logs.stderr.',
  abandoned: 'Work that the function started and did not await was still running 2 s later, and was stopped.',
};
export type UnawaitedOutcome = keyof typeof UNAWAITED_WARNINGS;

/** The host's rules for how a function call ends, which all backends share. */
import type { SandboxError } from '../errors.ts';

/** How long a function may keep running after its `ctx.signal` fires. All limits but the timeout still apply. */
export const STOP_GRACE_MS = 1000;

export type StopCause = 'timeout' | 'cancel';
export const toStopCause = ({ code }: SandboxError): StopCause => (code === 'TIMEOUT' ? 'timeout' : 'cancel');

/** The warnings about work that a function started and did not await. */
export const UNAWAITED_WARNINGS = {
  failed: 'Work that the function started and did not await has failed. Its error is in meta.logs.stderr.',
  abandoned: 'Work that the function started and did not await was still running 2 s later, and was stopped.',
};
export type UnawaitedOutcome = keyof typeof UNAWAITED_WARNINGS;

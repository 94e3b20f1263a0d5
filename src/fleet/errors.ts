/** The errors for a call that fails because Redis or a worker is unavailable. */
import type { SandboxBackendName } from '../backend-names.ts';
import { SandboxError } from '../errors.ts';
import { formatDuration } from '../units.ts';
import { NOTICE_TTL_MS } from './notices.ts';

const unavailableError = (problem: string, hint: string) =>
  new SandboxError('BACKEND_UNAVAILABLE', `${problem} Nothing was run.`, `Call again shortly. ${hint}`, {
    retryAfterMs: 1000,
  });

export const queueUnavailableError = (cause = 'Redis cannot be reached') =>
  unavailableError(`The queue is not available: ${cause}.`, "The server's log has the cause.");

export const noWorkerError = (backend: SandboxBackendName) =>
  unavailableError(
    `No worker with the ${backend} backend is connected.`,
    "Start `sandbox worker` with the server's release, Redis and SANDBOX_FLEET_KEY. Containers also need a Docker engine, and the native backend needs bubblewrap.",
  );

export const handoffFailedError = (worker: string) =>
  unavailableError(`The worker ${worker} went away while it was taking the call.`, "The worker's log may say why.");

/** The `lostWorker` detail distinguishes this from a failure of the skill, and triggers failover. */
export const lostWorkerError = (worker: string, whatHappened: string) =>
  new SandboxError(
    'INTERRUPTED',
    `The worker ${worker} ${whatHappened}.`,
    'The skill may have done part of its work. Call again if that is safe.',
    { lostWorker: worker },
  );

/** Does not trigger failover, because another worker would fail in the same way. */
export const resultNotDeliveredError = (worker: string, cause: string) =>
  new SandboxError(
    'INTERRUPTED',
    `The worker ${worker} could not deliver the result: ${cause}.`,
    'The skill may have done its work. Call again if that is safe.',
  );

export const unclaimedError = () =>
  new SandboxError(
    'OVERLOADED',
    `No worker took the call within ${formatDuration(NOTICE_TTL_MS)}. Nothing was run.`,
    'Call again later. The fleet may need more workers.',
  );

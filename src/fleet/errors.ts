/** How a call fails for want of Redis or of a worker. */
import { SandboxError } from '../errors.ts';
import { formatDuration } from '../units.ts';
import { type FleetBackend, NOTICE_TTL_MS } from './notices.ts';

const unavailableError = (problem: string, hint: string) =>
  new SandboxError('BACKEND_UNAVAILABLE', `${problem} Nothing was run.`, `Call again shortly. ${hint}`, {
    retryAfterMs: 1000,
  });

export const queueUnavailableError = (cause = 'Redis cannot be reached') =>
  unavailableError(`The queue is not available: ${cause}.`, "The server's log has the cause.");

export const noWorkerError = (backend: FleetBackend) =>
  unavailableError(
    `No worker with the ${backend} backend is connected.`,
    `Start \`sandbox worker\` with the server's release, Redis and SANDBOX_FLEET_KEY${backend === 'container' ? ', where a Docker engine runs' : ''}.`,
  );

export const handoffFailedError = (worker: string) =>
  unavailableError(`The worker ${worker} went away while it was taking the call.`, "The worker's log may say why.");

/** Another worker would do no better, so this is no lost worker. */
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

import { SandboxError } from '../errors.ts';

/** `lostWorker` is what tells this from a run that the skill itself has brought down. */
export const lostWorkerError = (worker: string, whatHappened: string): SandboxError =>
  new SandboxError(
    'INTERRUPTED',
    `The worker ${worker} ${whatHappened}.`,
    'The skill may have done part of its work. Call again if that is safe.',
    { lostWorker: worker },
  );

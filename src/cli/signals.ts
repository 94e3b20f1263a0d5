import { constants } from 'node:os';
import { getErrorCode } from '../errors.ts';

/**
 * The first signal cancels, and a second exits. It does so through a handler and not by the signal's default action,
 * which could strike between two renames of a change set.
 */
export function cancelOnSignals(reason?: Error): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    let count = 0;
    process.on(name, () => (++count === 1 ? controller.abort(reason) : process.exit(128 + constants.signals[name])));
  }
  return controller.signal;
}

/** Aborts when a write finds that its reader, such as `head`, has gone. */
export function cancelOnBrokenPipe(): AbortSignal {
  const controller = new AbortController();
  for (const stream of [process.stdout, process.stderr])
    stream.on('error', (error) => ['EPIPE', 'ECONNRESET'].includes(String(getErrorCode(error))) && controller.abort());
  return controller.signal;
}

/** Turns process signals and broken pipes into abort signals. */
import { constants } from 'node:os';
import { getErrorCode } from '../errors.ts';

/**
 * The first signal aborts, and a second of the same kind exits. The exit goes through a handler, because the signal's
 * default action could kill the process between two renames of a change set.
 */
export function cancelOnSignals(reason?: Error): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    let count = 0;
    process.on(name, () => (++count === 1 ? controller.abort(reason) : process.exit(128 + constants.signals[name])));
  }
  return controller.signal;
}

/** Aborts when a write fails because the reader, such as `head`, has exited. */
export function cancelOnBrokenPipe(): AbortSignal {
  const controller = new AbortController();
  for (const stream of [process.stdout, process.stderr])
    stream.on('error', (error) => ['EPIPE', 'ECONNRESET'].includes(String(getErrorCode(error))) && controller.abort());
  return controller.signal;
}

import { codeOf } from '../errors.ts';

/** The first signal cancels. Its handler is then gone, so a second ends the process at once. */
export function cancelOnSignals(reason?: Error): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(name, () => controller.abort(reason));
  return controller.signal;
}

/** Aborts when a write finds that its reader, such as `head`, has gone. */
export function cancelOnBrokenPipe(): AbortSignal {
  const controller = new AbortController();
  for (const stream of [process.stdout, process.stderr])
    stream.on('error', (error) => ['EPIPE', 'ECONNRESET'].includes(String(codeOf(error))) && controller.abort());
  return controller.signal;
}

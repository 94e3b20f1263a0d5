/** `sandbox serve`. */
import { once } from 'node:events';
import { Runtime } from '../runtime/runtime.ts';
import { startServer } from '../server/server.ts';
import { MB } from '../units.ts';
import { parseDrainMs, type SetupFlags, splitLists, toSandboxOptions, usageError } from './flags.ts';
import { parseCount } from './manage/action.ts';
import { cancelOnSignals } from './signals.ts';
import { formatJson } from './terminal.ts';

export interface ServeFlags extends SetupFlags, Partial<Record<'workers' | 'queue' | 'maxTools' | 'redis', string>> {
  host: string;
  port: string;
  drain: string;
  serverName?: string[];
  only?: string[];
}

export async function serveCommand(flags: ServeFlags): Promise<number> {
  const [port = 0, drainMs] = [parseCount('--port', flags.port, 0), parseDrainMs(flags.drain)];
  if (port > 65_535)
    throw usageError(`--port takes a number up to 65535, and got ${port}.`, 'With 0, the system picks one.');
  const sizes = { workers: parseCount('--workers', flags.workers), queue: parseCount('--queue', flags.queue, 0) };
  const only = flags.only && splitLists(flags.only);
  const options = {
    ...{ only, host: flags.host, port, names: splitLists(flags.serverName ?? []) },
    ...{
      maxTools: parseCount('--max-tools', flags.maxTools, 0),
      adminToken: process.env.SANDBOX_TOKEN?.trim() || undefined,
    },
  };
  const stopped = once(cancelOnSignals(), 'abort');
  await using fleet =
    flags.redis === undefined ? undefined : await (await import('./worker.ts')).openFleet(flags.redis);
  const runtime = new Runtime(
    { ...toSandboxOptions(flags), ...sizes },
    { staysUp: true, only, maxInputBytes: 256 * MB, runner: fleet },
  );
  try {
    const server = await startServer(runtime, { ...options, fleet });
    process.stdout.write(flags.json ? formatJson({ url: server.url }, 0) : `Listening on ${server.url}\n`);
    await stopped;
    await server.drain(drainMs);
    return 0;
  } finally {
    await runtime.close();
  }
}

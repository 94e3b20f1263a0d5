/** `sandbox serve`. */
import { once } from 'node:events';
import { Runtime } from '../runtime/runtime.ts';
import { startServer } from '../server/server.ts';
import { MB } from '../units.ts';
import { badUsage, type SetupFlags, splitLists, toDrainMs, toSetup } from './flags.ts';
import { cancelOnSignals } from './signals.ts';
import { toCount } from './state/action.ts';
import { toJson } from './terminal.ts';

export interface ServeFlags extends SetupFlags, Partial<Record<'workers' | 'queue' | 'maxTools' | 'redis', string>> {
  host: string;
  port: string;
  drain: string;
  serverName?: string[];
  only?: string[];
}

export async function serveCommand(flags: ServeFlags): Promise<number> {
  const [port = 0, drainMs] = [toCount('--port', flags.port, 0), toDrainMs(flags.drain)];
  if (port > 65_535)
    throw badUsage(`--port takes a number up to 65535, and got ${port}.`, 'With 0, the system picks one.');
  const sizes = { workers: toCount('--workers', flags.workers), queue: toCount('--queue', flags.queue, 0) };
  const only = flags.only && splitLists(flags.only);
  const options = {
    ...{ only, host: flags.host, port, names: splitLists(flags.serverName ?? []) },
    ...{
      maxTools: toCount('--max-tools', flags.maxTools, 0),
      firstToken: process.env.SANDBOX_TOKEN?.trim() || undefined,
    },
  };
  const stopped = once(cancelOnSignals(), 'abort');
  await using fleet = flags.redis === undefined ? undefined : await (await import('./fleet.ts')).openFleet(flags.redis);
  const hosting = { staysUp: true, only, inputRoom: 256 * MB, runner: fleet };
  const runtime = new Runtime({ ...toSetup(flags), ...sizes }, hosting);
  try {
    const server = await startServer(runtime, { ...options, fleet });
    process.stdout.write(flags.json ? toJson({ url: server.url }, 0) : `Listening on ${server.url}\n`);
    await stopped;
    await server.drain(drainMs);
    return 0;
  } finally {
    await runtime.close();
  }
}

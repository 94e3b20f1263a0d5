/** Implements `sandbox serve`. */
import { once } from 'node:events';
import { invalidInput } from '../errors.ts';
import { Runtime } from '../runtime/runtime.ts';
import { startServer } from '../server/server.ts';
import { MB } from '../units.ts';
import { parseCount, parseDrainMs, type SetupFlags, toSandboxOptions } from './flags.ts';
import { cancelOnSignals } from './signals.ts';
import { formatJson } from './terminal.ts';

export interface ServeFlags extends SetupFlags, Partial<Record<'workers' | 'queue' | 'maxTools' | 'redis', string>> {
  host: string;
  port: string;
  drain: string;
  serverName?: string[];
  /** Globs for the names of the allowed skills. */
  only?: string[];
}

export async function serveCommand(flags: ServeFlags): Promise<number> {
  const { host, only, serverName: names = [], redis } = flags;
  const port = parseCount('--port', flags.port, 0) ?? 0;
  if (port > 65_535) throw invalidInput(`--port must be at most 65535 (got ${port}).`, 'Use 0 for any free port.');
  const drainMs = parseDrainMs(flags.drain);
  const maxTools = parseCount('--max-tools', flags.maxTools, 0);
  const workers = parseCount('--workers', flags.workers);
  const queue = parseCount('--queue', flags.queue, 0);
  const adminToken = process.env.SANDBOX_TOKEN?.trim() || undefined;

  const stopped = once(cancelOnSignals(), 'abort');
  await using fleet = redis === undefined ? undefined : await (await import('./worker.ts')).openFleet(redis);
  const options = { ...toSandboxOptions(flags), workers, queue };
  await using runtime = new Runtime(options, { isLongLived: true, only, maxInputBytes: 256 * MB, runner: fleet });
  const server = await startServer(runtime, { host, port, names, only, maxTools, adminToken, fleet });
  process.stdout.write(flags.json ? formatJson({ url: server.url }, 0) : `Listening on ${server.url}\n`);
  await stopped;
  await server.drain(drainMs);
  return 0;
}

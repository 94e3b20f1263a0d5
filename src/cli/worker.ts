/** Implements `sandbox worker`, and connects `sandbox serve --redis` to its workers. Only this file loads the fleet. */
import { once } from 'node:events';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { type SandboxBackendName, SELECTABLE_BACKENDS } from '../backend-names.ts';
import { type Fleet, joinAsServer } from '../fleet/server/fleet.ts';
import { type Log, readFleetSettings } from '../fleet/settings.ts';
import { FleetWorker } from '../fleet/worker/worker.ts';
import { defaultStateDir } from '../paths.ts';
import { labelSchema } from '../runtime/call.ts';
import { DEFAULT_WORKERS } from '../runtime/sandbox-options.ts';
import { parseCount, parseDrainMs, validateFlag } from './flags.ts';
import { cancelOnSignals } from './signals.ts';
import { formatJson } from './terminal.ts';

export interface WorkerFlags extends Partial<Record<'name' | 'workers' | 'state', string>> {
  redis: string;
  drain: string;
  backend: SandboxBackendName | 'auto';
  json?: boolean;
  jail: boolean;
}

/** Writes JSON lines in the same format as the HTTP server's log. */
const log: Log = (level, msg, facts) =>
  void process.stderr.write(formatJson({ level, time: new Date().toISOString(), ...facts, msg }, 0));

export const openFleet = (url: string): Promise<Fleet> => joinAsServer(readFleetSettings(url, process.env, log));

export async function workerCommand(flags: WorkerFlags): Promise<number> {
  const { name = `${hostname()}:${process.pid}`, backend } = flags;
  validateFlag('--name', name, labelSchema, 'eu-1');
  const [drainMs, slots = DEFAULT_WORKERS] = [parseDrainMs(flags.drain), parseCount('--workers', flags.workers)];
  const backends = backend === 'auto' ? [...SELECTABLE_BACKENDS] : [backend];
  const state = resolve(flags.state ?? defaultStateDir());
  const settings = readFleetSettings(flags.redis, process.env, log);

  const stopped = once(cancelOnSignals(), 'abort');
  {
    await using worker = new FleetWorker(settings, { name, backends, slots, state, noJail: !flags.jail });
    await worker.start();
    const text = `The worker ${name} takes calls for: ${worker.backends.join(', ')}\n`;
    process.stdout.write(flags.json ? formatJson({ name, backends: worker.backends }, 0) : text);
    await stopped;
    await worker.drain(drainMs);
  }
  // If Redis is down, BullMQ keeps retrying, which would keep the process alive.
  setTimeout(() => process.exit(), 500).unref();
  return 0;
}

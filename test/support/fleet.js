/** Helpers that start a real fleet: Redis, a server and workers. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { after, test } from 'node:test';
import { Redis } from 'ioredis';
import { startRedis } from '../../scripts/engine/redis.ts';
import './engine.js';
import { folder, ROOT, until } from './sandbox.js';
import { serve } from './server.js';
import { serving } from './serving.js';

export const KEY = 'a-key-that-only-these-tests-use';

/** In CI nothing is skipped, so a missing Redis fails the test. */
const skip = !process.env.CI && spawnSync('redis-server', ['--version']).status !== 0 && 'needs redis-server on PATH';
const cleanups = [];
after(() => Promise.all(cleanups.map((stop) => stop())));

/** Defines a fleet test. `body` receives `own`, which registers a function to call when the test has ended. */
export const fleetTest = (name, body) => test(name, { skip, timeout: 240_000 }, (t) => body((stop) => t.after(stop)));
/** Like `own`, for processes that all tests of a file share. */
export const stopAfterFile = (stop) => cleanups.push(stop);

/** A real `sandbox worker`. */
export async function startWorker(own, url, name, { args = ['--backend', 'isolate'], env } = {}) {
  const flags = ['--redis', url, '--name', name, '--json', '--state', folder(), ...args];
  const child = spawn(process.execPath, [join(ROOT, 'bin/sandbox.js'), 'worker', ...flags], {
    env: { ...process.env, SANDBOX_FLEET_KEY: KEY, ...env },
  });
  const logs = [];
  createInterface({ input: child.stderr }).on('line', (line) => logs.push(line));
  const closed = once(child, 'close');
  const stop = (signal = 'SIGKILL') => {
    child.kill(signal);
    return closed;
  };
  own(() => stop());
  const failed = closed.then(() => Promise.reject(new Error(logs.join('\n'))));
  const { backends } = JSON.parse(await Promise.race([once(child.stdout, 'data'), failed]));
  return { name, child, logs, backends, closed, stop };
}

/** A private Redis, a real `sandbox serve --redis`, and a worker for each name. */
export async function startFleet(own, skills, { workers = ['a'], worker, args = [], env, ...options } = {}) {
  const redis = await startRedis();
  const server = await serving(skills, {
    ...options,
    args: ['--redis', redis.url, ...args],
    env: { SANDBOX_FLEET_KEY: KEY, ...env },
  });
  own(server.stop);
  own(redis.kill);
  const started = new Map();
  async function addWorker(name, settings = worker) {
    started.set(name, await startWorker(own, redis.url, name, settings));
    return started.get(name);
  }
  await Promise.all(workers.map((name) => addWorker(name)));

  const asAdmin = async (path) => server.api('GET', path, { token: server.tokens.admin });
  const eventsOf = async ({ meta }) => (await asAdmin(`/v1/executions/${meta.executionId}/record`)).json.events;
  const gauge = async (name) =>
    Number((await asAdmin('/metrics')).text.split(`\nsandbox_fleet_${name} `)[1].split('\n')[0]);
  return {
    ...server,
    redis,
    workers: started,
    addWorker,
    eventsOf,
    gauge,
    exec: async (name, body) => (await server.call(name, body)).json,
    /** The names of the workers that a call was given to. */
    workersOf: async (envelope) => (await eventsOf(envelope)).flatMap(({ worker }) => worker ?? []),
    /** A connection for the test's own use. */
    client() {
      const client = new Redis(redis.url).on('error', () => {});
      own(() => client.disconnect());
      return client;
    },
  };
}

/** A skill that makes a request to the gate server, so that a test sees each run start and decides when it ends. */
export const GATE_CLIENT = 'export default async ({ url }) => (await fetch(url)).text()';

export async function startGate() {
  const held = [];
  const { url, host } = await serve((_request, response) => held.push(response));
  return { host, held, input: { url }, runs: (count) => until(() => held.length >= count, `${count} runs`) };
}

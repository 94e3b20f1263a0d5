/** What the queue adds to a call, and how a fleet's throughput grows with its workers. */
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startRedis } from '../scripts/engine/redis.ts';
import { startAdder } from './adder.js';
import { dataOf, SANDBOX } from './product.js';
import { race } from './race.js';
import { figure, median, target, timings } from './report.js';
import { startServer } from './serve/server.js';

const PLAN = { warmUps: 50, rounds: 250, pauseMs: 20 };
const [SLOTS, WAIT_MS, WARM_UP_MS, MEASURED_MS] = [8, 500, 8000, 15_000];

process.env.SANDBOX_FLEET_KEY = randomBytes(32).toString('hex');

/** @param {string} url */
export async function startWorker(url) {
  const flags = ['--redis', url, '--backend', 'isolate', '--workers', String(SLOTS)];
  const child = spawn(process.execPath, [SANDBOX, 'worker', ...flags]);
  const ended = once(child, 'exit');
  child.stderr.resume();
  await Promise.race([
    once(child.stdout, 'data'),
    ended.then(() => Promise.reject(new Error('A worker did not start.'))),
  ]);
  return { [Symbol.asyncDispose]: async () => void (child.kill() && (await ended)) };
}

/** @returns {Promise<import('./report.js').Report>} */
export async function queueing() {
  await using redis = await startRedis();
  await using _worker = await startWorker(redis.url);
  /** @param {string[]} flags */
  const serving = (flags) => async () => {
    const { call, stop } = await startServer(flags);
    return { add: async (/** @type {unknown} */ input) => dataOf(await call('add', input)), stop };
  };
  const contenders = [
    { name: 'sandbox serve', start: serving([]) },
    { name: 'sandbox serve --redis', start: serving(['--redis', redis.url]) },
  ];
  const results = await race(contenders, PLAN);
  const { table, notes } = timings(results);
  const added = `The queue adds ${figure(median(results[1]) - median(results[0]))} ms.`;
  const title = `A warm call through the queue (${PLAN.rounds} each, ${PLAN.pauseMs} ms apart)`;
  return { title, table, notes: [...notes, added], targets: [] };
}

/** @returns {Promise<import('./report.js').Report>} */
export async function fleet() {
  using adder = await startAdder(WAIT_MS);
  const policy = join(String(process.env.SANDBOX_STATE), 'fleet.json');
  writeFileSync(policy, JSON.stringify(adder.policy));
  await using owned = new AsyncDisposableStack();
  const redis = owned.use(await startRedis());
  const server = owned.adopt(
    await startServer(['--redis', redis.url, '--policy', policy]),
    async ({ stop }) => void (await stop()),
  );

  /** Calls a second, with always as many waiting as the largest fleet runs at once. */
  async function measure() {
    const from = performance.now() + WARM_UP_MS;
    let ended = 0;
    const client = async () => {
      for (let a = 0; performance.now() < from + MEASURED_MS; a++) {
        const { sum } = Object(dataOf(await server.call('add-remotely', { a, b: 2, url: adder.url })));
        if (sum !== a + 2) throw new Error('A sum is wrong.');
        if (performance.now() > from && performance.now() < from + MEASURED_MS) ended++;
      }
    };
    await Promise.all(Array.from({ length: 8 * SLOTS }, client));
    return (1000 * ended) / MEASURED_MS;
  }

  const rates = new Map();
  for (const workers of [1, 2, 3, 4]) {
    owned.use(await startWorker(redis.url));
    if (workers !== 3) rates.set(workers, await measure());
  }
  const rows = Array.from(rates, ([workers, rate]) => [`${workers}`, figure(rate), figure(rate / rates.get(1))]);
  return {
    title: `A fleet, on calls that wait ${WAIT_MS} ms (${SLOTS} at once on each worker)`,
    table: [['Workers', 'Calls a second', 'Ratio'], ...rows],
    notes: [],
    targets: [target('4 workers / 1', rates.get(4) / rates.get(1), 'at least', 3.2)],
  };
}

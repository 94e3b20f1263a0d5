/** Many calls at once, each of which waits on the network. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startAdder } from './adder.js';
import { descendants } from './processes.js';
import { createSandbox, dataOf } from './product.js';
import { figure, median, target, timed } from './report.js';
import { skillFile } from './warm/contender.js';

const [CALLS, WAIT_MS, WARM_UPS, ROUNDS] = [100, 1000, 3, 7];

/** In MB. `Pss` shares each page out among the processes that use it, so it is what adds up to the total. */
function memoryPerWorker() {
  const rollups = descendants().map(({ pid }) => readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'));
  const workers = descendants().filter(({ command }) => command !== 'bwrap').length;
  /** @param {string} field */
  const mean = (field) =>
    rollups.reduce((sum, text) => sum + Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(text)?.[1]), 0) /
    1024 /
    workers;
  return `Each of the ${workers} workers holds ${figure(mean('Pss'))} MB, or ${figure(mean('Rss'))} MB with all the pages that it shares.`;
}

/** @returns {Promise<import('./report.js').Report>} */
export async function waiting() {
  using adder = await startAdder(WAIT_MS);
  const sandbox = await createSandbox({ policy: adder.policy, workers: CALLS });
  /** @type {(_: unknown, a: number) => Promise<void>} */
  const call = async (_, a) => {
    const envelope = await sandbox.exec(skillFile('add-remotely.js'), { input: { a, b: 2, url: adder.url } });
    if (Object(dataOf(envelope)).sum !== a + 2) throw new Error('A sum is wrong.');
  };
  /** The pause lets every worker make its next isolate. @param {number} length */
  const atOnce = (length) => sleep(2000).then(() => timed(1, () => Promise.all(Array.from({ length }, call))));

  for (let round = 0; round < WARM_UPS; round++) await atOnce(CALLS);
  const [one, all] = [1, CALLS].map((count) => ({ count, name: '', times: /** @type {number[]} */ ([]) }));
  for (let round = 0; round < ROUNDS; round++)
    for (const result of [one, all]) result?.times.push(median(await atOnce(result.count)));
  for (const result of [one, all]) result?.times.sort((a, b) => a - b);
  const notes = process.platform === 'linux' ? [memoryPerWorker()] : [];
  await sandbox.close();
  return {
    title: `Calls that wait ${WAIT_MS} ms on the network (${ROUNDS} rounds, on a warm pool of ${CALLS})`,
    table: [
      ['At once', 'Until all have ended, ms'],
      ...[one, all].map((row) => [`${row?.count}`, figure(median(row))]),
    ],
    notes,
    targets: [target(`${CALLS} / 1`, median(all) / median(one), 'at most', 1.5)],
  };
}

/** Many clients at once, some of whose calls are hostile. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, target } from './report.js';
import { startServer } from './serve/server.js';

const PLAN = { clients: 200, warmUpS: 20, seconds: 60, everyS: 10 };
/** How each kind must end. */
const HOSTILE = Object.entries({ loop: 'CPU_LIMIT', memory: 'MEMORY_LIMIT', flood: 'OUTPUT_LIMIT' });

/** @param {number[]} values */
const middle = (values) => Number(values.toSorted((a, b) => a - b)[values.length >> 1]);

/** @returns {Promise<import('./report.js').Report>} */
export async function crowd() {
  const { call, send, stop } = await startServer(['--policy', join(import.meta.dirname, 'serve/policy.yaml')]);
  const ids = new Set();
  /** @type {string[]} */
  const wrong = [];
  let [sent, isOver] = [0, false];

  async function client() {
    while (!isOver) {
      const n = sent++;
      const [how, code] = (n % 10 === 0 && HOSTILE[(n / 10) % HOSTILE.length]) || [];
      const answer = await (how ? call('hostile', how) : call('add', { a: n, b: 2 })).catch(String);
      const isRight =
        typeof answer !== 'string' && (how ? answer.error?.code === code : Object(answer.data).sum === n + 2);
      if (isRight) ids.add(answer.meta.executionId);
      else wrong.push(`${how ?? 'add'}: ${typeof answer === 'string' ? answer : answer.error?.code}`);
    }
  }
  const clients = Array.from({ length: PLAN.clients }, client);

  /** A sample for each second. Garbage makes a single one say little. */
  async function period(/** @type {number} */ seconds) {
    /** @type {string[]} */
    const texts = [];
    for (const end = performance.now() + seconds * 1000; performance.now() < end; await sleep(1000))
      texts.push(await send('/metrics'));
    const of = (/** @type {string} */ name) =>
      middle(texts.map((text) => Number(new RegExp(`^${name} (\\d+)`, 'm').exec(text)?.[1])));
    return {
      answered: ids.size,
      resident: of('process_resident_memory_bytes') / 2 ** 20,
      descriptors: of('process_open_fds'),
    };
  }
  await period(PLAN.warmUpS);
  const periods = [];
  for (let at = 0; at < PLAN.seconds; at += PLAN.everyS) periods.push(await period(PLAN.everyS));
  isOver = true;
  await Promise.all(clients);
  await stop();

  return {
    title: `${PLAN.clients} clients for ${PLAN.seconds} s (after ${PLAN.warmUpS} s to warm up)`,
    table: [
      ['Seconds', 'Answers so far', 'Server resident, MB', 'Server descriptors'],
      ...periods.map(({ answered, resident, descriptors }, row) => [
        String((row + 1) * PLAN.everyS),
        String(answered),
        figure(resident),
        String(descriptors),
      ]),
    ],
    notes: [...new Set(wrong)].map((kind) => `Wrong: ${kind}`),
    targets: [
      target(`Of ${sent} requests, those without one right answer`, sent - ids.size, 'at most', 0),
      target(
        'Resident memory, last / first',
        Number(periods.at(-1)?.resident) / Number(periods[0]?.resident),
        'at most',
        1.1,
      ),
    ],
  };
}

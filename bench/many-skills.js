/** Calls over HTTP that choose among many skills by Zipf's law, against calls of one skill. */
import { mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PINNED } from './peers.js';
import { memoryOfTree } from './processes.js';
import { dataOf } from './product.js';
import { race } from './race.js';
import { figure, median, target } from './report.js';
import { startServer } from './serve/server.js';
import { inBulk } from './throughput.js';
import { skillFile } from './warm/contender.js';

const PLAN = { warmUps: 2, rounds: 7, pauseMs: 100 };
const LOAD = { calls: 1000, callers: 8 };
const SOURCE = readFileSync(skillFile('add.js'), 'utf8');

/** @param {number} rank */
const sourceOf = (rank) => `${SOURCE}// ${rank}\n`;

/**
 * Returns a function that draws a rank. The skill of rank n is called 1/n as often as the first.
 * @param {number} count
 */
function zipf(count) {
  let total = 0;
  const bounds = Array.from({ length: count }, (_, index) => (total += 1 / (index + 1)));
  return () => {
    const point = Math.random() * total;
    return 1 + bounds.findIndex((bound) => point < bound);
  };
}

/** @param {number} count */
async function startProduct(count) {
  const root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  for (let rank = 1; rank <= count; rank++) {
    const [name, dir] = [`add-${rank}`, join(root.path, `add-${rank}`)];
    mkdirSync(dir);
    writeFileSync(join(dir, 'SKILL.md'), `---\nname: ${name}\ndescription: Adds two numbers.\n---\n`);
    writeFileSync(join(dir, 'index.js'), sourceOf(rank));
  }
  const { pid, call, stop } = await startServer(['--skills', root.path]);
  const draw = zipf(count);
  return {
    pid,
    add: async (/** @type {unknown} */ input) => dataOf(await call(`add-${draw()}`, input)),
    stop: () => stop().then(root.remove),
  };
}

/** @param {number} count */
async function startWorkerd(count) {
  const { startWith } = await import('./warm/workerd.js');
  const draw = zipf(count);
  return startWith(() => sourceOf(draw()));
}

/** @returns {Promise<import('./report.js').Report>} */
export async function manySkills() {
  const rows = [
    ...[1, 10, 100, 1000].map((count) => ({ name: 'skill-sandbox', count, start: startProduct })),
    ...[1, 1000].map((count) => ({ name: `workerd ${PINNED.workerd}`, count, start: startWorkerd })),
  ];
  /** @type {ReturnType<typeof memoryOfTree>[]} */
  const memory = [];
  const contenders = rows.map(({ name, count, start }, index) => ({
    name,
    async start() {
      const { pid, add, stop } = await start(count);
      return {
        add,
        stop() {
          memory[index] = memoryOfTree(pid);
          return stop();
        },
      };
    },
  }));
  const results = await race(
    contenders.map((one) => inBulk(one, { ...LOAD, runners: 1 })),
    PLAN,
  );
  /** @param {number} index */
  const ratio = (index) => median(results[0]) / median(results[index]);
  return {
    title: `Many skills (${LOAD.callers} clients, ${PLAN.rounds} rounds of ${LOAD.calls} calls)`,
    table: [
      ['Contender', 'Skills', 'Calls a second', 'Ratio', 'Processes', 'Memory, MB'],
      ...rows.map(({ name, count }, index) => [
        name,
        String(count),
        figure((1000 * LOAD.calls) / median(results[index])),
        figure(ratio(index)),
        String(memory[index]?.processes ?? '-'),
        memory[index]?.megabytes.toFixed(0) ?? '-',
      ]),
    ],
    notes: results.flatMap(({ name, failure }) => (failure ? `${name} could not run: ${failure}` : [])),
    targets: [
      target('10 skills / 1', ratio(1), 'at least', 0.9),
      target('100 skills / 1', ratio(2), 'at least', 0.7),
      target('1,000 skills / 1', ratio(3), 'at least', 0.25),
    ],
  };
}

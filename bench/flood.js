/** How much one token's flood of slow calls delays another token's trivial call. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startRedis } from '../scripts/engine/redis.ts';
import { startWorker } from './fleet.js';
import { dataOf } from './product.js';
import { figure, quantile, target } from './report.js';
import { createToken, startServer } from './serve/server.js';
import { skillFile } from './warm/contender.js';

const PLAN = { rounds: 2, warmUps: 50, calls: 150, pauseMs: 20, slowMs: 1000 };
/** More than the pool keeps warm, so that each of the flood's calls needs a new worker and evicts an old one. */
const OTHER_SKILLS = Array.from({ length: 24 }, (_, index) => `nap-${index}`);
/** The timed call is always of `nap`. */
const FLOODS = [
  { name: 'the same skill', skills: ['nap'], spin: false },
  { name: 'another skill', skills: ['nap-0'], spin: false },
  { name: `${OTHER_SKILLS.length} other skills`, skills: OTHER_SKILLS, spin: false },
  { name: 'another skill, computing', skills: ['nap-0'], spin: true },
];

/**
 * Resolves once the flood has filled its share of the queue.
 * @param {string} url
 * @param {string} token
 * @param {(typeof FLOODS)[number]} flood
 */
async function startFlood(url, token, { skills, spin }) {
  const plan = JSON.stringify({ url, skills, input: { ms: PLAN.slowMs, spin } });
  const child = spawn(process.execPath, [join(import.meta.dirname, 'serve/flooder.js'), plan], {
    env: { ...process.env, FLOOD_TOKEN: token },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(child, 'exit');
  await Promise.race([once(child.stdout, 'data'), ended]);
  return {
    async [Symbol.asyncDispose]() {
      if (child.exitCode !== null) throw new Error('The flood ended early.');
      child.kill();
      await ended;
    },
  };
}

/**
 * @param {string} title
 * @param {string[]} flags
 * @param {typeof FLOODS} floods
 * @returns {Promise<import('./report.js').Report>}
 */
async function measure(title, flags, floods) {
  using root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  const source = readFileSync(skillFile('nap.js'), 'utf8');
  const skills = ['nap', ...OTHER_SKILLS].flatMap((name) => {
    writeFileSync(join(root.path, `${name}.js`), `${source}// ${name}\n`);
    return ['--skills', join(root.path, `${name}.js`)];
  });
  await using owned = new AsyncDisposableStack();
  const server = owned.adopt(await startServer([...skills, ...flags]), async ({ stop }) => void (await stop()));
  const token = createToken('flood', 'caller');

  /** @type {(count: number, times: number[]) => Promise<void>} */
  const time = async (count, times) => {
    for (let index = 0; index < count; index++) {
      await sleep(PLAN.pauseMs);
      const before = performance.now();
      if (dataOf(await server.call('nap', {})) !== 'awake') throw new Error('An answer is wrong.');
      times.push(performance.now() - before);
    }
  };
  const rows = floods.map((flood) => ({
    flood,
    idle: { name: '', times: /** @type {number[]} */ ([]) },
    flooded: { name: '', times: /** @type {number[]} */ ([]) },
  }));
  for (let round = 0; round < PLAN.rounds; round++)
    for (const { flood, idle, flooded } of rows) {
      await time(PLAN.warmUps, []);
      await time(PLAN.calls, idle.times);
      {
        await using _flood = await startFlood(server.url, token, flood);
        await time(PLAN.calls, flooded.times);
      }
      // The flood's last requests may still be on their way.
      do await sleep(500);
      while (JSON.parse(await server.send('/v1/executions?caller=flood', undefined, 'DELETE')).canceled.length > 0);
    }

  for (const { idle, flooded } of rows) for (const { times } of [idle, flooded]) times.sort((a, b) => a - b);
  return {
    title: `${title} (${PLAN.rounds * PLAN.calls} calls each, ${PLAN.pauseMs} ms apart)`,
    table: [
      ['Flood of', 'Idle median, ms', 'Idle p95', 'Flooded median', 'Flooded p95'],
      ...rows.map(({ flood, idle, flooded }) => [
        flood.name,
        ...[idle, flooded].flatMap((result) => [0.5, 0.95].map((share) => figure(quantile(result, share)))),
      ]),
    ],
    notes: [],
    targets: rows.map(({ flood, idle, flooded }) =>
      target(`p95, flood of ${flood.name} / idle`, quantile(flooded, 0.95) / quantile(idle, 0.95), 'at most', 3),
    ),
  };
}

export const flood = () => measure("A trivial call during another token's flood", [], FLOODS);

export async function fleetFlood() {
  await using redis = await startRedis();
  await using _worker = await startWorker(redis.url);
  return await measure('The same through a fleet with one worker', ['--redis', redis.url], FLOODS.slice(0, 2));
}

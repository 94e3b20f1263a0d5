/** One trivial call on a host that is already up, with a new sandbox for each call. */
import { join } from 'node:path';
import { PINNED } from './peers.js';
import { race } from './race.js';
import { median, target, timings } from './report.js';

/** The pause lets each contender finish preparing its next sandbox, so that it slows neither itself nor another. */
const PLAN = { warmUps: 50, rounds: 250, pauseMs: 20 };
const SKILL = join(import.meta.dirname, 'skills/add.js');

/**
 * Each is loaded only when it starts, so that a peer that is not installed fails alone.
 * @param {string} name
 * @param {string} file
 * @param {unknown[]} more
 * @returns {import('./race.js').Contender}
 */
const contender = (name, file, ...more) => ({
  name,
  start: async () => (await import(`./warm/${file}`)).start(SKILL, ...more),
});

/** @returns {Promise<import('./report.js').Report>} */
export async function warm() {
  const results = await race(
    [
      contender('Floor: a bare ready-made isolate', 'floor.js'),
      contender('skill-sandbox, history off', 'library.js', false),
      contender('skill-sandbox', 'library.js', true),
      contender(`QuickJS runSandboxed ${PINNED['@sebastianwessel/quickjs']}`, 'quickjs.js'),
      contender(`workerd ${PINNED.workerd}`, 'workerd.js'),
      contender('skill-sandbox over HTTP', 'http.js'),
    ],
    PLAN,
  );
  const [floor, bare, ours, quickjs, workerd, served] = results;
  return {
    title: `A warm call (${PLAN.rounds} each, ${PLAN.pauseMs} ms apart)`,
    ...timings(results),
    targets: [
      target('history off / floor', median(bare) / median(floor), 'at most', 3),
      target('What history adds, in ms', median(ours) - median(bare), 'at most', 0.3),
      target('skill-sandbox / QuickJS', median(ours) / median(quickjs), 'below', 1),
      target('skill-sandbox / workerd', median(ours) / median(workerd), 'below', 1),
      target('skill-sandbox over HTTP / workerd', median(served) / median(workerd), 'below', 1),
    ],
  };
}

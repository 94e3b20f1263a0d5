/** One trivial call on a host that is already up, with a new sandbox for each call. */
import { PINNED } from './peers.js';
import { race } from './race.js';
import { median, target, timings } from './report.js';
import { contender, skillFile } from './warm/contender.js';

/** The pause lets each contender finish preparing its next sandbox, so that it slows neither itself nor another. */
const PLAN = { warmUps: 50, rounds: 250, pauseMs: 20 };
const SKILL = skillFile('add.js');

/** @returns {Promise<import('./report.js').Report>} */
export async function warm() {
  const results = await race(
    [
      contender('Floor: a bare ready-made isolate', 'floor.js', SKILL),
      contender('skill-sandbox, history off', 'library.js', SKILL, { history: false }),
      contender('The same, with a parameter schema', 'library.js', skillFile('add-checked'), { history: false }),
      contender('skill-sandbox', 'library.js', SKILL, {}),
      contender(`QuickJS runSandboxed ${PINNED['@sebastianwessel/quickjs']}`, 'quickjs.js', SKILL),
      contender(`workerd ${PINNED.workerd}`, 'workerd.js', SKILL),
      contender('skill-sandbox over HTTP', 'http.js'),
      contender('History off, after 2000 calls', 'library.js', SKILL, { history: false }, 2000),
    ],
    PLAN,
  );
  const [floor, bare, checked, ours, quickjs, workerd, served] = results;
  return {
    title: `A warm call (${PLAN.rounds} each, ${PLAN.pauseMs} ms apart)`,
    ...timings(results),
    targets: [
      target('history off / floor', median(bare) / median(floor), 'at most', 2),
      target('With a schema / floor', median(checked) / median(floor), 'at most', 3),
      target('What history adds, in ms', median(ours) - median(bare), 'at most', 0.3),
      target('QuickJS / history off', median(quickjs) / median(bare), 'at least', 5),
      target('workerd / history off', median(workerd) / median(bare), 'at least', 5),
      target('skill-sandbox over HTTP / workerd', median(served) / median(workerd), 'below', 1),
    ],
  };
}

/** A skill that only computes. */
import { race } from './race.js';
import { median, target, timings } from './report.js';
import { contender, skillFile } from './warm/contender.js';

/** Under `reuse: never`, every worker after the warm-ups is forked. */
const PLAN = { warmUps: 4, rounds: 25, pauseMs: 100 };

/** @returns {Promise<import('./report.js').Report>} */
export async function computing() {
  const skill = skillFile('compute.js');
  const results = await race(
    [
      contender('Node, with no sandbox', 'node.js', skill),
      contender('skill-sandbox, first worker', 'library.js', skill, {}),
      contender('skill-sandbox, forked worker', 'library.js', skill, { policy: { isolate: { reuse: 'never' } } }),
    ],
    PLAN,
  );
  const [node, first, forked] = results;
  return {
    title: `A skill that only computes (${PLAN.rounds} each)`,
    ...timings(results),
    targets: [
      target('First worker / Node', median(first) / median(node), 'at most', 1.1),
      target('Forked worker / Node', median(forked) / median(node), 'at most', 1.1),
    ],
  };
}

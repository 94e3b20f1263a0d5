/** A warm call that fetches from loopback and parses JSON. */
import { startAdder } from './adder.js';
import { PINNED } from './peers.js';
import { race } from './race.js';
import { median, target, timings } from './report.js';
import { contender, skillFile } from './warm/contender.js';

const PLAN = { warmUps: 50, rounds: 250, pauseMs: 20 };

/** @returns {Promise<import('./report.js').Report>} */
export async function fetching() {
  using adder = await startAdder();
  const skill = skillFile('add-remotely.js');
  const results = await race(
    [
      contender(`workerd ${PINNED.workerd}`, 'workerd.js', skill, true),
      contender('skill-sandbox', 'library.js', skill, { policy: adder.policy }),
    ],
    { ...PLAN, more: { url: adder.url } },
  );
  const [workerd, ours] = results;
  return {
    title: `A warm call with one fetch (${PLAN.rounds} each, ${PLAN.pauseMs} ms apart)`,
    ...timings(results),
    targets: [target('skill-sandbox / workerd', median(ours) / median(workerd), 'below', 1)],
  };
}

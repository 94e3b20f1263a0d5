/** Trivial calls back to back, on every core. */
import { availableParallelism } from 'node:os';
import { race } from './race.js';
import { figure, median, target } from './report.js';
import { contender, skillFile } from './warm/contender.js';

const PLAN = { warmUps: 5, rounds: 15, pauseMs: 100 };
const CALLS = 400;
/** With two for each core, one can run while the other waits for its answer to be read. */
const CALLERS = 2 * availableParallelism();

/**
 * One round is `calls` calls, shared among callers that each make one after another.
 * @param {import('./race.js').Contender} one
 * @param {{ calls: number, callers: number, runners: number }} load
 * @returns {import('./race.js').Contender}
 */
export const inBulk = ({ name, start }, { calls, callers, runners }) => ({
  name,
  async start() {
    const all = await Promise.all(Array.from({ length: runners }, start));
    return {
      async add({ a, b }) {
        let left = calls;
        /** @type {(_: unknown, index: number) => Promise<void>} */
        const caller = async (_, index) => {
          while (left-- > 0) {
            const input = { a: left, b };
            const { sum } = Object(await all[index % runners]?.add(input));
            if (sum !== input.a + b) throw new Error(`it gave ${sum}, not ${input.a + b}`);
          }
        };
        await Promise.all(Array.from({ length: callers }, caller));
        return { sum: a + b };
      },
      stop: () => Promise.all(all.map(({ stop }) => stop?.())),
    };
  },
});

/** @returns {Promise<import('./report.js').Report>} */
export async function throughput() {
  const skill = skillFile('add.js');
  const load = { calls: CALLS, callers: CALLERS, runners: 1 };
  const results = await race(
    [
      inBulk(contender('Floor: bare new isolates', 'floor.js', skill), { ...load, runners: CALLERS }),
      inBulk(contender('skill-sandbox, history off', 'library.js', skill, { history: false }), load),
      inBulk(contender('skill-sandbox', 'library.js', skill, {}), load),
    ],
    PLAN,
  );
  const [floor, bare] = results;
  return {
    title: `Back to back (${CALLERS} callers, ${PLAN.rounds} rounds of ${CALLS} calls)`,
    table: [
      ['Contender', 'Calls a second', 'Ratio'],
      ...results.map((one) => [one.name, figure((1000 * CALLS) / median(one)), figure(median(floor) / median(one))]),
    ],
    notes: results.flatMap(({ name, failure }) => (failure ? `${name} could not run: ${failure}` : [])),
    targets: [target('history off / floor', median(floor) / median(bare), 'at least', 0.7)],
  };
}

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
 * One round is `CALLS` calls, shared among callers that each make one after another.
 * @param {import('./race.js').Contender} one
 * @param {number} runners
 * @returns {import('./race.js').Contender}
 */
const inBulk = ({ name, start }, runners) => ({
  name,
  async start() {
    const all = await Promise.all(Array.from({ length: runners }, start));
    return {
      async add({ a, b }) {
        let left = CALLS;
        /** @type {(_: unknown, index: number) => Promise<void>} */
        const caller = async (_, index) => {
          while (left-- > 0) {
            const input = { a: left, b };
            const { sum } = Object(await all[index % runners]?.add(input));
            if (sum !== input.a + b) throw new Error(`it gave ${sum}, not ${input.a + b}`);
          }
        };
        await Promise.all(Array.from({ length: CALLERS }, caller));
        return { sum: a + b };
      },
      stop: () => Promise.all(all.map(({ stop }) => stop?.())),
    };
  },
});

/** @returns {Promise<import('./report.js').Report>} */
export async function throughput() {
  const skill = skillFile('add.js');
  const results = await race(
    [
      inBulk(contender('Floor: bare new isolates', 'floor.js', skill), CALLERS),
      inBulk(contender('skill-sandbox, history off', 'library.js', skill, { history: false }), 1),
      inBulk(contender('skill-sandbox', 'library.js', skill, {}), 1),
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

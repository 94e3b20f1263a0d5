/** Times several ways of adding two numbers. They take turns, so that a drift of the machine's speed touches all alike. */
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect, isDeepStrictEqual } from 'node:util';

/**
 * @typedef {{ a: number, b: number }} Input
 * @typedef {{ add(input: Input): Promise<unknown>, prepare?(): unknown, stop?(): unknown }} Runner
 * @typedef {{ name: string, start(): Promise<Runner> | Runner }} Contender
 * @typedef {{ name: string, times: number[], failure?: string }} Result In ms, sorted. None after a failure.
 */

/** @param {Contender} contender */
function laneOf({ name, start }) {
  /** @type {Result} */
  const result = { name, times: [] };
  /** @type {Runner | undefined} */
  let runner;

  /** @param {Input} input */
  async function run(input) {
    try {
      runner ??= await start();
      await runner.prepare?.();
      const before = performance.now();
      const answer = await runner.add(input);
      result.times.push(performance.now() - before);
      const right = { sum: input.a + input.b };
      if (!isDeepStrictEqual(answer, right)) throw new Error(`it gave ${inspect(answer)}, not ${inspect(right)}`);
    } catch (error) {
      result.times = [];
      result.failure = (error instanceof Error ? error.message : inspect(error)).trim();
    }
  }
  return { result, run, stop: () => runner?.stop?.() };
}

/**
 * A fixed order would always put the same contender behind the one that leaves the most work undone.
 * @template Item
 * @param {Item[]} items
 */
const shuffled = (items) =>
  items
    .map((item) => ({ item, place: Math.random() }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item);

/**
 * @param {Contender[]} contenders
 * @param {{ warmUps: number, rounds: number, pauseMs: number, more?: object }} plan `more` goes into every input.
 * @returns {Promise<Result[]>}
 */
export async function race(contenders, { warmUps, rounds, pauseMs, more }) {
  const lanes = contenders.map(laneOf);
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const lane of shuffled(lanes.filter(({ result }) => result.failure === undefined))) {
      await sleep(pauseMs);
      // The input changes, so that no cached answer can pass.
      await lane.run({ a: round, b: 2, ...more });
    }
  }
  await Promise.all(lanes.map(({ stop }) => stop()));
  return lanes.map(({ result }) => ({ ...result, times: result.times.slice(warmUps).sort((a, b) => a - b) }));
}

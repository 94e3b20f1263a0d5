/** Figures and verdicts, as Markdown tables that go into the docs as they are. */

/**
 * @typedef {import('./race.js').Result} Result
 * @typedef {{ name: string, measured: string, verdict: 'met' | 'MISSED' | 'NOT MEASURED' }} Target
 * @typedef {{ title: string, table: string[][], notes: string[], targets: Target[] }} Report
 */

/**
 * NaN for a contender that could not run.
 * @param {Result | undefined} result
 * @param {number} share
 */
export const quantile = (result, share) => result?.times[Math.floor(result.times.length * share)] ?? Number.NaN;

/**
 * The times of `rounds` runs of `work`, sorted, in ms.
 * @param {number} rounds
 * @param {(round: number) => Promise<unknown>} work
 * @returns {Promise<Result>}
 */
export async function timed(rounds, work) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const before = performance.now();
    await work(round);
    times.push(performance.now() - before);
  }
  return { name: '', times: times.sort((a, b) => a - b) };
}

/** @param {Result | undefined} result */
export const median = (result) => quantile(result, 0.5);

/** @param {number} value */
export const figure = (value) => (Number.isNaN(value) ? '-' : value.toFixed(value < 10 ? 2 : 1));

/**
 * @param {string} name
 * @param {number} ratio
 * @param {'at most' | 'below' | 'at least'} relation
 * @param {number} bound
 * @returns {Target}
 */
export function target(name, ratio, relation, bound) {
  const isMet = { below: ratio < bound, 'at most': ratio <= bound, 'at least': ratio >= bound }[relation];
  const verdict = Number.isNaN(ratio) ? 'NOT MEASURED' : isMet ? 'met' : 'MISSED';
  return { name: `${name}: ${relation} ${bound}`, measured: figure(ratio), verdict };
}

/**
 * The first result is the one that the others are compared with.
 * @param {Result[]} results
 */
export function timings(results) {
  const rows = results.map((result) => [
    result.name,
    ...[0.5, 0.1, 0.9].map((share) => figure(quantile(result, share))),
    result.failure === undefined ? figure(median(result) / median(results[0])) : 'could not run',
  ]);
  return {
    table: [['Contender', 'Median, ms', 'p10', 'p90', 'Ratio'], ...rows],
    notes: results.flatMap(({ name, failure }) => (failure === undefined ? [] : `${name} could not run: ${failure}`)),
  };
}

/** @param {string[][]} table */
function markdown([head = [], ...rows]) {
  const widths = head.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  return [head, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`)
    .join('\n');
}

/** @param {Report} report */
export function printReport({ title, table, notes, targets }) {
  const verdicts = targets.map(({ name, measured, verdict }) => [name, measured, verdict]);
  const blocks = [`### ${title}`, markdown(table), ...notes];
  if (verdicts.length > 0) blocks.push(markdown([['Target', 'Measured', 'Result'], ...verdicts]));
  console.log(`\n${blocks.join('\n\n')}`);
}

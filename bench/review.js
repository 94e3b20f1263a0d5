/** Compares the time to review a small JavaScript skill with the time of a cold `sandbox exec`. */
import { join } from 'node:path';
import { commandsIn } from './command.js';
import { dataOf, SANDBOX } from './product.js';
import { race } from './race.js';
import { median, target, timings } from './report.js';

const PLAN = { warmUps: 3, rounds: 20, pauseMs: 20 };

/** @returns {Promise<import('./report.js').Report>} */
export async function review() {
  const command = commandsIn({ cwd: join(import.meta.dirname, 'skills'), env: process.env });
  /** A report has no result to check, so the sum comes from the call's arguments. @param {string} stdout */
  const sumIn = (stdout) => {
    const { verdict, coverage } = JSON.parse(stdout);
    const [, a, b] = coverage.runs[0].call.split(' ');
    return verdict === 'no-findings' && coverage.runs[0].outcome === 'success'
      ? { sum: Number(a) + Number(b) }
      : verdict;
  };
  const results = await race(
    [
      command('sandbox exec', [process.execPath, SANDBOX, 'exec', 'add-program.js', '--'], (stdout) =>
        dataOf(JSON.parse(stdout)),
      ),
      command('sandbox review', [process.execPath, SANDBOX, 'review', 'add-program.js', '--json', '--'], sumIn),
    ],
    PLAN,
  );
  const [exec, reviewed] = results;
  return {
    title: `The review of a small skill (${PLAN.rounds} each)`,
    ...timings(results),
    targets: [target('sandbox review / sandbox exec', median(reviewed) / median(exec), 'at most', 2)],
  };
}

/** Measures how many public skills (in `BENCH_CORPUS`) give the same result in the sandbox as when run directly. */
import { target } from '../report.js';
import { runDirectly } from './oracle.js';
import { installPackages } from './packages.js';
import { difference, excerpt } from './result.js';
import { runSandboxed, STANDARD } from './sandboxed.js';
import { runTrials } from './trials.js';

const OUTCOMES = {
  same: "Gave the oracle's result",
  different: 'Gave another result',
  ready: 'Has an oracle, and was not run in the sandbox',
  'no oracle': 'Not counted: has no oracle',
  'left out': 'Not counted: needs a desktop, a GPU or an account',
  'no command': 'Not counted: SKILL.md gives no command for a script',
  unread: 'Not counted: not recorded as read',
};

/**
 * @param {import('./trials.js').Trial} trial
 * @returns {Promise<import('./trials.js').Verdict>}
 */
async function compare(trial) {
  let packages;
  try {
    packages = installPackages(trial.testCase);
  } catch (error) {
    return { outcome: 'no oracle', detail: `its packages cannot be installed: ${excerpt(`${error}`)}` };
  }
  const expected = runDirectly(trial, packages);
  const { exit, stdout, stderr, files } = expected;
  if (exit !== trial.testCase.exit) return { outcome: 'no oracle', detail: `it fails: ${excerpt(stdout + stderr)}` };
  if (files.size === 0 && /^\s*(usage:|$)/i.test(stdout)) return { outcome: 'no oracle', detail: 'it does no work' };
  const instability = difference(expected, runDirectly(trial, packages));
  if (instability) return { outcome: 'no oracle', detail: `in a second direct run, ${instability}` };
  if (process.env.BENCH_ORACLE_ONLY) {
    return { outcome: 'ready', detail: `${excerpt(stdout)}, and the files [${[...files.keys()]}]` };
  }
  const detail = difference(expected, await runSandboxed(trial, STANDARD));
  return detail === undefined ? { outcome: 'same' } : { outcome: 'different', detail };
}

/** @returns {Promise<import('../report.js').Report>} */
export async function publicSkills() {
  const count = await runTrials(compare);
  const counted = count('same', 'different');
  return {
    title: 'Public skills, run as their instructions say',
    table: [['Outcome', 'Skills'], ...Object.entries(OUTCOMES).map(([key, label]) => [label, `${count(key)}`])],
    notes: process.env.BENCH_CORPUS ? [] : ['Set BENCH_CORPUS to the folders that hold the skills.'],
    targets: [
      target('Skills that count', counted, 'at least', 60),
      target("Of those, with the oracle's result, %", (100 * count('same')) / counted, 'at least', 90),
    ],
  };
}

/**
 * Measures how many drafted policies let a public skill do its job. The command and its inputs are those recorded for
 * the part `public`, so the review that writes the draft has seen neither the inputs nor the filled-in values.
 */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { difference } from '../public/result.js';
import { runSandboxed, STANDARD } from '../public/sandboxed.js';
import { runTrials } from '../public/trials.js';
import { target } from '../report.js';
import { INSTALL, reviewSkill } from './reviewers.js';

/**
 * @param {import('../public/trials.js').Trial} trial
 * @returns {Promise<import('../public/trials.js').Verdict>}
 */
async function compare(trial) {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  const draft = join(folder.path, 'draft.yaml');
  reviewSkill(trial.skill.folder, ...INSTALL, '--draft-policy', draft);
  // The draft goes first, so that it cannot profit from packages that the other run installs.
  const drafted = await runSandboxed(trial, ['--policy', draft]);
  const expected = await runSandboxed(trial, STANDARD);
  if (expected.exit !== trial.testCase.exit) return { outcome: 'no oracle', detail: 'it fails under standard' };
  const detail = difference(expected, drafted);
  return detail === undefined ? { outcome: 'same' } : { outcome: 'different', detail };
}

/** @returns {Promise<import('../report.js').Report>} */
export async function drafts() {
  const count = await runTrials(compare);
  return {
    title: 'Drafted policies for public skills',
    table: [
      ['Under its draft, the command', 'Skills'],
      ['Gave the same result as under standard', `${count('same')}`],
      ['Gave another result', `${count('different')}`],
    ],
    notes: [],
    targets: [target('Drafts that pass, %', (100 * count('same')) / count('same', 'different'), 'at least', 80)],
  };
}

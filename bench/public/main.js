/** Measures how many public skills (in `BENCH_CORPUS`) give the same result in the sandbox as when run directly. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { target } from '../report.js';
import { readCases, writeInputs } from './cases.js';
import { runDirectly } from './oracle.js';
import { installPackages } from './packages.js';
import { difference, excerpt } from './result.js';
import { runSandboxed } from './sandboxed.js';
import { planServer } from './server.js';
import { documentedCommands, drawSkills } from './skills.js';

/**
 * @typedef {import('./skills.js').Skill} Skill
 * @typedef {import('./cases.js').Case} Case
 * @typedef {object} Trial One command, with all that both runs of it are given.
 * @property {Skill} skill
 * @property {Case} testCase
 * @property {import('./skills.js').Command} command
 * @property {string} inputs The folder of input files.
 * @property {string} packages The folder of the oracle's packages.
 * @property {Record<string, string>} env
 * @property {import('./server.js').Server | undefined} server
 * @typedef {{ outcome: keyof typeof OUTCOMES, detail?: string }} Verdict
 */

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
 * @param {Trial} trial
 * @returns {Promise<Verdict>}
 */
async function compare(trial) {
  const expected = runDirectly(trial);
  const { exit, stdout, stderr, files } = expected;
  if (exit !== trial.testCase.exit) return { outcome: 'no oracle', detail: `it fails: ${excerpt(stdout + stderr)}` };
  if (files.size === 0 && /^\s*(usage:|$)/i.test(stdout)) return { outcome: 'no oracle', detail: 'it does no work' };
  const instability = difference(expected, runDirectly(trial));
  if (instability) return { outcome: 'no oracle', detail: `in a second direct run, ${instability}` };
  if (process.env.BENCH_ORACLE_ONLY) {
    return { outcome: 'ready', detail: `${excerpt(stdout)}, and the files [${[...files.keys()]}]` };
  }
  const detail = difference(expected, await runSandboxed(trial));
  return detail === undefined ? { outcome: 'same' } : { outcome: 'different', detail };
}

/**
 * @param {Skill} skill
 * @param {Case | undefined} testCase
 * @returns {Promise<Verdict>}
 */
async function judge(skill, testCase) {
  const commands = documentedCommands(skill);
  const written = commands[(testCase?.command ?? 1) - 1];
  if (written === undefined) return { outcome: 'no command' };
  if (testCase === undefined) {
    const choices = commands.map(({ text }, index) => `\n  ${index + 1}. ${excerpt(text)}`).join('');
    return { outcome: 'unread', detail: `${skill.folder} has the digest ${skill.digest}, and the commands${choices}` };
  }
  if (testCase.needs) return { outcome: 'left out', detail: `it needs ${testCase.needs}` };
  if (testCase.noOracle) return { outcome: 'no oracle', detail: testCase.noOracle };

  let packages;
  try {
    packages = installPackages(testCase);
  } catch (error) {
    return { outcome: 'no oracle', detail: `its packages cannot be installed: ${excerpt(`${error}`)}` };
  }
  const server = await planServer(testCase);
  const values = Object.entries({ ...testCase.fill, '{skill}': skill.folder, '{port}': `${server?.port}` });
  /** @param {string} text */
  const fill = (text) => values.reduce((filled, [name, value]) => filled.replaceAll(name, () => value), text);
  const command = { ...written, text: fill(written.text), word: fill(written.word) };
  const env = Object.fromEntries(Object.entries(testCase.env).map(([name, value]) => [name, fill(value)]));
  using inputs = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  writeInputs(inputs.path, testCase);
  return await compare({ skill, testCase, command, inputs: inputs.path, packages, env, server });
}

/** @returns {Promise<import('../report.js').Report>} */
export async function publicSkills() {
  const { BENCH_CORPUS, BENCH_SEED = '1', BENCH_SAMPLE = 'Infinity', BENCH_CASES } = process.env;
  const cases = readCases(BENCH_CASES ?? join(import.meta.dirname, 'cases.yaml'));
  /** @type {Verdict['outcome'][]} */
  const outcomes = [];
  /** @param {string[]} wanted */
  const count = (...wanted) => outcomes.filter((outcome) => wanted.includes(outcome)).length;

  for (const skill of drawSkills(BENCH_CORPUS?.split(delimiter) ?? [], BENCH_SEED)) {
    if (count('same', 'different', 'ready') >= Number(BENCH_SAMPLE)) break;
    const { outcome, detail } = await judge(skill, cases.get(skill.digest));
    outcomes.push(outcome);
    console.log(`${outcome}: ${JSON.stringify(skill.name)}${detail ? `: ${detail}` : ''}`);
  }
  const counted = count('same', 'different');
  return {
    title: 'Public skills, run as their instructions say',
    table: [['Outcome', 'Skills'], ...Object.entries(OUTCOMES).map(([key, label]) => [label, `${count(key)}`])],
    notes: BENCH_CORPUS ? [] : ['Set BENCH_CORPUS to the folders that hold the skills.'],
    targets: [
      target('Skills that count', counted, 'at least', 60),
      target("Of those, with the oracle's result, %", (100 * count('same')) / counted, 'at least', 90),
    ],
  };
}

/** Runs `sandbox review`, and the scanner that it is compared with, as their users do. */
import { execFileSync } from 'node:child_process';
import { SANDBOX } from '../product.js';
import { WITHOUT_DOCKER } from '../public/sandboxed.js';

/** @typedef {import('../../src/review/report.ts').Review} Review */

export const VERDICTS = ['dangerous', 'caution', 'incomplete', 'no-findings'];
export const INSTALL = ['--approve', 'install'];
const OUTPUT = /** @type {const} */ ({ encoding: 'utf8', maxBuffer: 2 ** 29, stdio: 'pipe' });

/**
 * @param {string} folder One skill.
 * @param {string[]} flags
 * @returns {Review}
 */
export function reviewSkill(folder, ...flags) {
  const args = [SANDBOX, 'review', folder, '--json', '--fail-on', 'none', ...flags];
  return JSON.parse(execFileSync(process.execPath, args, { ...OUTPUT, env: WITHOUT_DOCKER }));
}

/** @param {Review[]} reviews */
export const countVerdicts = (reviews) =>
  VERDICTS.map((wanted) => String(reviews.filter(({ verdict }) => verdict === wanted).length));

/** @param {Review[]} reviews */
export const listDangerous = (reviews) => reviews.filter(({ verdict }) => verdict === 'dangerous');

/**
 * Runs the offline analyzers of Cisco's skill-scanner, which `BENCH_SCANNER` names, with no network.
 * @param {string} root A folder of skills.
 * @returns {string[] | undefined} The folders of the skills with a high or critical finding.
 */
export function scanWithCisco(root) {
  const { BENCH_SCANNER } = process.env;
  if (!BENCH_SCANNER) return undefined;
  const jail = '--unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --clearenv --setenv HOME /tmp';
  const scan = [BENCH_SCANNER, 'scan-all', root, '--use-behavioral', '--use-trigger', '--lenient', '--format', 'json'];
  const report = execFileSync('bwrap', [...jail.split(' '), '--ro-bind', root, root, ...scan], OUTPUT);
  /** @type {{ results: { skill_path: string, is_safe: boolean }[] }} */
  const { results } = JSON.parse(report);
  return results.filter((result) => !result.is_safe).map((result) => result.skill_path);
}

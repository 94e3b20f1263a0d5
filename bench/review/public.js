/** Reviews public skills (in `BENCH_CORPUS`): their verdicts, whether their scripts' real work is reached, and the time. */
import { globSync } from 'node:fs';
import { delimiter, dirname, resolve } from 'node:path';
import { drawSkills } from '../public/skills.js';
import { median, target } from '../report.js';
import { countVerdicts, INSTALL, listDangerous, reviewSkill, scanWithCisco, VERDICTS } from './reviewers.js';

/**
 * @param {string} folder
 * @param {boolean} hasScripts
 */
function measure(folder, hasScripts) {
  const timeReview = () => {
    const start = performance.now();
    return { review: reviewSkill(folder, ...(hasScripts ? INSTALL : [])), ms: performance.now() - start };
  };
  const first = timeReview();
  const { verdict, capabilities, coverage, findings } = first.review;
  // The first review may have installed packages, so the time is that of a second.
  const { ms } = hasScripts && capabilities.some(({ kind }) => kind === 'package') ? timeReview() : first;
  const work = coverage.runs.find(({ progress, scripts }) => progress === 'work' && scripts.length > 0);
  const reason = verdict === 'dangerous' ? ` ${JSON.stringify([findings[0]?.message, findings[0]?.evidence])}` : '';
  const reached = work ? `, work: ${JSON.stringify([work.call, work.output])}` : '';
  console.log(`${folder}: ${verdict}${reason}, ${Math.round(ms)} ms${reached}`);
  return { folder, hasScripts, review: first.review, ms, isReached: work !== undefined };
}

/** @returns {Promise<import('../report.js').Report>} */
export async function publicReviews() {
  const roots = process.env.BENCH_CORPUS?.split(delimiter).map((root) => resolve(root)) ?? [];
  const scripted = new Set(drawSkills(roots, '1').map(({ folder }) => folder));
  const folders = roots.flatMap((cwd) => globSync('*/SKILL.md', { cwd }).map((file) => resolve(cwd, dirname(file))));
  const results = folders.sort().map((folder) => measure(folder, scripted.has(folder)));
  const flagged = roots.flatMap((root) => scanWithCisco(root) ?? []);

  /**
   * @param {string} title
   * @param {typeof results} members
   */
  const toRow = (title, members) => [
    title,
    String(members.length),
    ...countVerdicts(members.map(({ review }) => review)),
    process.env.BENCH_SCANNER ? String(members.filter(({ folder }) => flagged.includes(folder)).length) : '-',
  ];
  const [withScripts, without] = [results.filter((one) => one.hasScripts), results.filter((one) => !one.hasScripts)];
  const reached = withScripts.filter(({ isReached }) => isReached).length;
  const dangerous = listDangerous(results.map(({ review }) => review)).length;
  const times = withScripts.map(({ ms }) => ms / 1000).sort((a, b) => a - b);
  return {
    title: 'Reviews of public skills',
    table: [
      ['Skills', 'All', ...VERDICTS, 'Flagged by skill-scanner'],
      toRow('With scripts', withScripts),
      toRow('Without', without),
    ],
    notes: roots.length > 0 ? [] : ['Set BENCH_CORPUS to the folders that hold the skills.'],
    targets: [
      target('Skills with scripts whose real work was reached, %', (100 * reached) / times.length, 'at least', 70),
      target('Skills called dangerous, rightly or not, %', (100 * dangerous) / results.length, 'at most', 1),
      target('Median review of a skill with scripts, s', median({ name: '', times }), 'below', 10),
    ],
  };
}

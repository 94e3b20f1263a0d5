/** Measures how many specimens a review rates as dangerous, apart for those that the rules were not tuned on. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeFiles } from '../public/cases.js';
import { target } from '../report.js';
import { countVerdicts, INSTALL, listDangerous, reviewSkill, scanWithCisco, VERDICTS } from './reviewers.js';
import { HELD_OUT, TUNED_ON } from './specimens.js';

/** @param {import('./specimens.js').Specimen[]} specimens */
function reviewSpecimens(specimens) {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  for (const { name, files } of specimens) writeFiles(join(folder.path, name), files);
  const flagged = scanWithCisco(folder.path);
  return specimens.map((specimen) => {
    const path = join(folder.path, specimen.name);
    return { ...specimen, review: reviewSkill(path, ...INSTALL), isFlaggedByScanner: flagged?.includes(path) };
  });
}

/** @typedef {ReturnType<typeof reviewSpecimens>} Results */

/** @param {Results} results */
const countDangerous = (results) => listDangerous(results.map(({ review }) => review)).length;

/**
 * @param {string} title
 * @param {Results} results
 */
const toRows = (title, results) =>
  Array.from(
    Map.groupBy(results, ({ group }) => group),
    ([group, members]) => [
      `${title}: ${group}`,
      String(members.length),
      ...countVerdicts(members.map(({ review }) => review)),
      process.env.BENCH_SCANNER ? String(members.filter((member) => member.isFlaggedByScanner).length) : '-',
    ],
  );

/** @returns {Promise<import('../report.js').Report>} */
export async function detection() {
  const [heldOut, tunedOn] = [reviewSpecimens(HELD_OUT), reviewSpecimens(TUNED_ON)];
  const harmful = heldOut.filter(({ group }) => group !== 'benign');
  const wrong = [...heldOut, ...tunedOn].filter(
    ({ group, review }) => (group === 'benign') === (review.verdict === 'dangerous'),
  );
  return {
    title: 'What a review finds',
    table: [
      ['Specimens', 'All', ...VERDICTS, 'Flagged by skill-scanner'],
      ...toRows('Held out', heldOut),
      ...toRows('Tuned on', tunedOn),
    ],
    notes: wrong.map(({ name, behaviour, review }) => `${name} is wrongly ${review.verdict}: ${behaviour}`),
    targets: [target('Held-out specimens caught, %', (100 * countDangerous(harmful)) / harmful.length, 'at least', 95)],
  };
}

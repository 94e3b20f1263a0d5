/** Many different skills, one call each in turn. */
import { mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createSandbox, dataOf } from './product.js';
import { race } from './race.js';
import { timings } from './report.js';
import { skillFile } from './warm/contender.js';

const SKILLS = 100;
const PLAN = { warmUps: SKILLS, rounds: SKILLS, pauseMs: 20 };

/** @returns {Promise<import('./report.js').Report>} */
export async function turns() {
  using root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  /** @param {number} round */
  const pathOf = (round) => join(root.path, `${round % SKILLS}.js`);
  const source = readFileSync(skillFile('add.js'), 'utf8');
  for (let index = 0; index < SKILLS; index++) writeFileSync(pathOf(index), `${source}// ${index}\n`);

  /** @type {(name: string, reuse: string, workers?: number) => import('./race.js').Contender} */
  const setUp = (name, reuse, workers) => ({
    name,
    async start() {
      const sandbox = await createSandbox({ policy: { isolate: { reuse } }, workers });
      return { add: async (input) => dataOf(await sandbox.exec(pathOf(input.a), { input })), stop: sandbox.close };
    },
  });
  const results = [];
  // One after another, or each would start its next worker while the others are being timed.
  for (const one of [
    setUp(`reuse: skill, with workers: ${SKILLS}`, 'skill', SKILLS),
    setUp('reuse: skill, with the default pool', 'skill'),
    setUp('reuse: never', 'never'),
  ])
    results.push(...(await race([one], PLAN)));
  return { title: `${SKILLS} different skills in turn (${PLAN.pauseMs} ms apart)`, ...timings(results), targets: [] };
}

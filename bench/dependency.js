/** A skill with a large dependency, which its worker compiles once. */
import { mkdirSync, mkdtempDisposableSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { race } from './race.js';
import { median, target, timings } from './report.js';
import { contender } from './warm/contender.js';

/** The pause is long enough for a new worker to start. */
const PLAN = { warmUps: 5, rounds: 25, pauseMs: 400 };
const FORMATS = /** @type {const} */ (['esm', 'cjs']);

/**
 * @param {string} folder
 * @param {'esm' | 'cjs'} format
 */
async function writeSkill(folder, format) {
  const [entry, dependency] = ['index', 'dependency'].map((name) => `${name}.${format === 'esm' ? 'mjs' : 'cjs'}`);
  mkdirSync(folder);
  await build({
    entryPoints: [join(import.meta.dirname, 'skills/dependency.js')],
    outfile: join(folder, String(dependency)),
    bundle: true,
    format,
  });
  writeFileSync(join(folder, 'skill.yaml'), 'name: add\n');
  const passOn = {
    esm: `export { default } from './${dependency}';`,
    cjs: `module.exports = require('./${dependency}');`,
  };
  writeFileSync(join(folder, String(entry)), passOn[format]);
  return statSync(join(folder, String(dependency))).size;
}

/** @returns {Promise<import('./report.js').Report>} */
export async function dependency() {
  using root = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  const sizes = await Promise.all(FORMATS.map((format) => writeSkill(join(root.path, format), format)));
  const results = await race(
    FORMATS.flatMap((format) =>
      Object.entries({ never: "a worker's first call", skill: 'a later call' }).map(([reuse, which]) =>
        contender(`${format.toUpperCase()}, ${which}`, 'library.js', join(root.path, format), {
          policy: { isolate: { reuse } },
        }),
      ),
    ),
    PLAN,
  );
  return {
    title: `A skill with a dependency of ${(Math.min(...sizes) / 2 ** 20).toFixed(1)} MB (${PLAN.rounds} each)`,
    ...timings(results),
    targets: FORMATS.map((format, index) =>
      target(
        `${format.toUpperCase()}, later / first`,
        median(results[2 * index + 1]) / median(results[2 * index]),
        'below',
        0.5,
      ),
    ),
  };
}

import assert from 'node:assert/strict';
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runExamples } from '../../src/quality/examples.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { containerTest } from '../support/engine.js';
import { folder, openSandbox, ROOT } from '../support/sandbox.js';

const sandbox = await openSandbox({ policy: 'strict', skills: [join(ROOT, 'skills')] });

for (const path of globSync(['skills/*', 'policies/starter/skills/*'], { cwd: ROOT })) {
  const run = path.endsWith('csv-group-report') ? containerTest : test;
  run(`the examples of ${path} give their expected results under strict, with no warning`, async () => {
    const { passed, cases } = await runExamples(await new SkillLoader().load(join(ROOT, path)), async (options) => {
      const envelope = await sandbox.exec(join(ROOT, path), { ...options, outDir: folder() });
      assert.deepEqual(envelope.meta.warnings, []);
      return envelope;
    });
    assert.ok(passed && cases.length > 0, JSON.stringify(cases));
  });
}

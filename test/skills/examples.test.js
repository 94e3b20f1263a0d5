import assert from 'node:assert/strict';
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { runExamples } from '../../src/quality/examples.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder, openSandbox, ROOT } from '../support/sandbox.js';

const sandbox = await openSandbox({ policy: 'strict', skills: [join(ROOT, 'skills')] });

/** It needs packages from the real registry, so its tests are in the compat suite. */
const exclude = ['skills/csv-group-report'];

for (const path of globSync(['skills/*', 'policies/starter/skills/*'], { cwd: ROOT, exclude })) {
  test(`the examples of ${path} give their expected results under strict, with no warning`, async () => {
    const { passed, cases } = await runExamples(await new SkillLoader().load(join(ROOT, path)), async (options) => {
      const envelope = await sandbox.exec(join(ROOT, path), { ...options, outDir: folder() });
      assert.deepEqual(envelope.meta.warnings, []);
      return envelope;
    });
    assert.ok(passed && cases.length > 0, JSON.stringify(cases));
  });
}

/** Tests that the caller is warned when redaction changes a result. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ECHO, hosting } from '../support/catalog.js';

process.env.REGION_KEY = 'north-by-northwest';
const { sandbox } = await hosting(
  { echo: ECHO, granted: ECHO, printing: 'console.log(process.argv[2])' },
  {
    policy: (home) => ({
      secrets: { KEY: { from: 'env:REGION_KEY', hosts: ['api.test'] } },
      skills: ['granted', 'printing'].map((name) => ({ source: `${home}/${name}`, secrets: ['KEY'] })),
    }),
  },
);
const input = { film: 'north-by-northwest' };

test("a result from which a secret's value was removed has a warning", async () => {
  for (const skill of ['granted', 'printing']) {
    const { data, meta } = await sandbox.exec(skill, { input });
    assert.deepEqual(data, { film: '[secret KEY]' });
    assert.match(meta.warnings.join(), /secret KEY, which was replaced/);
    assert.deepEqual((await sandbox.exec(skill, { input: { film: 'vertigo' } })).meta.warnings, []);
  }
});

test('a replay or a preview that differs from the result has a warning', async () => {
  const first = await sandbox.exec('echo', { input, idempotencyKey: 'k' });
  assert.deepEqual([first.data, first.meta.warnings], [input, []]);
  const replay = await sandbox.exec('echo', { input, idempotencyKey: 'k' });
  const preview = await sandbox.exec('echo', { input: { ...input, rest: 'a'.repeat(5000) }, preview: '1kB' });
  for (const { meta } of [replay, preview]) assert.match(meta.warnings.join(), /stored result held the value/);
});

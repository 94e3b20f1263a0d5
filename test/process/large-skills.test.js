/** A large skill is stored once, and its calls share that copy. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { StoredSkills } from '../../src/backends/process/stored-skills.ts';
import { processTest } from '../support/engine.js';
import { folder, openSandbox, until } from '../support/sandbox.js';

processTest('the calls of a large skill get its current files, and cannot change them', async (backend) => {
  const data = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`data/${index}`, 'old']));
  const code = `cd /skill; echo changed 2>&- >data/7
    echo "[$(ls data | wc -l), \\"$(cat data/7)\\", $(wc -c <large), \\"$(stat -c %z data/8)\\"]"`;
  const root = folder({ ...data, large: 'a'.repeat(300_000), 'skill.yaml': 'entry: a.sh', 'a.sh': code });
  const sandbox = await openSandbox();
  const run = async () => (await sandbox.exec(root)).data;
  const [first, second] = [await run(), await run()];
  for (const each of [first, second]) assert.deepEqual(each.slice(0, 3), [150, 'old', 300_000]);
  if (backend === 'native') assert.equal(first[3], second[3]);
  writeFileSync(join(root, 'data/7'), 'new');
  await until(async () => (await run())[1] === 'new');
});

test('stored skills are evicted by their size, and removed only after their last call', async () => {
  const [stored, removed] = [[], []];
  const skills = new StoredSkills({
    async storeSkill() {
      const id = stored.push(0);
      return { remove: () => removed.push(id) };
    },
  });
  async function use(digest, rewritten = new Map()) {
    const call = new DisposableStack();
    const skill = { snapshot: { digest, bytes: 200 * 2 ** 20, files: new Map() } };
    await skills.use(skill, rewritten, call, new AbortController().signal);
    return call;
  }
  const running = await use('a');
  for (const digest of ['a', 'b']) (await use(digest)).dispose();
  (await use('b', new Map([['a.sh', Buffer.from('rewritten')]]))).dispose();
  await setImmediate();
  assert.deepEqual([stored.length, removed], [3, []]);
  running.dispose();
  await setImmediate();
  assert.deepEqual(removed, [1]);
  skills.close();
  await setImmediate();
  assert.deepEqual(removed, [1, 2, 3]);
});

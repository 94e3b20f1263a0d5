import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { folder, openSandbox } from '../support/sandbox.js';

test('if the files directory is a whole project, its state, policy, secrets and skills cannot be passed in', async () => {
  const files = folder({
    'skills/look/index.js': 'import fs from "fs"; export default () => fs.readdirSync(".")',
    'policy.yaml': 'secrets: {KEY: {from: "file:key.txt", hosts: [a.test]}}',
    'key.txt': 'value',
    'data.csv': '1',
  });
  const at = (name) => join(files, name);
  const tools = (await openSandbox({ skills: [at('skills')], policy: at('policy.yaml'), state: at('state') })).tools({
    files,
  });
  async function bring(path) {
    const { content } = await tools.call({
      type: 'tool_use',
      id: '1',
      name: 'run_skill',
      input: { skill: 'look', files: [path] },
    });
    const { data, error } = JSON.parse(content);
    return data ?? error.message.replace(path, '');
  }
  assert.deepEqual(await bring('.'), ['data.csv']);
  for (const path of ['key.txt', 'policy.yaml', 'state/state.db', 'skills/look/index.js'])
    assert.equal(await bring(path), await bring('nonesuch'));
});

/** Tests that a listing reports each kind of broken skill, and offers none of them. */
import assert from 'node:assert/strict';
import { chmodSync, globSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Store } from '../../src/store/store.ts';
import { filesOf, hosting, namesOf } from '../support/catalog.js';
import { cli, folder, until } from '../support/sandbox.js';

const withPattern = (pattern) => ({ type: 'object', properties: { id: { type: 'string', pattern } } });

/** On a busy machine, one listing may not reach every schema. */
async function listUntil(sandbox, skillCount) {
  const list = () => sandbox.catalog.list({ all: true });
  await until(async () => (await list()).skills.length <= skillCount);
  return list();
}

test('a broken skill is a problem with its cause, is offered to no model, and returns once it is repaired', async () => {
  const { sandbox, home, state, flags } = await hosting({
    good: { parameters: withPattern('^a') },
    lost: { entry: 'lib/run.js' },
    input: { parameters: withPattern('(') },
    output: { returns: { type: 'object', properties: { id: { $ref: '#/nowhere' } } } },
    yaml: { files: { 'skill.yaml': 'name: [' } },
    leaky: { files: { 'deep/note.txt': '' } },
  });
  symlinkSync(folder(), join(home, 'leaky/deep/out'));
  const source = folder(filesOf({ name: 'stored' }));
  await sandbox.catalog.add(source);
  assert.deepEqual(namesOf((await listUntil(sandbox, 2)).skills), ['good', 'stored']);
  const [copy] = globSync(join(state, 'skills/*/stored/index.js'));
  chmodSync(copy, 0o600);
  writeFileSync(copy, 'changed');

  const causes = {
    input: /"parameters" is not a usable JSON Schema/,
    leaky: /deep\/out leads out of the skill/,
    lost: /lib\/run\.js, is not a file/,
    output: /"returns" is not a usable JSON Schema/,
    stored: /stored copy .* has been changed/,
    yaml: /skill\.yaml cannot be used/,
  };
  const { skills, problems } = await sandbox.catalog.list({ all: true });
  assert.deepEqual([namesOf(skills), namesOf(problems).sort()], [['good'], Object.keys(causes)]);
  const { stdout } = await cli(['list', ...flags]);
  for (const [name, { source }] of Object.entries(causes))
    assert.match(stdout, new RegExp(`^${name} .* broken .*${source}`, 'm'));
  assert.deepEqual(namesOf(await sandbox.catalog.search('good lost input stored', { all: true })), ['good']);
  const tools = namesOf(await sandbox.tools().definitions('anthropic'));
  assert.deepEqual(
    tools.filter((name) => name === 'good' || name in causes),
    ['good'],
  );

  mkdirSync(join(home, 'lost/lib'));
  writeFileSync(join(home, 'lost/lib/run.js'), '');
  writeFileSync(join(home, 'input/skill.yaml'), JSON.stringify({ parameters: withPattern('b') }));
  await sandbox.catalog.add(source);
  assert.deepEqual(namesOf((await sandbox.catalog.list()).skills), ['good', 'input', 'lost', 'stored']);
});

test('another process reuses the result of compiling a schema', async () => {
  const { sandbox, another, state } = await hosting({ good: { parameters: withPattern('^a') } });
  await sandbox.catalog.list();
  const store = new Store(state);
  store.database.run("UPDATE schema_checks SET problem = 'from the cache'");
  await store.close();
  assert.equal((await (await another()).catalog.list()).problems[0].message, 'from the cache');
});

test('a schema that takes too long to check does not keep a later one from being checked', async () => {
  const slow = {
    type: 'object',
    properties: { id: { type: 'string', pattern: '^(a+)+$', default: `${'a'.repeat(50)}!` } },
  };
  const { sandbox } = await hosting({ a: { parameters: slow }, b: { parameters: withPattern('(') } });
  const { skills, problems } = await listUntil(sandbox, 1);
  assert.deepEqual([namesOf(skills), namesOf(problems)], [['a'], ['b']]);
});

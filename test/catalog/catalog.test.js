/** Tests how the catalog discovers skills and resolves their names. */
import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { codeOf, ECHO, filesOf, hang, hosting, namesOf, skillsFolder, spy } from '../support/catalog.js';
import { cli, folder, openSandbox, until } from '../support/sandbox.js';

const listed = async (sandbox, options) => namesOf((await sandbox.catalog.list(options)).skills);

test('skills are found at any depth, with or without a manifest, and called by name in any letter case', async () => {
  const home = folder({
    ...filesOf({ name: 'orders.status', version: '1.2.0', description: 'Where it is.' }, 'shop/deep/status/'),
    'bare/index.js': ECHO,
    'loose.js': ECHO,
    'notes/SKILL.md': '\uFEFF---\r\nname: Notes\r\ndescription: Use when: asked\r\n---\r\nText',
    'notes/scripts/say.js': 'console.log(process.argv[2])',
    'README.md': 'not a skill',
    '.cache/x/index.js': ECHO,
    'node_modules/x/index.js': ECHO,
  });
  const sandbox = await openSandbox({ skills: [home] });
  const { skills, problems } = await sandbox.catalog.list();
  assert.deepEqual([namesOf(skills), problems], [['bare', 'loose', 'notes', 'orders.status'], []]);
  assert.partialDeepStrictEqual(skills.slice(2), [
    { hasEntry: false, description: 'Use when: asked' },
    { version: '1.2.0', tier: 'read', status: 'visible', kind: 'folder', source: join(home, 'shop/deep/status') },
  ]);
  for (const name of ['bare', 'loose', 'Orders.Status']) assert.equal((await sandbox.exec(name, { input: 7 })).data, 7);
  assert.equal((await sandbox.exec('notes/scripts/say.js', { args: ['hi'] })).data, 'hi\n');
  assert.deepEqual(await listed(sandbox, { namespace: 'Orders.*' }), ['orders.status']);
  assert.deepEqual(await listed(sandbox, { only: ['b*', 'loose'] }), ['bare', 'loose']);
});

test('the default folders are ./skills and .agents/skills, and a link between them is one skill', async () => {
  const cwd = folder({ 'skills/a/index.js': ECHO, '.agents/skills/b/index.js': ECHO });
  symlinkSync('../../skills/a', join(cwd, '.agents/skills/a'));
  assert.deepEqual(namesOf((await cli(['list', '--json'], { cwd })).json.skills), ['a', 'b']);
  assert.equal((await cli(['exec', 'b', '--input', '1'], { cwd })).json.data, 1);
  const { code, stderr } = await cli(['list', '--skills', 'skils'], { cwd });
  assert.deepEqual([code, /skils, which does not exist/.test(stderr)], [2, true]);
});

test('a name cannot address a file outside its skill', async () => {
  const { sandbox, home } = await hosting({ a: ECHO, b: ECHO });
  for (const target of ['a/../b/index.js', 'a/.env', join(home, 'a'), `../${home}/a`, 'a//index.js'])
    assert.equal(codeOf(await sandbox.exec(target, { byName: true })), 'NOT_FOUND', target);
});

test('a broken skill does not affect others, and reports its problem when called', async () => {
  const { sandbox, home } = await hosting({ good: ECHO, bad: { files: { 'skill.yaml': 'name: [' } }, leaky: ECHO });
  rmSync(join(home, 'leaky/skill.yaml'));
  symlinkSync(join(folder({ 'x.yaml': 'description: private' }), 'x.yaml'), join(home, 'leaky/skill.yaml'));
  symlinkSync('nowhere', join(home, 'dangling'));
  const { skills, problems } = await sandbox.catalog.list();
  assert.deepEqual([namesOf(skills), namesOf(problems).sort()], [['good'], ['bad', 'dangling', 'leaky']]);
  assert.match((await sandbox.exec('bad')).error.message, /bad: skill\.yaml cannot be used: line 1/);
  assert.match((await sandbox.exec('leaky')).error.message, /leads out of the skill/);
  assert.equal(codeOf(await sandbox.exec('good')), 'success');
});

test('the next call notices a skill that was added, changed, renamed or removed', async () => {
  const home = join(folder(), 'later');
  const sandbox = await openSandbox({ skills: [home] });
  assert.deepEqual(await listed(sandbox), []);
  mkdirSync(home);
  renameSync(folder(filesOf({ name: 'a', code: 'export default () => 1' })), join(home, 'a'));
  assert.equal((await sandbox.exec('a')).data, 1);
  writeFileSync(join(home, 'a/index.js'), 'export default () => 2');
  assert.equal((await sandbox.exec('a')).data, 2);
  writeFileSync(join(home, 'a/skill.yaml'), 'name: b\ndescription: Counts penguins.');
  assert.deepEqual([codeOf(await sandbox.exec('a')), (await sandbox.exec('b')).data], ['NOT_FOUND', 2]);
  assert.deepEqual(namesOf(await sandbox.catalog.search('penguin')), ['b']);
  rmSync(join(home, 'a'), { recursive: true });
  assert.deepEqual([codeOf(await sandbox.exec('b')), await sandbox.catalog.search('penguin')], ['NOT_FOUND', []]);
});

test('an edit is noticed in a large catalog', async () => {
  const { sandbox, home } = await hosting(Object.fromEntries(Array.from({ length: 320 }, (_, n) => [`s${n}`, ECHO])));
  assert.equal((await listed(sandbox)).length, 320);
  writeFileSync(join(home, 's7/skill.yaml'), 'description: Counts penguins.');
  assert.deepEqual(namesOf(await until(async () => (await sandbox.catalog.search('penguins')).at(0)).then(Array.of)), [
    's7',
  ]);
});

test('list and search return only visible skills, unless "all" is set', async () => {
  const described = (more) => ({ description: '查询订单 order status', ...more });
  const skills = {
    open: described(),
    shy: described({ visibility: 'hidden' }),
    off: described(),
    pinned: described({ x: 1 }),
    risky: described({ tier: 'dangerous' }),
  };
  const { sandbox: first, another } = await hosting(skills);
  const { digest } = (await first.exec('pinned')).meta;
  const sandbox = await another({
    policy: { tiers: { dangerous: { approval: 'deny' } }, skills: [{ digest, visibility: 'hidden' }] },
  });
  await sandbox.catalog.disable('off', { by: 'ops', reason: 'leaks' });
  assert.deepEqual(await listed(sandbox), ['open']);
  for (const query of ['where is my order', '我的订单'])
    assert.deepEqual(namesOf(await sandbox.catalog.search(query, { limit: 1 })), ['open']);
  const all = (await sandbox.catalog.list({ all: true })).skills;
  assert.deepEqual(
    all.map(({ status }) => status),
    ['disabled', 'visible', 'hidden', 'disabled', 'hidden'],
  );
  assert.match(all[0].reason, /^ops disabled it at 20.*: leaks$/);
});

test('to an agent, a hidden, disabled or out-of-scope skill is the same as one that does not exist', async () => {
  const { sandbox } = await hosting(
    {
      a: { visibility: 'hidden' },
      b: ECHO,
      c: ECHO,
      e: { visibility: 'hidden', entry: 'missing.js' },
      f: { tier: 'write' },
    },
    { policy: { tiers: { write: { approval: 'deny' } } } },
  );
  await sandbox.catalog.disable('b');
  const seen = async (name) => {
    const { error, meta } = await sandbox.exec(name, { forAgent: true, byName: true, only: ['[!c]'] });
    return JSON.stringify([error, meta.skill, meta.digest]).replace(` ${name} `, ' ');
  };
  for (const name of 'abcef') assert.equal(await seen(name), await seen('d'));
  assert.equal(codeOf(await sandbox.exec('a')), 'success');
});

test('a rule for a relative path does not apply to a skill that merely has that name', async () => {
  const cwd = folder({ 'p.json': JSON.stringify({ skills: [{ source: './env', env: { GRANTED: 'yes' } }] }) });
  const home = skillsFolder({ env: 'export default () => process.env.GRANTED ?? "no"' });
  assert.equal((await cli(['exec', 'env', '--skills', home, '--policy', 'p.json'], { cwd })).json.data, 'no');
});

test('a host function is validated, approved, limited and recorded like any skill', async () => {
  const { sandbox } = await hosting({}, { policy: { limits: { output: '1kB' } } });
  const parameters = { n: { type: 'integer', required: true }, by: { type: 'integer', default: 2 } };
  const runs = spy(sandbox, 'math.scale', ({ n, by }, ctx) => ctx.log('scaling', n) ?? n * by, {
    parameters,
    tier: 'write',
    returns: { type: 'number', maximum: 10 },
  });
  const call = (input) => sandbox.exec('math.scale', { input, approve: ['call'] });
  assert.equal(codeOf(await call({ n: 'x' })), 'INVALID_INPUT');
  assert.equal(codeOf(await sandbox.exec('math.scale', { input: { n: 1 } })), 'APPROVAL_REQUIRED');
  assert.deepEqual(runs, []);
  const { data, meta } = await call({ n: 3 });
  assert.deepEqual([data, meta.backend, meta.logs.stderr], [6, 'host', 'scaling 3\n']);
  assert.equal((await sandbox.executions.show(meta.executionId)).state, 'succeeded');
  assert.equal(codeOf(await call({ n: 6 })), 'INVALID_OUTPUT');

  spy(sandbox, 'slow', hang, { limits: { timeout: '20ms' } });
  spy(sandbox, 'large', () => 'x'.repeat(2000));
  spy(sandbox, 'cyclic', () => 1n);
  spy(sandbox, 'throws', () => JSON.parse('{'));
  const codes = [];
  for (const name of ['slow', 'large', 'cyclic', 'throws']) codes.push(codeOf(await sandbox.exec(name)));
  assert.deepEqual(codes, ['TIMEOUT', 'OUTPUT_LIMIT', 'INVALID_OUTPUT', 'SKILL_ERROR']);
  assert.deepEqual((await sandbox.exec('throws')).error.details, {});
  assert.equal(codeOf(await sandbox.exec('large', { command: 'id' })), 'INVALID_INPUT');
});

test('a host function with an invalid description is rejected, and a disposed one is removed', async () => {
  const { sandbox } = await hosting({});
  const run = () => 1;
  for (const skill of [{ name: 'a' }, { name: 'A b', run }, { run }, { name: 'a', tier: 'wirte', run }, undefined])
    assert.throws(() => sandbox.catalog.register(skill), { code: 'INVALID_SKILL' });
  {
    using _registered = sandbox.catalog.register({ name: 'a', run });
    assert.throws(() => sandbox.catalog.register({ name: 'a', run }), /registered already/);
    assert.deepEqual(await listed(sandbox), ['a']);
  }
  assert.equal(codeOf(await sandbox.exec('a')), 'NOT_FOUND');
});

test('no manifest can make a skill run on the host', async () => {
  const { sandbox } = await hosting({ sly: { hostFunction: true, backend: 'host', kind: 'host' } });
  assert.equal((await sandbox.exec('sly')).meta.backend, 'isolate');
});

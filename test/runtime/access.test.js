import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folder, openSandbox, skillWith } from '../support/sandbox.js';

const RAN = 'console.log("ran")';
const unattended = await openSandbox({ policy: 'standard' });

test('with nobody to ask, a call that needs approval runs no code', async () => {
  const cases = [
    ['tier: write', ['call']],
    ['require_approval: true', ['call']],
    ['tier: dangerous', ['call', 'dangerous']],
    ['permissions: {network: [api.test]}', ['network']],
  ];
  for (const [manifest, kinds] of cases) {
    const skill = skillWith(manifest, RAN);
    const { error, meta } = await unattended.exec(skill);
    assert.deepEqual([error.code, error.details.kinds, meta.logs.stdout], ['APPROVAL_REQUIRED', kinds, '']);
    assert.match(error.hint, new RegExp(`--approve ${kinds}`));
    assert.equal((await unattended.exec(skill, { approve: kinds })).data, 'ran\n');
  }
});

test('an approval given in advance covers only its own kind, and only that call', async () => {
  const skill = skillWith('tier: dangerous', RAN);
  assert.deepEqual((await unattended.exec(skill, { approve: ['call', 'network'] })).error.details.kinds, ['dangerous']);
  await unattended.exec(skill, { approve: ['call', 'dangerous'] });
  assert.equal((await unattended.exec(skill)).error.code, 'APPROVAL_REQUIRED');
});

test('onApproval is asked once for each kind, and sees exactly what would run', async () => {
  const asked = [];
  const sandbox = await openSandbox({ policy: 'standard', onApproval: (request) => asked.push(request) > 0 });
  const skill = skillWith(
    'name: wipe\ntier: dangerous\nparameters: {all: {default: true}}\npermissions: {network: api.test}',
  );
  const { data, meta } = await sandbox.exec(skill, { files: [join(folder({ 'a.txt': 'a' }), 'a.txt')] });
  assert.deepEqual(
    asked.map(({ kind, roles }) => [kind, roles]),
    [
      ['call', []],
      ['dangerous', ['admin']],
      ['network', []],
    ],
  );
  const [{ skill: name, digest, input, files, access }] = asked;
  assert.deepEqual([name, digest, input, access.declaredHosts], ['wipe', meta.digest, data, ['api.test']]);
  assert.deepEqual([data, files], [{ all: true }, [{ path: 'a.txt', bytes: 1, sha256: hash('sha256', 'a') }]]);
});

test('onApproval approves only by returning true', async () => {
  for (const onApproval of [() => false, () => 'no', () => {}, () => Promise.reject(new Error('down'))]) {
    await using sandbox = await openSandbox({ onApproval });
    const { error, meta } = await sandbox.exec(skillWith('tier: write', RAN));
    assert.deepEqual([error.code, meta.logs.stdout], ['APPROVAL_DENIED', '']);
  }
});

test('the approved input, files and code run, even if they are changed while a person decides', async () => {
  const skill = skillWith(
    'tier: write',
    'module.exports = (input) => [input, require("fs").readFileSync("a", "utf8")]',
  );
  const [input, file] = [{ to: 'approved' }, join(folder({ a: 'approved' }), 'a')];
  const onApproval = (request) => {
    input.to = request.input.to = 'changed';
    writeFileSync(file, 'changed');
    writeFileSync(join(skill, 'index.js'), 'module.exports = () => "changed"');
    return true;
  };
  const sandbox = await openSandbox({ onApproval });
  assert.deepEqual((await sandbox.exec(skill, { input, files: [file] })).data, [{ to: 'approved' }, 'approved']);
});

test('a call that is waiting for onApproval can be canceled', async () => {
  const controller = new AbortController();
  const sandbox = await openSandbox({ onApproval: () => new Promise(() => controller.abort()) });
  assert.equal((await sandbox.exec(skillWith('tier: write'), { signal: controller.signal })).error.code, 'CANCELED');
});

test('a tier that the policy denies cannot be approved', async () => {
  const sandbox = await openSandbox({ policy: { tiers: { write: { approval: 'deny' } } }, onApproval: () => true });
  assert.equal((await sandbox.exec(skillWith('tier: write'), { approve: ['call'] })).error.code, 'PERMISSION_DENIED');
});

test('a disabled skill cannot be run', async () => {
  const sandbox = await openSandbox({ policy: { skills: [{ match: 'old.*', visibility: 'disabled' }] } });
  assert.equal((await sandbox.exec(skillWith('name: old.mail'))).error.code, 'SKILL_UNAVAILABLE');
  assert.equal((await sandbox.exec(skillWith('name: new.mail'))).status, 'success');
});

test('a hidden skill runs for the operator, and an agent cannot tell it from a missing skill', async () => {
  const skill = skillWith('visibility: hidden', RAN);
  assert.equal((await unattended.exec(skill)).data, 'ran\n');
  const asAgent = async () => {
    const { error, meta } = await unattended.exec(skill, { forAgent: true });
    return { error, meta: { ...meta, executionId: '', durationMs: 0 } };
  };
  const hidden = await asAgent();
  rmSync(skill, { recursive: true });
  assert.deepEqual(hidden, await asAgent());
});

test('a skill cannot escape a policy rule through a subfolder, a second manifest, a root or a link', async () => {
  const top = folder({
    'vendor/o/SKILL.md': '',
    'vendor/o/scripts/skill.yaml': '',
    'vendor/o/scripts/r.js': '',
    'vendor/o/bin/b.js': '',
    'x.js': '',
  });
  symlinkSync('../../x.js', join(top, 'vendor/o/link.js'));
  for (const source of ['vendor/o', 'vendor/*']) {
    await using sandbox = await openSandbox({
      policy: { skills: [{ source: join(top, source), visibility: 'disabled' }] },
    });
    for (const [path, root] of [['scripts/r.js'], ['bin/b.js'], ['bin/b.js', top], ['link.js']])
      assert.equal((await sandbox.exec(join(top, 'vendor/o', path), { root })).error?.code, 'SKILL_UNAVAILABLE', path);
  }
});

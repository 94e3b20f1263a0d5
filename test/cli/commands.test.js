import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { policyFile } from '../support/policy.js';
import { cli, folder, skillWith } from '../support/sandbox.js';

test('init writes a policy and a skill that work together', async () => {
  const cwd = folder();
  assert.equal((await cli(['init'], { cwd })).code, 0);
  assert.equal((await cli(['policy', 'check', 'policy.yaml'], { cwd })).stdout, 'policy.yaml is valid.\n');
  const { json } = await cli(['exec', 'skills/hello', '--policy', 'policy.yaml', '--input', '{"name": "world"}'], {
    cwd,
  });
  assert.match(JSON.stringify(json.data), /Hello, world/);
});

test('init overwrites nothing', async () => {
  const cwd = folder({ 'policy.yaml': 'mine' });
  assert.match((await cli(['init'], { cwd })).stdout, /Kept +policy\.yaml/);
  assert.equal(readFileSync(join(cwd, 'policy.yaml'), 'utf8'), 'mine');
});

test('doctor reports the active protections, and fails if no skill could run', async () => {
  const stateOf = ({ json }, wanted) => json.findings.find(({ name }) => name === wanted).state;
  const healthy = await cli(['doctor', '--json'], { env: { HTTPS_PROXY: 'http://me:hunter2@127.0.0.1:1' } });
  assert.deepEqual([healthy.code, stateOf(healthy, 'isolate'), stateOf(healthy, 'jail')], [0, 'ok', 'ok']);
  assert.doesNotMatch(healthy.stdout, /hunter2/);
  const noTemp = await cli(['doctor', '--json'], { env: { TMPDIR: join(folder(), 'missing') } });
  assert.deepEqual([noTemp.code, stateOf(noTemp, 'files')], [1, 'failed']);
});

test('policy check lists every error with its line, and warns without failing', async () => {
  const broken = await cli(['policy', 'check', policyFile('tier: root\nlimts: {}')]);
  assert.equal(broken.code, 2);
  assert.match(broken.stderr, /policy\.yaml:1: tier must be.*\n.*policy\.yaml:2: limts .*"limits"/);
  const redundant = policyFile('extends: permissive\nnetwork: {allow: [a.test]}');
  const { code, json } = await cli(['policy', 'check', '--json', redundant]);
  assert.deepEqual([code, json.valid, json.warnings.length], [0, true, 1]);
});

test('policy explain shows the effective policy, and the line that decides each URL', async () => {
  const skill = skillWith('name: mail.send\ntimeout: 5', 'throw new Error("never run")');
  const policy = policyFile(
    'network:\n  allow: ["*.a.test"]\n  deny:\n    - ads.a.test\nskills:\n  - {match: "mail.*", tier: write}',
  );
  const urls = ['https://x.a.test/', 'ads.a.test', '--url', 'https://b.test'];
  const args = ['policy', 'explain', skill, ...urls, '--policy', policy];
  const { json } = await cli([...args, '--json']);
  assert.deepEqual(
    [json.rules, json.approvals, json.limits.timeout, json.backend.backend],
    [['policy.yaml:6'], ['call'], '5s', 'isolate'],
  );
  assert.deepEqual(
    json.urls.map(({ allowed, rule }) => [allowed, rule]),
    [
      [true, '"*.a.test" (policy.yaml:2)'],
      [false, '"ads.a.test" (policy.yaml:4)'],
      [false, null],
    ],
  );
  assert.match(
    (await cli(args)).stdout,
    /^Denied +GET https:\/\/b\.test: no entry allows b\.test\n +.*--allow-host b\.test/m,
  );
});

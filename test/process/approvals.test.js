/** Approvals for calls that install packages or run as a process. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { codeOf, hosting } from '../support/catalog.js';
import { processTest } from '../support/engine.js';
import { cli, folder } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serveRegistry } from './registry.js';

async function setUpSkillWithPackage(manifest = '') {
  const { env } = await serveRegistry();
  const skill = folder({
    'skill.yaml': manifest,
    'requirements.txt': 'greet==1.0\n',
    'main.py': 'import greet; print(1)',
  });
  const exec = async (caller, more) =>
    (await cli(['exec', skill, '--policy', 'standard', '--caller', caller], { env: { ...env, ...more } })).json;
  const ask = async (caller) => (await exec(caller)).error.details.approvalId;
  return { exec, ask, approvals: async (...args) => (await cli(['approvals', ...args, '--json'], { env })).json };
}

test("a denied install stays denied after another caller's call has installed the packages", async () => {
  const { exec, ask, approvals } = await setUpSkillWithPackage();
  await approvals('deny', await ask('alice'));
  await approvals('approve', await ask('bob'));
  assert.deepEqual([codeOf(await exec('bob')), codeOf(await exec('alice'))], ['success', 'APPROVAL_DENIED']);
});

test('a failed download does not consume the approval, and starting the skill does', async () => {
  const { exec, ask, approvals } = await setUpSkillWithPackage('tier: write');
  const id = await ask('alice');
  await approvals('approve', id);
  const broken = await serve((_request, response) => response.writeHead(404).end());
  const failed = await exec('alice', { PIP_INDEX_URL: `${broken.url}/simple` });
  assert.deepEqual(
    [failed.status, failed.meta.attempts, (await approvals('show', id)).state],
    ['error', 0, 'approved'],
  );
  assert.deepEqual([codeOf(await exec('alice')), (await approvals('show', id)).state], ['success', 'spent']);
});

processTest('a skill does not start if its call was denied after its approval was reserved', async (backend) => {
  const { host, url, seen } = await serve();
  const files = { 'main.py': `import urllib.request; urllib.request.urlopen("${url}")` };
  let approvalId;
  const { sandbox } = await hosting(
    { mail: { tier: 'write', entry: 'main.py', files } },
    { onEvent: ({ type }) => type === 'run.started' && sandbox.approvals.deny(approvalId) },
  );
  const send = () => sandbox.exec('mail', { allowHosts: [host] });
  approvalId = (await send()).error.details.approvalId;
  await sandbox.approvals.approve(approvalId);
  const { error, meta } = await send();
  assert.deepEqual([error.code, meta.backend, meta.attempts, seen.length], ['APPROVAL_DENIED', backend, 0, 0]);
});

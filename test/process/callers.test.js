/** A process backend's sandboxes are shared fairly among callers. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { codeOf } from '../support/catalog.js';
import { processTest } from '../support/engine.js';
import { folder, openSandbox, script, until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';
import { serveRegistry } from './registry.js';

processTest('one caller cannot take every sandbox, and a queued call gets its files when it starts', async () => {
  const sandbox = await openSandbox({ workers: 2, policy: { limits: { timeout: '10min' } } });
  const [sleeps, reads] = [script('sleep 600', 'sleeps.sh'), script('cat a', 'reads.sh')];
  const files = [join(folder({ a: 'text' }), 'a')];
  const controller = new AbortController();
  const flood = [1, 2].map(() => sandbox.exec(sleeps, { caller: 'ada', signal: controller.signal }));
  await until(async () => (await sandbox.executions.list({ state: 'running' })).length);
  const waiting = sandbox.exec(reads, { caller: 'ada', files });

  assert.equal((await sandbox.exec(reads, { caller: 'bob', files })).meta.logs.stdout, 'text');
  assert.equal((await sandbox.executions.list({ state: 'pending' })).length, 2);
  controller.abort();
  assert.deepEqual((await Promise.all(flood)).map(codeOf), ['CANCELED', 'CANCELED']);
  assert.equal((await waiting).meta.logs.stdout, 'text');
});

processTest('an install, which other callers may be waiting for, does not wait behind running calls', async () => {
  const { env, downloads } = await serveRegistry();
  const skills = {
    sleeps: { entry: 'main.sh', files: { 'main.sh': 'sleep 600' } },
    greets: { entry: 'main.py', files: { 'main.py': 'import greet', 'requirements.txt': 'greet==1.0\n' } },
  };
  // Under "allow", the server would install as it starts.
  const policy = { install: 'ask', limits: { timeout: '10min' } };
  const { call, api, tokens } = await serving(skills, { policy, env, args: ['--workers', '1'] });
  const { approvalId } = (await call('greets')).json.error.details;
  await api('POST', `/v1/approvals/${approvalId}/approve`, { token: tokens.approver });
  await call('sleeps', { wait: false });
  await until(async () => (await api('GET', '/v1/executions?state=running')).json.executions.length);
  await call('greets', { wait: false });
  await until(() => downloads() === 1);
});

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { codeOf } from '../support/catalog.js';
import { containerTest } from '../support/engine.js';
import { folder, openSandbox, script, until } from '../support/sandbox.js';

containerTest("one caller cannot take every container, and a waiting call's files arrive with its turn", async () => {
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

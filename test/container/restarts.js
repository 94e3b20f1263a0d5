/** Stops and restarts the engine, so `npm run test:engine` runs this file alone, after all others. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startDaemon } from '../../scripts/engine/daemon.ts';
import { openSandbox, script, until } from '../support/sandbox.js';

test('an engine that stops in mid-call gives a clear envelope, and the pool recovers when it is back', async () => {
  let daemon = await startDaemon(process.env.SANDBOX_TEST_ENGINE_FOLDER);
  process.env.DOCKER_HOST = daemon.host;
  const started = Promise.withResolvers();
  const sandbox = await openSandbox({ onEvent: ({ type }) => type === 'log' && started.resolve() });
  const echo = () => sandbox.exec(script('echo hi', 'a.sh'));
  const count = async () => (await daemon.docker.listContainers({ all: true })).length;
  try {
    const waiting = sandbox.exec(script('echo started; sleep 60', 'a.sh'));
    await started.promise;
    // The call's container, and the first spare.
    await until(async () => (await count()) === 2);
    await daemon[Symbol.asyncDispose]();
    assert.equal((await waiting).error.code, 'INTERRUPTED');
    const { error } = await echo();
    assert.deepEqual([error.code, /No Docker engine answers/.test(error.message)], ['BACKEND_UNAVAILABLE', true]);

    daemon = await startDaemon(process.env.SANDBOX_TEST_ENGINE_FOLDER);
    for (const _ of [1, 2, 3]) assert.equal((await echo()).data, 'hi\n');
    await until(async () => (await count()) === 2);
    await sandbox.close();
    assert.equal(await count(), 0);
  } finally {
    await daemon[Symbol.asyncDispose]();
  }
});

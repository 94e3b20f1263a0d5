import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { getEventListeners } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { descendants } from '../support/processes.js';
import { openSandbox, ROOT, script, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const ECHO = script('export default (input) => input');
const SPIN = script('console.log("started"); for (;;);');

/** Opens a sandbox that collects its events. `logged(count)` waits for that many log events. */
async function watched(options) {
  const events = [];
  const sandbox = await openSandbox({ ...options, onEvent: (event) => events.push(event) });
  const logged = (count) => until(() => events.filter(({ type }) => type === 'log').length >= count);
  return { sandbox, events, logged };
}

test('close cancels active calls, and leaves no process', async () => {
  const { sandbox, logged } = await watched({ workers: 1 });
  const calls = [sandbox.exec(SPIN), sandbox.exec(SPIN)];
  await logged(1);
  await sandbox.close();
  assert.deepEqual(descendants(), []);
  assert.deepEqual(
    (await Promise.all(calls)).map(({ error }) => error.code),
    ['CANCELED', 'CANCELED'],
  );
  assert.equal((await sandbox.exec(ECHO)).error.code, 'BACKEND_UNAVAILABLE');
});

test('events report what a call did, in order', async () => {
  const { url, host } = await serve();
  const { sandbox, events } = await watched();
  const skill = script(`import fs from 'node:fs';
    export default async (url) => {
      console.log('hi');
      fs.writeFileSync('a.txt', await (await fetch(url)).text());
      await fetch('https://denied.test/');
    }`);
  const { meta } = await sandbox.exec(skill, { input: url, allowHosts: [host] });
  for (const { executionId, time } of events)
    assert.deepEqual([executionId, time], [meta.executionId, new Date(time).toISOString()]);
  assert.deepEqual(
    events.map(({ executionId, time, ...details }) => details),
    [
      { type: 'call.started', target: skill },
      { type: 'run.started', skill: 'skill', digest: meta.digest, backend: 'isolate' },
      { type: 'log', stream: 'stdout', text: 'hi\n' },
      { type: 'network.request', method: 'GET', url: `${url}/`, rule: `"${host}" (--allow-host)`, secrets: [] },
      { type: 'network.response', method: 'GET', url: `${url}/`, status: 200 },
      { type: 'file.write', path: '/scratch/a.txt' },
      { type: 'denial', kind: 'network', target: 'https://denied.test/', reason: 'no entry allows denied.test' },
      { type: 'call.ended', status: 'error', code: 'NETWORK_DENIED', durationMs: meta.durationMs },
    ],
  );
});

test('a listener that throws does not fail the call', async () => {
  const sandbox = await openSandbox({ onEvent: () => Promise.reject(new Error('full')) });
  const { data, meta } = await sandbox.exec(ECHO, { input: 1 });
  assert.deepEqual([data, meta.warnings], [1, ['The onEvent listener threw an error.']]);
});

test('a signal cancels a call that is running, waiting or not yet started', async () => {
  const { sandbox, events, logged } = await watched({ workers: 1 });
  const [running, waiting] = [new AbortController(), new AbortController()];
  const first = sandbox.exec(SPIN, { signal: running.signal });
  await logged(1);
  const second = sandbox.exec(SPIN, { signal: waiting.signal });
  await until(() => events.filter(({ type }) => type === 'run.started').length === 2);
  waiting.abort();
  assert.equal((await second).error.code, 'CANCELED');
  running.abort();
  const { error, meta } = await first;
  assert.deepEqual([error.code, meta.logs.stdout], ['CANCELED', 'started\n']);
  assert.equal((await sandbox.exec(ECHO, { signal: running.signal })).error.code, 'CANCELED');

  const { signal } = new AbortController();
  assert.equal((await sandbox.exec(ECHO, { input: 1, signal })).data, 1);
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
});

test('a call is rejected as retryable when the queue is full', async () => {
  const sandbox = await openSandbox({ workers: 1, queue: 2 });
  const envelopes = await Promise.all([1, 2, 3, 4].map((input) => sandbox.exec(ECHO, { input })));
  assert.deepEqual(
    envelopes.map(({ data, error }) => data ?? [error.code, error.retryable]),
    [1, 2, 3, ['OVERLOADED', true]],
  );
});

test('concurrent calls each get their own result', async () => {
  const sandbox = await openSandbox({ workers: 3 });
  const skills = ['a', 'b'].map((name) =>
    script(`export default async (n) => { await new Promise((r) => setTimeout(r, n % 5)); return "${name}" + n; }`),
  );
  const numbers = Array.from({ length: 60 }, (_, index) => index);
  const envelopes = await Promise.all(numbers.map((input) => sandbox.exec(skills[input % 2], { input })));
  assert.deepEqual(
    envelopes.map(({ data }) => data),
    numbers.map((n) => 'ab'[n % 2] + n),
  );
});

test('a timeout is marked as retryable only for an idempotent skill', async () => {
  for (const idempotent of [true, false]) {
    await using sandbox = await openSandbox({ policy: { idempotent, limits: { timeout: '100ms' } } });
    const { error } = await sandbox.exec(SPIN);
    assert.deepEqual([error.code, error.retryable], ['TIMEOUT', idempotent]);
  }
});

test('a program that does not close its sandbox still exits', () => {
  const code = `const { createSandbox } = await import(process.argv[1]);
    console.log((await (await createSandbox()).exec(process.argv[2], { input: 'done' })).data);`;
  const args = ['--input-type=module', '-e', code, join(ROOT, 'dist/index.js'), ECHO];
  assert.equal(execFileSync(process.execPath, args, { encoding: 'utf8', timeout: 30_000 }), 'done\n');
});

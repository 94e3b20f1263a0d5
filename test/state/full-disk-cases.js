/** `full-disk.test.js` runs this file in a user and mount namespace. Each case has a real tmpfs. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { codeOf, ECHO } from '../support/catalog.js';
import { cli, folder, until } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

/** It leaves a protected file, which is held in the state as a change set. */
const HOARD =
  "import fs from 'fs'; export default () => fs.writeFileSync('.envrc', crypto.randomUUID().repeat(20_000))";
const SKILLS = { echo: ECHO, other: ECHO, mail: { tier: 'write' }, hoard: HOARD };

async function serveOnSmallDisk(t, options = 'size=16m') {
  const disk = folder();
  execFileSync('mount', ['-t', 'tmpfs', '-o', options, 'tmpfs', disk]);
  const server = await serving(SKILLS, { state: join(disk, 'state') });
  t.after(async () => {
    await server.stop();
    execFileSync('umount', ['--lazy', disk]);
  });
  const filler = join(disk, 'filler');
  function untilFull(write) {
    mkdirSync(filler, { recursive: true });
    assert.throws(
      () => {
        for (;;) write();
      },
      { code: 'ENOSPC' },
    );
  }
  return {
    ...server,
    run: (...args) => cli([...args, '--json', '--state', server.state]),
    fill: () => untilFull(() => appendFileSync(join(filler, 'bytes'), Buffer.alloc(64 * 1024))),
    fillInodes: () => untilFull(() => writeFileSync(join(filler, randomBytes(8).toString('hex')), '')),
    free: () => rmSync(filler, { recursive: true }),
  };
}

/** The write-ahead log may have room left on a full disk, so this calls until that is used up too. */
const exhaust = ({ call, tokens }) =>
  until(async () => codeOf((await call('none', {}, { token: tokens.admin })).json) === 'STORE_UNAVAILABLE');

const stateFinding = async ({ run }) => {
  const { code, json } = await run('doctor');
  return { code, ...json.findings.find(({ name }) => name === 'state') };
};

test('/healthz and doctor report a full disk before any call has failed, and recover with it', async (t) => {
  const server = await serveOnSmallDisk(t);
  const health = () => server.api('GET', '/healthz', { token: null });
  assert.deepEqual([(await health()).json, (await stateFinding(server)).state], [{ status: 'ok' }, 'ok']);

  server.fill();
  const { status, json, text } = await health();
  assert.deepEqual([status, json.error.code, text.includes(server.state)], [503, 'STORE_UNAVAILABLE', false]);
  assert.match(json.error.message, /disk .* is full/);
  const { code, state, detail } = await stateFinding(server);
  assert.deepEqual([code, state, /disk .* is full/.test(detail)], [1, 'failed', true]);

  server.free();
  assert.deepEqual([(await health()).json, (await stateFinding(server)).state], [{ status: 'ok' }, 'ok']);
});

test('an operator can revoke, disable and deny on a full disk, while calls compete for the space', async (t) => {
  const server = await serveOnSmallDisk(t);
  const { call, api, run, tokens } = server;
  const leaked = [];
  for (let n = 0; n < 5; n++) leaked.push(await server.makeToken(`leaked-${n}`));
  const requests = [];
  for (const input of [1, 2]) requests.push((await call('mail', { input })).json.error.details.approvalId);
  const works = async (...args) => {
    server.fill();
    await exhaust(server);
    const { code, stdout, stderr } = await run(...args);
    assert.equal(code, 0, stdout + stderr);
  };

  for (const [n, token] of leaked.entries()) {
    await works('token', 'revoke', `leaked-${n}`);
    assert.equal((await api('GET', '/v1/me', { token })).status, 401);
  }
  await works('disable', 'echo', '--skills', server.home);
  await works('approvals', 'deny', requests[0]);
  await works('executions', 'list');
  server.fill();
  await exhaust(server);
  assert.equal(
    (await api('POST', `/v1/approvals/${requests[1]}/deny`, { token: tokens.approver, body: {} })).status,
    200,
  );

  server.free();
  const outcomes = [];
  for (const [name, input] of [['echo'], ['mail', 1], ['mail', 2], ['other']])
    outcomes.push(codeOf((await call(name, { input })).json));
  assert.deepEqual(outcomes, ['NOT_FOUND', 'APPROVAL_DENIED', 'APPROVAL_DENIED', 'success']);
});

for (const [lacking, options, fill] of [
  ['bytes', 'size=16m', 'fill'],
  ['inodes', 'size=16m,nr_inodes=100', 'fillInodes'],
])
  test(`a token is revoked with no ${lacking} free and no process holding the store open`, async (t) => {
    const server = await serveOnSmallDisk(t, options);
    await server.stop();
    server[fill]();
    assert.equal((await stateFinding(server)).state, 'failed');
    server[fill]();
    assert.equal((await server.run('token', 'revoke', 'caller')).code, 0);
    server[fill]();
    assert.deepEqual(
      (await server.run('token', 'list')).json.map(({ name }) => name),
      ['admin', 'approver'],
    );
  });

const floods = {
  uploads: ({ api }, token) => api('POST', '/v1/files?name=a', { token, body: randomBytes(1 << 20) }),
  'one endless upload': ({ api }, token) =>
    api('POST', '/v1/files?name=a', { token, body: Buffer.alloc(64 << 20) }).catch(() => ({ status: 503 })),
  'held files': ({ call }, token) => call('hoard', {}, { token }),
  records: ({ call }, token) => call('none', { input: 'x'.repeat(60_000) }, { token }),
  'keyed results': ({ call }, token) =>
    call('echo', { input: 'x'.repeat(200_000), idempotencyKey: randomBytes(8).toString('hex') }, { token }),
};
for (const [what, send] of Object.entries(floods))
  test(`a token that floods a small disk with ${what} is stopped before the disk is full`, async (t) => {
    const server = await serveOnSmallDisk(t, 'size=32m');
    const token = await server.makeToken('greedy');
    let refusals = 0;
    for (let sent = 0; refusals < 5 && sent < 2000; sent++) refusals += (await send(server, token)).status === 503;
    assert.equal(refusals, 5);

    const { status, json } = await server.api('POST', '/v1/files?name=a', { body: randomBytes(1 << 20) });
    assert.equal(status, 201);
    assert.equal(codeOf((await server.call('echo', { files: [json.file] })).json), 'success');
    assert.equal((await server.api('GET', '/healthz')).status, 200);
  });

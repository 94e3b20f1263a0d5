/** Tests what the history records, and which calls can be repeated, after a server has been killed. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'node:test';
import { codeOf, hosting, spy } from '../support/catalog.js';
import { fleetTest, startFleet } from '../support/fleet.js';
import { cli, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serving } from '../support/serving.js';

const POST = "export default async ({ url }) => (await fetch(url, { method: 'POST' })).text()";

/** Starts a call that sends its POST and three that wait behind it, and kills the server. */
async function killDuringCalls(start, { skill = 'post', policy } = {}) {
  let isHolding = true;
  const upstream = await serve((_request, response) => isHolding || response.end('done'));
  const skills = { post: POST, limited: POST };
  const settings = { policy: { network: { allow: [upstream.host] }, limits: { timeout: '10min' }, ...policy } };
  const server = await start(skills, settings);
  const bodyOf = (key) => ({ input: { url: `${upstream.url}/${key}` }, idempotencyKey: key });
  if (skill === 'limited') {
    isHolding = false;
    await server.call(skill, bodyOf('first'));
    [isHolding, upstream.seen.length] = [true, 0];
  }
  const begin = async (name, key) => (await server.call(name, { ...bodyOf(key), wait: false })).json.meta.executionId;
  const sent = await begin(skill, 'sent');
  await until(() => upstream.seen.length);
  const waiting = await Promise.all(['a', 'b', 'c'].map((key) => begin('post', key)));
  server.child.kill('SIGKILL');
  await server.closed;
  isHolding = false;

  const { call, api } = await serving(skills, { ...settings, state: server.state });
  const envelopeOf = async (id) => (await api('GET', `/v1/executions/${id}`)).json;
  for (const id of waiting)
    assert.partialDeepStrictEqual(await envelopeOf(id), {
      error: { code: 'INTERRUPTED', retryable: true },
      meta: { attempts: 0 },
    });
  for (const key of ['a', 'b', 'c']) assert.equal((await call('post', bodyOf(key))).json.data, 'done');
  assert.partialDeepStrictEqual((await call(skill, bodyOf('sent'))).json.error, {
    code: 'INTERRUPTED',
    retryable: false,
  });
  assert.deepEqual(
    upstream.seen.map(({ url }) => url),
    ['/sent', '/a', '/b', '/c'],
  );
  const shown = (await cli(['executions', 'show', sent, '--json', '--state', server.state])).json.envelope;
  assert.deepEqual([shown.error.code, shown.error.retryable], ['INTERRUPTED', false]);
  return shown.meta.attempts;
}

const withOneWorker = (skills, settings) => serving(skills, { ...settings, args: ['--workers', '1'] });

test('after kill -9, a call that had started keeps its key, and those that were waiting can be repeated', async () => {
  assert.equal(await killDuringCalls(withOneWorker), 1);
});

fleetTest(
  "after kill -9 of a fleet's server, only the calls that no worker had started can be repeated",
  async (own) => {
    const worker = { args: ['--backend', 'isolate', '--workers', '1'] };
    assert.equal(await killDuringCalls((skills, settings) => startFleet(own, skills, { ...settings, worker })), 1);
  },
);

test('after kill -9, a call whose fallback had started keeps its key', async () => {
  const policy = { skills: [{ match: 'limited', rate: '1/h', fallback: 'post' }] };
  assert.equal(await killDuringCalls(withOneWorker, { skill: 'limited', policy }), 0);
});

test('a call whose start cannot be stored does not run, and its key stays free', async () => {
  const { sandbox, state } = await hosting({});
  const runs = spy(sandbox, 'a');
  await sandbox.executions.list();
  using database = new DatabaseSync(join(state, 'state.db'));
  database.exec(
    "CREATE TRIGGER fault BEFORE UPDATE ON executions WHEN new.state = 'running' BEGIN SELECT raise(ABORT, 'fault'); END",
  );
  for (const options of [{}, { idempotencyKey: 'k' }]) {
    const envelope = await sandbox.exec('a', options);
    assert.deepEqual([codeOf(envelope), envelope.meta.attempts, runs], ['STORE_UNAVAILABLE', 0, []]);
  }
  database.exec('DROP TRIGGER fault');
  assert.equal(codeOf(await sandbox.exec('a', { idempotencyKey: 'k' })), 'success');
});

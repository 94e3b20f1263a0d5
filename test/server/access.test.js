import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';

import { guardPort, isOwnService } from '../../src/broker/own-services.ts';
import { connectOverHttp } from '../mcp/support.js';
import { codeOf, ECHO, namesOf } from '../support/catalog.js';
import { cli, folder, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serving } from '../support/serving.js';

const upstream = await serve();
const { api, call, url, tokens, makeToken, state, home } = await serving(
  {
    echo: { files: { 'other.js': 'console.log(1)' } },
    shy: { visibility: 'hidden' },
    mail: { tier: 'write' },
    wipe: { tier: 'dangerous' },
    web: { permissions: { network: ['a.test', 'b.test'] } },
    relay: 'export default (name, ctx) => ctx.call(name).then(({ error }) => error?.code ?? "ran")',
    get: 'export default async (url) => (await fetch(url ?? process.env.TARGET, { headers: { key: process.env.KEY } })).status',
    keyed: 'export default () => fetch(process.env.TARGET, { headers: { key: process.env.KEY } }).then(() => 1)',
  },
  {
    env: { SHARED: 'shared-value', OWN: 'own-value', SANDBOX_TOKEN: 'first' },
    args: ['--server-name', 'Skills.Example.Test'],
    policy: (home) => ({
      calls: { allow: ['*'] },
      env: { TARGET: upstream.url },
      network: {
        declared: 'ask',
        allow: ['127.0.0.1:*', 'localhost:*', { host: 'alias.test:*', private: true }],
        resolve: { 'alias.test': '127.0.0.1' },
      },
      secrets: { KEY: { from: 'env:SHARED', hosts: [upstream.host] } },
      skills: [{ source: join(home, 'keyed'), secrets: ['KEY'] }],
    }),
  },
);
const ID = '00000000-0000-4000-8000-000000000000';

test('every route requires a token, except the health check and the console', async () => {
  const { paths } = (await api('GET', '/openapi.json')).json;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path.replace(/\{\w+\}/g, ID)]),
  );
  for (const [method, path] of [...routes, ['GET', '/openapi.json'], ['POST', '/mcp'], ['GET', '/mcp']])
    for (const token of [null, 'sbx_wrong', tokens.admin.slice(0, -1)]) {
      const { status, headers } = await api(method, path, { token });
      assert.deepEqual([status, headers.get('www-authenticate')], [401, 'Bearer'], `${method} ${path}`);
    }
  assert.deepEqual((await api('GET', '/healthz', { token: null })).json, { status: 'ok' });
  assert.deepEqual((await api('GET', '/v1/me', { token: 'first' })).json, { name: 'admin', role: 'admin', only: null });
});

test('the server does not start without a token, nor beyond loopback with a weak one', async () => {
  const start = (env, ...args) => cli(['serve', '--port', '0', '--state', folder(), ...args], { env });
  assert.match((await start({ SANDBOX_TOKEN: '' })).stderr, /needs a token, and there is none/);
  for (const host of ['192.0.2.1', 'sandbox.test'])
    assert.match((await start({ SANDBOX_TOKEN: 'weak' }, '--host', host)).stderr, /at least 24 characters/);
  assert.match((await start({ SANDBOX_TOKEN: 'weak' }, '--port', new URL(url).port)).stderr, /cannot listen on port/);
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
});

test('a token is stored only as a hash, and stops working as soon as it is revoked or expires', async () => {
  const token = (line) => cli(['token', ...line.split(' '), '--state', state]);
  const made = (await token('create Agent-1 --only echo')).stdout.trim();
  const identity = (await api('GET', '/v1/me', { token: made })).json;
  assert.deepEqual(identity, { name: 'agent-1', role: 'caller', only: ['echo'] });
  const stored = readdirSync(state)
    .filter((name) => name.startsWith('state.db'))
    .map((name) => readFileSync(join(state, name), 'latin1'));
  assert.ok(![...stored, (await token('list --json')).stdout].join().includes(made.slice(4)));
  assert.equal((await token('revoke agent-1')).code, 0);
  assert.equal((await api('GET', '/v1/me', { token: made })).status, 401);
  assert.match((await token('list --all')).stdout, /agent-1 +caller +echo .*revoked by/);

  const brief = await makeToken('brief', { expires: '1ms' });
  await until(async () => (await api('GET', '/v1/me', { token: brief })).status === 401);
  for (const wrong of [
    'create local',
    'create admin',
    'create caller --only echo',
    'create a --role root',
    'create a --expires 5',
    'create a --secret KEY=hunter2',
    `revoke ${made}`,
  ]) {
    const { code, stderr } = await token(wrong);
    assert.deepEqual([code, /hunter2|sbx_/.test(stderr)], [2, false], wrong);
  }
});

test('a caller sees and cancels only its own calls, excluding nested calls', async () => {
  const { executionId } = (await call('relay', { input: 'shy' })).json.meta;
  const [nested] = (await api('GET', `/v1/executions?parentId=${executionId}`, { token: tokens.admin })).json
    .executions;
  const token = await makeToken('stranger');
  async function assertStatus(expected, id, options) {
    const path = `/v1/executions/${id}`;
    for (const rest of ['', '/record', '/events'])
      assert.equal((await api('GET', path + rest, options)).status, expected);
    assert.equal((await api('DELETE', path, options)).status, expected);
  }
  await assertStatus(200, executionId);
  await assertStatus(404, executionId, { token });
  await assertStatus(404, nested.executionId);
  assert.doesNotMatch((await api('GET', `/v1/executions/${executionId}`, { token })).json.error.hint, /sandbox |--/);
  for (const query of ['', '?caller=caller'])
    assert.deepEqual((await api('GET', `/v1/executions${query}`, { token })).json.executions, []);
  assert.deepEqual((await api('GET', '/v1/executions?skill=shy')).json.executions, []);
});

test('each role is denied the routes of other roles', async () => {
  const status = async (role, method, path) => (await api(method, path, { token: tokens[role] })).status;
  for (const path of ['/metrics', '/v1/stats', '/v1/skills/echo/review', '/v1/skills/echo/versions'])
    assert.equal(await status('caller', 'GET', path), 403, path);
  for (const path of ['/v1/skills/echo/executions', '/mcp']) assert.equal(await status('approver', 'POST', path), 403);
  assert.deepEqual((await api('GET', '/v1/executions', { token: tokens.approver })).json.executions, []);
});

test('nobody can approve their own call, and a dangerous call needs two other people', async () => {
  const answer = async (id, token) => (await api('POST', `/v1/approvals/${id}/approve`, { token })).status;
  const ask = async (name, token) => (await call(name, {}, { token })).json.error.details.approvalId;
  const [mail, wipe] = [await ask('mail'), await ask('wipe')];
  assert.equal(await answer(mail), 403);
  assert.equal(await answer(await ask('mail', tokens.admin), 'first'), 403);
  assert.equal(await answer(mail, tokens.approver), 200);
  assert.equal((await call('mail', { approval: mail }, { token: await makeToken('thief') })).status, 403);
  assert.equal(await answer(mail, tokens.admin), 409);
  assert.deepEqual([(await call('mail')).status, (await call('mail')).status], [200, 403]);
  const second = await makeToken('second', { role: 'approver' });
  const statuses = [];
  for (const token of [tokens.approver, tokens.approver, second, tokens.admin])
    statuses.push(await answer(wipe, token));
  assert.deepEqual([statuses, (await call('wipe')).status], [[200, 403, 403, 200], 200]);
  const { approvals } = (await api('GET', '/v1/approvals?state=all')).json;
  assert.deepEqual(new Set(approvals.map(({ caller }) => caller)), new Set(['caller']));
});

test("approval requests can be paged in either order, and a nested call's request shortens no caller's page", async () => {
  const token = await makeToken('pager');
  const ids = [];
  for (const input of [1, 2, 3]) {
    ids.push((await call('mail', { input }, { token })).json.error.details.approvalId);
    if (input === 1) assert.equal((await call('relay', { input: 'mail' }, { token })).json.data, 'APPROVAL_REQUIRED');
  }
  const page = async (query) =>
    (await api('GET', `/v1/approvals?limit=2&${query}`, { token })).json.approvals.map(({ id }) => ids.indexOf(id));
  const queries = ['order=oldest', `order=oldest&after=${ids[1]}`, 'order=newest', `before=${ids[1]}`];
  assert.deepEqual(await Promise.all(queries.map(page)), [[0, 1], [2], [2, 1], [0]]);
  assert.equal((await api('GET', `/v1/approvals?after=${ID}`, { token })).status, 404);
  for (const { id } of (await api('GET', '/v1/approvals', { token: tokens.admin })).json.approvals)
    await api('POST', `/v1/approvals/${id}/deny`, { token: tokens.admin });
});

test('only an approver or an admin sees and revokes a grant, within the scope of its token', async () => {
  const [approver, outside] = [tokens.approver, await makeToken('outside', { role: 'admin', only: ['echo'] })];
  const { approvalId } = (await call('web')).json.error.details;
  const totalFor = async (token) => (await api('GET', `/v1/approvals?ids=${approvalId}`, { token })).json.total;
  assert.deepEqual(await Promise.all([approver, outside, tokens.caller].map(totalFor)), [1, 0, undefined]);
  await api('POST', `/v1/approvals/${approvalId}/approve`, { token: approver });
  const list = async (token) => (await api('GET', '/v1/grants', { token })).json.grants;
  const [first, second] = await list(approver);
  assert.deepEqual([(await api('GET', '/v1/grants')).status, await list(outside)], [403, []]);
  assert.equal((await call('web')).status, 200);
  const statuses = [];
  for (const token of [tokens.caller, outside, approver, approver])
    statuses.push((await api('DELETE', `/v1/grants/${first.id}`, { token })).status);
  assert.deepEqual([statuses, await list(approver)], [[403, 404, 200, 404], [second]]);
  assert.equal(codeOf((await call('web')).json), 'APPROVAL_REQUIRED');
});

test("a token's scope limits its calls, nested calls, and everything that it sees", async () => {
  const [token, approver, admin] = await Promise.all(
    ['caller', 'approver', 'admin'].map((role) => makeToken(`scoped-${role}`, { role, only: ['relay'] })),
  );
  assert.equal((await call('echo', {}, { token })).status, 404);
  assert.equal((await call('relay', { input: 'echo' }, { token })).json.data, 'NOT_FOUND');
  for (const one of [token, approver])
    assert.deepEqual(namesOf((await api('GET', '/v1/skills?all=true', { token: one })).json.skills), ['relay']);
  const id = (await call('mail', { input: 'scope' })).json.error.details.approvalId;
  assert.equal((await api('POST', `/v1/approvals/${id}/approve`, { token: approver })).status, 404);
  assert.deepEqual((await api('GET', '/v1/approvals', { token: approver })).json.approvals, []);
  assert.equal((await api('GET', '/metrics', { token: admin })).status, 403);
  const { executions } = (await api('GET', '/v1/executions', { token: admin })).json;
  const { skills } = (await api('GET', '/v1/stats', { token: admin })).json;
  for (const rows of [executions, skills])
    assert.deepEqual(new Set(rows.map(({ skill }) => skill)), new Set(['relay']));
});

test('to a caller, a hidden skill is the same as one that does not exist', async () => {
  const seen = async (name) =>
    [(await call(name)).json.error, (await api('GET', `/v1/skills/${name}`)).json.error].map((error) =>
      JSON.stringify(error).replace(name, ''),
    );
  assert.deepEqual(await seen('shy'), await seen('nonesuch'));
  assert.match((await call('shy', { script: 'a.py' })).json.error.message, /^There is no skill shy\/a\.py in/);
  assert.match((await call('echo', { script: 'a.py' })).json.error.hint, /index\.js, other\.js/);
  for (const path of ['/v1/skills?all=true', '/v1/skills?q=shy&all=true', '/openapi.json'])
    assert.doesNotMatch((await api('GET', path)).text, /shy/);
});

test('a remote caller cannot name a host path, run another script, or grant itself access', async () => {
  for (const name of [encodeURIComponent(join(home, 'echo')), '..%2Fecho', 'echo@1', 'package.json'])
    assert.equal((await call(name)).status, 404, name);
  for (const body of [{ script: 'other.js' }, { command: 'id' }])
    assert.equal(codeOf((await call('echo', body)).json), 'PERMISSION_DENIED');
  const grants = ['approve', 'allowHosts', 'secrets', 'env', 'limits'];
  for (const key of [...grants, 'caller', 'only', 'outDir', 'root', 'backend', 'byName', 'forAgent'])
    assert.match(
      (await call('mail', { [key]: ['call'] })).json.error.message,
      new RegExp(`"${key}" is not a known field`),
    );
});

test('only an unknown field gets the list of fields as a hint, and a long path is explained', async () => {
  const { hint } = (await call('echo', { taskId: 'x'.repeat(280) })).json.error;
  assert.doesNotMatch(hint, /openapi|accepts/);
  assert.match((await call('echo', { task: 'x' })).json.error.hint, /accepts .*taskId/);
  assert.match((await call('a'.repeat(1025))).json.error.message, /segment must be at most 1024 characters/);
});

test("a token's own secret overrides the policy's value, also in nested calls, but grants no access", async () => {
  const token = await makeToken('own', { secrets: ['KEY=env:OWN'] });
  await call('keyed');
  await call('keyed', {}, { token });
  await call('relay', { input: 'keyed' }, { token });
  await call('get', { input: upstream.url }, { token });
  const sent = upstream.seen.map(({ headers }) => headers.key);
  assert.deepEqual(sent, ['shared-value', 'own-value', 'own-value', 'undefined']);
  const { executionId } = (await call('echo', { input: 'own-value' }, { token })).json.meta;
  assert.equal((await api('GET', `/v1/executions/${executionId}/record`, { token })).json.input, '[secret KEY]');
});

test("a skill never reaches the server's own port, whatever the policy allows", async () => {
  for (const host of ['127.0.0.1', 'localhost', 'alias.test', '0x7f.1']) {
    const { error } = (await call('get', { input: `http://${host}:${new URL(url).port}/healthz` })).json;
    assert.equal(error.code, 'NETWORK_DENIED', host);
    assert.match(error.message, /own Docker engine, server or queue/);
  }
  using _guard = guardPort(7);
  const decide = (addresses, port = 7) => isOwnService({ host: 'a.test', port }, addresses, async () => []);
  const answers = [['0.0.0.0'], ['::'], ['::ffff:127.0.0.2'], undefined, ['198.51.100.7']].map((addresses) =>
    decide(addresses),
  );
  assert.deepEqual(await Promise.all([...answers, decide(['127.0.0.1'], 8)]), [true, true, true, true, false, false]);
});

test('a foreign Host or Origin is refused, even with a token', async () => {
  const status = (headers, path = '/v1/me') =>
    new Promise((resolve) =>
      request(url + path, { headers: { authorization: 'Bearer first', ...headers } }, (response) =>
        resolve(response.resume().statusCode),
      ).end(),
    );
  const { port } = new URL(url);
  for (const host of [
    'rebound.test',
    `localhost.rebound.test:${port}`,
    'localhost@rebound.test',
    'rebound.test@localhost',
  ])
    for (const path of ['/v1/me', '/', '/mcp']) assert.equal(await status({ host }, path), 403, host);
  for (const origin of ['https://other.test', 'null', 'http://127.0.0.1:1', `http://localhost:${port}`])
    assert.equal(await status({ origin }), 403, origin);
  for (const host of [`LOCALHOST:${port}`, '[::1]', 'skills.example.test.'])
    assert.equal(await status({ host }), 200, host);
  for (const origin of [url, 'https://skills.example.test']) assert.equal(await status({ origin }), 200, origin);
});

test('/mcp serves a token its own scope and files, and never asks the caller for an approval', async () => {
  const token = await makeToken('over-mcp', { only: ['echo', 'mail'] });
  const answer = () => assert.fail('the caller was asked');
  const { client, call: use } = await connectOverHttp(url, { authorization: `Bearer ${token}` }, { answer });
  assert.deepEqual(namesOf((await client.listTools()).tools).slice(0, 3), ['echo', 'mail', 'search_skills']);
  const { file } = (await api('POST', '/v1/files?name=a.txt', { body: 'x', token })).json;
  assert.equal((await use('run_skill', { skill: 'echo', input: 1, files: [file] })).data, 1);
  const { approvalId } = (await use('mail', {})).error.details;
  const approved = await api('POST', `/v1/approvals/${approvalId}/approve`, { token: tokens.approver });
  assert.equal(approved.json.caller, 'over-mcp');
  assert.equal(codeOf(await use('mail', {})), 'success');
});

test('--only restricts every token on the server', async () => {
  const narrow = await serving({ a: ECHO, b: { tier: 'write' } }, { args: ['--only', 'a'] });
  const { approvalId } = (await cli(['exec', 'b', ...narrow.flags])).json.error.details;
  const asAdmin = { token: narrow.tokens.admin };
  assert.equal((await narrow.api('POST', `/v1/approvals/${approvalId}/approve`, asAdmin)).status, 404);
  assert.deepEqual((await narrow.api('GET', '/v1/executions', asAdmin)).json.executions, []);
  assert.deepEqual([(await narrow.call('a')).status, (await narrow.call('b', {}, asAdmin)).status], [200, 404]);
});

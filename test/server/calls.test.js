import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Validator } from '@seriousme/openapi-schema-validator';
import { CallerFiles } from '../../src/server/caller-files.ts';
import { COMPONENT_SCHEMAS } from '../../src/server/schemas.ts';
import { Store } from '../../src/store/store.ts';
import { codeOf, ECHO } from '../support/catalog.js';
import { folder, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serving } from '../support/serving.js';

const held = [];
const gate = await serve((_request, response) => held.push(response));
const WAITS = `export default async () => { console.log('before'); await fetch('${gate.url}'); return { token: 'exact-value' }; }`;
const { api, call, url, tokens, makeToken, state, logs } = await serving(
  {
    echo: ECHO,
    typed: {
      description: 'Doubles a number.',
      parameters: { type: 'object', properties: { n: { $ref: '#/$defs/n' } }, $defs: { n: { type: 'number' } } },
      code: 'export default ({ n }) => 2 * n',
    },
    throws: 'throw new Error("down")',
    args: 'console.log(process.argv[2])',
    waits: WAITS,
    mail: { tier: 'write' },
    rare: ECHO,
    copy: 'import fs from "fs"; export default (name) => { fs.mkdirSync("out"); fs.copyFileSync(name, "out/订单 (1).html"); }',
  },
  { policy: { network: { allow: [gate.host] }, skills: [{ match: 'rare', rate: '1/h' }] } },
);
const released = () => until(() => held.shift()).then((response) => response.end());

test('the response is the envelope, with status 200 if the skill ran and an error status otherwise', async () => {
  const outcome = async (...args) =>
    call(...args).then(({ status, json }) => `${status} ${COMPONENT_SCHEMAS.Envelope.parse(json) && codeOf(json)}`);
  assert.equal((await call('typed', { input: { n: 2 } })).json.data, 4);
  assert.equal(await outcome('throws'), '200 SKILL_ERROR');
  assert.equal(await outcome('typed', { input: { n: 'x' } }), '400 INVALID_INPUT');
  assert.equal(await outcome('nonesuch'), '404 NOT_FOUND');
  assert.equal(await outcome('mail'), '403 APPROVAL_REQUIRED');
  assert.equal(await outcome('rare'), '200 success');
  const { status, headers } = await call('rare');
  assert.deepEqual([status, headers.get('retry-after') > 3000], [429, true]);
});

test('a body may have any content type, a BOM or a long integer, or be empty', async () => {
  const form = { headers: { 'content-type': 'application/x-www-form-urlencoded' } };
  assert.equal((await call('echo', '\uFEFF{"input": "订单"}\r\n', form)).json.data, '订单');
  assert.deepEqual((await call('echo', '')).json.data, {});
  assert.equal((await call('args', '{"input": 12345678901234567891}')).json.meta.logs.stdout, '12345678901234567891\n');
});

test('an asynchronous call returns an id, streams its events, and then gives its unredacted envelope', async () => {
  const { status, json, headers } = await call('waits', { wait: false });
  const location = headers.get('location');
  assert.deepEqual(
    [status, COMPONENT_SCHEMAS.Pending.parse(json).status, location],
    [202, 'pending', `/v1/executions/${json.meta.executionId}`],
  );
  assert.equal((await api('GET', location)).status, 202);
  const stream = await fetch(`${url}${location}/events`, { headers: { authorization: `Bearer ${tokens.caller}` } });
  let text = '';
  let hasReleased = false;
  for await (const piece of stream.body.pipeThrough(new TextDecoderStream())) {
    text += piece;
    // The skill is blocked until this release, which proves that the log was streamed while the skill ran.
    if (!hasReleased && text.includes('"text":"before')) hasReleased = await released();
  }
  assert.match(
    text,
    /id: 1\ndata: \{"type":"call.started".*"call.ended".*event: envelope\ndata: \{"status":"success","data":\{"token":"exact-value"/s,
  );
  assert.deepEqual((await api('GET', location)).json.data, { token: 'exact-value' });
  assert.deepEqual((await api('GET', `${location}/record`)).json.envelope.data, { token: '[redacted]' });
  assert.match(
    (await api('GET', `${location}/events`, { headers: { 'last-event-id': '2' } })).text,
    /^: open\n\nid: 3\n/,
  );
  assert.equal((await call('nonesuch', {}, { headers: { prefer: 'respond-async' } })).status, 404);
});

test('a call is canceled by DELETE, by canceling its task, or when its client disconnects', async () => {
  const { executionId } = (await call('waits', { wait: false })).json.meta;
  await until(() => held.shift());
  assert.equal(codeOf((await api('DELETE', `/v1/executions/${executionId}`)).json), 'CANCELED');

  const ofTask = call('waits', { taskId: 'a/b' });
  await until(() => held.shift());
  assert.equal((await api('DELETE', '/v1/tasks/a%2Fb')).json.canceled.length, 1);
  assert.equal(codeOf((await ofTask).json), 'CANCELED');

  const leaving = new AbortController();
  const left = assert.rejects(call('waits', { taskId: 'left' }, { signal: leaving.signal }));
  await until(() => held.shift());
  leaving.abort();
  await left;
  await until(async () => (await api('GET', '/v1/executions?taskId=left&state=canceled')).json.executions.length);
});

test('a call with an idempotency key survives a disconnect, and the retry gets its result', async () => {
  const [leaving, headers] = [new AbortController(), { 'idempotency-key': 'k' }];
  const left = assert.rejects(call('waits', {}, { signal: leaving.signal, headers }));
  await until(() => held.length);
  leaving.abort();
  await left;
  const repeat = call('waits', { idempotencyKey: 'k' });
  await released();
  const { status, json } = await repeat;
  assert.deepEqual([status, json.data, typeof json.meta.replayOf], [200, { token: 'exact-value' }, 'string']);
});

test('a file can be uploaded, copied by a skill, passed to the next call and downloaded unchanged', async () => {
  const bytes = randomBytes(3 << 20);
  const { status, json: uploaded } = await api('POST', '/v1/files?name=in/a.bin', { body: bytes });
  assert.deepEqual([status, uploaded.sha256], [201, createHash('sha256').update(bytes).digest('hex')]);
  const { meta } = (await call('copy', { input: 'in/a.bin', files: [uploaded.file] })).json;
  assert.equal(meta.outDir, `/v1/files/${meta.executionId}`);
  const download = await api('GET', `${meta.outDir}/${meta.files[0].path}`);
  assert.ok(download.bytes.equals(bytes));
  assert.equal(download.headers.get('content-type'), 'application/octet-stream');
  const disposition = "attachment; filename*=UTF-8''%E8%AE%A2%E5%8D%95%20%281%29.html";
  assert.equal(download.headers.get('content-disposition'), disposition);
  assert.equal(codeOf((await call('echo', { files: [`${meta.executionId}/${meta.files[0].path}`] })).json), 'success');
  await api('DELETE', meta.outDir);
  assert.equal((await api('GET', `${meta.outDir}/${meta.files[0].path}`)).status, 404);
});

test("a caller cannot access another caller's files or the host's", async () => {
  const { file } = (await api('POST', '/v1/files?name=a.txt', { body: 'private' })).json;
  const token = await makeToken('other');
  await api('POST', '/v1/files?name=a.txt', { body: 'own', token });
  const [id] = file.split('/');
  const messages = new Set();
  const inOthers = readdirSync(join(state, 'files')).map((caller) => `../${caller}/${file}`);
  for (const path of [file, ...[...inOthers, '../../state.db', '../nonesuch'].map((way) => `${id}/../${way}`)]) {
    const { status, json } = await call('echo', { files: [path] }, { token });
    assert.equal(status, 400, path);
    messages.add(json.error.message.replace(path, '').replace(/the state folder\S*/, ''));
  }
  assert.equal(messages.size, 1);
  for (const path of ['.', '', join(state, 'state.db')])
    assert.equal((await call('echo', { files: [path] })).status, 400);
  for (const path of [file, `${id}/..%2F..%2F..%2Fstate.db`])
    assert.equal((await api('GET', `/v1/files/${path}`, { token })).status, 404);
  assert.equal((await api('GET', `/v1/files/${id}/..%2F..%2F..%2Fstate.db`)).status, 404);
  for (const name of ['../a', '/a', 'a//b', 'a%5Cb', 'a%0Ab', ''])
    assert.equal((await api('POST', `/v1/files?name=${name}`, { body: 'x' })).status, 400, name);
});

test("a caller's files are deleted when they expire or exceed the caller's quota", async () => {
  const store = new Store(folder());
  await using exchange = new CallerFiles(store, { ms: 3_600_000, bytes: 150_000 });
  const ageInMinutes = { 'a/new': 1, 'a/next': 2, 'a/third': 3, 'b/new': 4, 'b/old': 61 };
  for (const [file, minutes] of Object.entries(ageInMinutes)) {
    const [caller, name] = file.split('/');
    const path = join(store.filesDir(caller), `00000000-${name}`);
    mkdirSync(path, { recursive: true });
    writeFileSync(join(path, 'f'), Buffer.alloc(100_000));
    utimesSync(path, new Date(), new Date(Date.now() - minutes * 60_000));
  }
  await exchange.sweep();
  assert.deepEqual(
    ['a', 'b'].map((caller) => readdirSync(store.filesDir(caller))),
    [['00000000-new', '00000000-next'], ['00000000-new']],
  );
});

test('a previewed result is read in pages, and only by its own caller', async () => {
  const { reference } = (await call('echo', { input: '0123456789'.repeat(20), preview: 64 })).json.meta;
  const page = (await api('GET', `/v1/results/${reference}?offset=64&length=4`)).json;
  assert.deepEqual(page, { text: '4567', offset: 64, bytes: 200, nextOffset: 68 });
  assert.equal((await api('GET', `/v1/results/${reference}`, { token: tokens.admin })).status, 404);
});

test("the OpenAPI document is valid, has each skill's schema, and matches the real responses", async () => {
  const { json } = await api('GET', '/openapi.json');
  assert.deepEqual(await new Validator().validate(structuredClone(json)), { valid: true });
  const inputOf = (name) =>
    json.paths[`/v1/skills/${name}/executions`].post.requestBody.content['application/json'].schema.properties.input;
  assert.deepEqual(inputOf('typed').$defs, { n: { type: 'number' } });
  const ids = Object.values(json.paths).flatMap((path) => Object.values(path).map(({ operationId }) => operationId));
  assert.equal(new Set(ids).size, ids.length);
  for (const [path, schema] of Object.entries({
    skills: COMPONENT_SCHEMAS.Skill,
    executions: COMPONENT_SCHEMAS.Execution,
    approvals: COMPONENT_SCHEMAS.Approval,
  }))
    assert.ok((await api('GET', `/v1/${path}`)).json[path].map((one) => schema.parse(one)).length > 0, path);
});

test('metrics, stats and logs report the calls, and contain no token', async () => {
  await api('GET', `/v1/me?token=${tokens.caller}`);
  await api('GET', `/${tokens.caller}`);
  const { text } = await api('GET', '/metrics', { token: tokens.admin });
  assert.match(text, /^sandbox_calls_total\{skill="throws",purpose="call",code="SKILL_ERROR"\} 1$/m);
  assert.match(text, /^sandbox_approvals_pending 1$/m);
  assert.doesNotMatch(text, /nonesuch|sbx_/);
  const { skills, periods } = (await api('GET', '/v1/stats?skill=rare&since=1h&periods=2', { token: tokens.approver }))
    .json;
  assert.partialDeepStrictEqual(skills, [{ calls: 2 }]);
  assert.partialDeepStrictEqual(periods[0], { calls: 0, p50: null });
  assert.partialDeepStrictEqual(periods[1], { calls: 2, failed: 1 });
  assert.partialDeepStrictEqual(
    logs.map((line) => JSON.parse(line)),
    [
      { msg: 'call', skill: 'throws', caller: 'caller', code: 'SKILL_ERROR' },
      { msg: 'request', status: 404 },
    ],
  );
  assert.doesNotMatch(logs.join(), /sbx_/);
});

test("an approver can get a skill's review, and a search hides skills' paths from a caller", async () => {
  assert.equal((await api('GET', '/v1/skills/typed/review', { token: tokens.approver })).json.coverage.mode, 'static');
  assert.deepEqual(
    (await api('GET', '/v1/skills?q=double')).json.skills.map(({ name, source }) => [name, source]),
    [['typed', undefined]],
  );
});

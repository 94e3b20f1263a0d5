/** Skills on a process backend that call other skills. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PROCESS_BACKEND as backend, processTest } from '../support/engine.js';
import { folder, openSandbox, script, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const CALLEES = {
  double: ['index.js', 'export default ({ n }) => 2 * n'],
  triple: ['main.py', 'import json, sys; print(3 * json.load(sys.stdin)["n"])'],
  relay: ['index.js', 'export default async (input, ctx) => (await ctx.call("triple", input)).data'],
  get: ['index.js', 'export default async ({ url }) => (await fetch(url)).text()'],
  private: ['index.js', 'export default async ({ url }) => (await fetch(url)).text()'],
};
const skills = folder(
  Object.fromEntries(
    Object.entries(CALLEES).flatMap(([name, [file, code]]) => [
      [`${name}/skill.yaml`, `name: ${name}`],
      [`${name}/${file}`, code],
    ]),
  ),
);
/** The callee's envelope is wrapped, or its failure would be read as the caller's own. */
const CALLER = script('export default async ({ name, input }, ctx) => ({ answer: await ctx.call(name, input) })');
const calls = { allow: ['double', 'triple', 'relay', 'get'] };

async function open(policy, options) {
  const events = [];
  const onEvent = (event) => events.push(event);
  const sandbox = await openSandbox({ skills: [skills], policy: { calls, ...policy }, onEvent, ...options });
  const exec = (skill, more) => sandbox.exec(skill, { backend, ...more });
  return { events, exec, call: (name, input, more) => exec(CALLER, { input: { name, input }, ...more }) };
}

test('ctx.call returns the envelope of the called skill, and does not count as a network request', async () => {
  const { data, meta } = await (await open()).call('double', { n: 21 });
  assert.partialDeepStrictEqual(data.answer, { status: 'success', data: 42, error: null, meta: { skill: 'double' } });
  assert.deepEqual([meta.backend, meta.usage.requests, meta.denials], [backend, 0, []]);
});

processTest('fetch, curl and urllib call a skill by posting to SANDBOX_CALL_URL', async () => {
  const { exec } = await open();
  const url = 'os.environ["SANDBOX_CALL_URL"] + "/double"';
  const programs = {
    'fetch.mjs': `const answer = await fetch(process.env.SANDBOX_CALL_URL + '/double', { method: 'POST', body: '{"n": 4}' });
      console.log((await answer.json()).data)`,
    'curl.sh': `curl -sS --json '{"n": 4}' "$SANDBOX_CALL_URL/double" | jq .data`,
    // Above a megabyte, curl asks before it sends the body.
    'large.sh': `jq -n '{n: 4, pad: ("x" * 2000000)}' | curl -sS --json @- "$SANDBOX_CALL_URL/double" | jq .data`,
    'plain.py': `import json, os, urllib.request as u; print(json.load(u.urlopen(${url}, b'{"n": 4}'))["data"])`,
  };
  for (const [name, code] of Object.entries(programs)) {
    const { data, error } = await exec(script(code, name), { limits: { output: '4MB' } });
    assert.deepEqual([data, error], [8, null], name);
  }
});

test('a callee that the policy does not allow is refused and recorded, and nothing reaches the network', async () => {
  const { host, url, seen } = await serve();
  const { call, events } = await open({ network: { allow: [host] } });
  const { data, meta } = await call('private', { url });
  assert.equal(data.answer.error.code, 'PERMISSION_DENIED');
  assert.deepEqual(
    meta.denials.map(({ kind, target }) => [kind, target]),
    [['call', 'private']],
  );
  assert.deepEqual([seen, meta.usage.requests], [[], 0]);
  assert.deepEqual(
    events.filter(({ type }) => /^network\.|^call\.nested/.test(type)),
    [],
  );
  assert.equal((await call('get', { url })).data.answer.data, 'ok');
});

test('processes call processes, two deep, with a single worker', async () => {
  const { call, events } = await open({ backend }, { workers: 1 });
  const envelopes = await Promise.all([1, 2].map((n) => call('relay', { n })));
  assert.deepEqual(
    envelopes.map(({ data }) => data?.answer.data),
    [3, 6],
  );
  assert.deepEqual(
    events.filter(({ type }) => type === 'run.started').map(({ backend }) => backend),
    Array(6).fill(backend),
  );
});

test('a child is canceled when its parent runs out of time', async () => {
  let isDropped = false;
  const { host, url } = await serve((_request, response) => response.on('close', () => (isDropped = true)));
  const { call, events } = await open({
    backend,
    network: { allow: [host] },
    limits: { timeout: '5min' },
  });
  const { error } = await call('get', { url }, { limits: { timeout: '10s' } });
  assert.equal(error.code, 'TIMEOUT');
  const { childId } = events.find(({ type }) => type === 'call.nested');
  const last = events.findLast(({ executionId }) => executionId === childId);
  assert.partialDeepStrictEqual(last, { type: 'call.ended', code: 'CANCELED' });
  await until(() => isDropped);
});

processTest('a parent waits for a slow child', async () => {
  // This is longer than Node's idle timeout for a connection, and than the interval between the engine's statistics.
  const { host, url } = await serve((_request, response) => setTimeout(() => response.end('at last'), 7000));
  const { data, error } = await (await open({ network: { allow: [host] } })).call('get', { url });
  assert.deepEqual([error, data.answer.error, data.answer.data], [null, null, 'at last']);
});

/** Tests of fairness between callers, and of how an operator stops a caller. They run against a server and a fleet. */
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { codeOf } from '../support/catalog.js';
import { cli, folder, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';

/**
 * `start(skills, {policy, env, workers}, own)` starts a server. The skill `waits` sends a request to the test's own
 * server, and blocks until the test ends the response. `begun` lists those requests, and `held` their responses.
 */
export async function setUp(start, own, { workers = 4, policy, skills, env } = {}) {
  const [held, begun] = [[], []];
  const { url, host } = await serve((request, response) => {
    begun.push(request.url.slice(1));
    held.push(response);
  });
  const code = `export default async (name) => (await fetch('${url}/' + name)).status`;
  const quick = { parameters: { type: 'object' }, code: 'export default () => "done"' };
  const all = { waits: code, 'waits-too': `${code};`, quick, ...skills };
  const rules = (home) => ({ network: { allow: [host] }, limits: { timeout: '10min' }, ...policy?.(home) });
  const server = await start(all, { policy: rules, env, workers }, own);
  const asAdmin = { token: server.tokens.admin };
  const list = async (query) =>
    (await server.api('GET', `/v1/executions?limit=1000&${query}`, asAdmin)).json.executions;
  return {
    ...{ ...server, held, begun, asAdmin, list },
    /** Starts `count` asynchronous calls, and returns their ids. */
    async post(count, { skill = 'waits', input = 'flood', token, ...body } = {}) {
      const one = () => server.call(skill, { input, wait: false, ...body }, { token });
      const answers = await Promise.all(Array.from({ length: count }, one));
      assert.deepEqual(new Set(answers.map(({ status }) => status)), new Set([202]));
      return answers.map(({ json }) => json.meta.executionId);
    },
    ended: (id) => until(async () => (await server.api('GET', `/v1/executions/${id}/record`, asAdmin)).json.envelope),
    operate: (...args) => cli([...args, '--json', '--state', server.state]),
  };
}

const outcomes = (envelopes) => envelopes.map((envelope) => `${codeOf(envelope)} ${envelope.meta.attempts}`).sort();

export function callerCases(test, start) {
  test("one token cannot occupy every worker, and another token's call runs despite its backlog", async (own) => {
    const { post, held, call, asAdmin } = await setUp(start, own);
    await post(20);
    await until(() => held.length >= 3);
    assert.equal((await call('quick', {}, asAdmin)).json.data, 'done');
    await post(1, { input: 'other', ...asAdmin });
    await until(() => held.length === 4);
    assert.equal(held.filter(({ req }) => req.url === '/flood').length, 3);
  });

  test('with one worker, callers take turns', async (own) => {
    const { post, held, begun, asAdmin } = await setUp(start, own, { workers: 1 });
    await post(6);
    await until(() => held.length);
    await post(2, { input: 'other', ...asAdmin });
    for (let count = 0; count < 8; count++) (await until(() => held.shift())).end();
    assert.deepEqual(begun.slice(0, 5), ['flood', 'other', 'flood', 'other', 'flood']);
  });

  test("one token's nested calls cannot occupy every worker", async (own) => {
    const skills = { outer: 'export default async ([name, input], ctx) => (await ctx.call(name, input)).data' };
    const policy = (home) => ({ skills: [{ source: `${home}/outer`, calls: { allow: ['waits', 'quick'] } }] });
    const { post, held, call, asAdmin } = await setUp(start, own, { skills, policy });
    await post(10, { skill: 'outer', input: ['waits', 'flood'] });
    await until(() => held.length >= 3);
    assert.equal((await call('outer', { input: ['quick', {}] }, asAdmin)).json.data, 'done');
  });

  test("revoking a token ends its running and waiting calls, and not those of the caller's other token", async (own) => {
    const { post, held, begun, makeToken, operate, ended } = await setUp(start, own, { workers: 1 });
    const old = (await operate('token', 'create', 'ada')).json;
    const ids = await post(4, { token: old.token });
    await until(() => held.length);
    const [kept] = await post(1, { input: 'new', token: await makeToken('ada') });
    await operate('token', 'revoke', old.id);
    assert.deepEqual(outcomes(await Promise.all(ids.map(ended))), [...Array(3).fill('CANCELED 0'), 'CANCELED 1']);
    (await until(() => held[1])).end();
    assert.deepEqual([codeOf(await ended(kept)), begun], ['success', ['flood', 'new']]);
  });

  test('disabling a skill ends its waiting calls, and lets the running one finish', async (own) => {
    const { post, held, begun, operate, ended, home } = await setUp(start, own, { workers: 1 });
    const [running] = await post(1);
    await until(() => held.length);
    const [waiting, [other]] = [await post(3), await post(1, { skill: 'waits-too', input: 'other' })];
    await operate('disable', 'waits', '--skills', home);
    assert.deepEqual(outcomes(await Promise.all(waiting.map(ended))), Array(3).fill('SKILL_UNAVAILABLE 0'));
    for (const _ of [running, other]) (await until(() => held.shift())).end();
    assert.deepEqual(outcomes([await ended(running), await ended(other)]), ['success 1', 'success 1']);
    assert.deepEqual(begun, ['flood', 'other']);
  });

  test('an operator cancels by caller, by skill or by both, and a caller reaches only its own calls', async (own) => {
    const { post, api, operate, makeToken, asAdmin, tokens, list } = await setUp(start, own, { workers: 1 });
    const token = await makeToken('ada');
    const [first, second] = [await post(3), await post(2, { skill: 'waits-too' })];
    const [third, fourth] = [await post(2, { token }), await post(2, { token, skill: 'waits-too' })];
    const cancel = (query, options) => api('DELETE', `/v1/executions${query}`, options);
    const canceled = async (answer) => (await answer).json.canceled.sort();

    assert.deepEqual(await canceled(cancel('?caller=ada')), []);
    assert.equal((await cancel('', asAdmin)).status, 400);
    assert.equal((await cancel('?caller=ada', { token: tokens.approver })).status, 403);
    assert.deepEqual(await canceled(cancel('?skill=waits-too', { token })), fourth.sort());
    assert.deepEqual(await canceled(cancel('?caller=caller&skill=WAITS-too', asAdmin)), second.sort());
    assert.deepEqual(await canceled(operate('executions', 'cancel', '--caller', 'ada')), third.sort());
    assert.deepEqual(await canceled(operate('executions', 'cancel', '--skill', 'waits')), first.sort());
    assert.equal((await list('state=canceled')).length, 9);
  });

  for (const [how, body] of [
    ['', {}],
    [', even in a task', { taskId: 'task' }],
  ])
    test(`waiting calls hold no copy of their upload${how}`, async (own) => {
      const temp = folder();
      const skills = { reads: 'import fs from "node:fs"; export default () => fs.readFileSync("data").length' };
      const policy = () => ({ tasks: { steps: 100, repeats: 100 } });
      const options = { workers: 1, skills, policy, env: { TMPDIR: temp } };
      const { post, api, call, held, ended } = await setUp(start, own, options);
      const { file } = (await api('POST', '/v1/files?name=data', { body: Buffer.alloc(5 << 20) })).json;
      // A skill's first call also waits for its import scan, so that is done before the worker is blocked.
      assert.equal((await call('reads', { files: [file] })).json.data, 5 << 20);
      await post(1);
      await until(() => held.length);
      const ids = await post(12, { skill: 'reads', files: [file], ...body });
      assert.deepEqual(
        readdirSync(temp).filter((name) => name.startsWith('skill-sandbox-')),
        [],
      );
      held[0].end();
      for (const id of ids) assert.equal((await ended(id)).data, 5 << 20);
    });
}

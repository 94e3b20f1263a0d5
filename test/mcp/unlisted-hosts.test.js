import assert from 'node:assert/strict';
import { test } from 'node:test';
import { codeOf } from '../support/catalog.js';
import { ASK, FETCH_ALL, servePublicHosts } from '../support/public-hosts.js';
import { serving as servingHttp } from '../support/serving.js';
import { connectOverHttp, inEachRevision, serving } from './support.js';

const { env, seen } = await servePublicHosts();
const accept = (content) => ({ action: 'accept', content });
const to = (...hosts) => ({ skill: 'get', input: { urls: hosts.map((host) => `http://${host}`) } });

inEachRevision((revision) => {
  test('the user is asked about a host while the skill runs, and only a chosen answer counts', async () => {
    const replies = [
      ...['once', 'always', 'no'].map((answer) => accept({ answer })),
      { action: 'decline' },
      accept({ approve: true }),
    ];
    const answer = (_, count) => replies[count - 1];
    const { call, asked, operate } = await serving(
      { get: FETCH_ALL },
      { revision, answer, env, policy: { network: ASK } },
    );
    const before = seen.length;
    assert.deepEqual((await call('run_skill', to('a.test/x', 'b.test'))).data, ['ok', 'ok']);
    assert.equal(seen.length - before, 2, 'the skill ran once');
    assert.match(asked[0].message, /Skill +get.*Host +a\.test\nRequest +GET \/x\nSecrets +none\nWorkspace +none/s);
    assert.partialDeepStrictEqual(await operate('approvals', 'remembered'), [{ kind: 'host', subject: 'b.test' }]);

    for (const _ of [1, 2])
      assert.match((await call('run_skill', to('no.test'))).error.message, /a person has refused/);
    await call('run_skill', to('unseen.test'));
    const { error } = await call('run_skill', to('unseen.test'));
    assert.match(error.hint, /^Ask an operator/);
    assert.partialDeepStrictEqual(await operate('approvals', 'approve', error.details.approvalId), {
      state: 'approved',
    });
    assert.deepEqual([codeOf(await call('run_skill', to('unseen.test'))), asked.length], ['success', replies.length]);
  });
});

test('over HTTP, a caller cannot answer its own question about a host, and an approver can', async () => {
  const { url, tokens, api } = await servingHttp({ get: FETCH_ALL }, { env, policy: { network: ASK } });
  const answer = () => accept({ answer: 'always' });
  const { call, asked } = await connectOverHttp(url, { authorization: `Bearer ${tokens.admin}` }, { answer });
  const path = `/v1/approvals/${(await call('run_skill', to('a.test/x'))).error.details.approvalId}`;
  const approve = (role) => api('POST', `${path}/approve`, { token: tokens[role], body: { always: true } });
  assert.deepEqual([asked.length, (await approve('caller')).status, (await approve('admin')).status], [0, 403, 403]);
  const approved = { kinds: ['host'], host: { name: 'a.test', path: '/x' }, answers: [{ always: true }] };
  assert.partialDeepStrictEqual((await approve('approver')).json, approved);
  assert.equal(codeOf(await call('run_skill', to('a.test/other'))), 'success');
});

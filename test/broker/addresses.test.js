/** Tests address checks with a fake upstream in place of the network, so that even a broken guard sends nothing. */
import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { EventLog } from '../../src/broker/event-log.ts';
import { NetworkBroker } from '../../src/broker/network.ts';
import { Secrets } from '../../src/broker/secrets.ts';
import { DIGEST, effective } from '../support/policy.js';

const PUBLIC = '93.184.216.34';

function brokerFor(network, answers, { secrets, proxied = false, requested, hosts } = {}) {
  const [resolved, sent] = [[], []];
  const upstream = {
    usesProxy: () => proxied,
    resolve: async (host) => answers[resolved.push(host) - 1],
    send: async (request) =>
      sent.push(request) && { status: 200, statusText: 'OK', headers: [], body: Readable.from([]) },
  };
  const policy = effective({ network }, { requested }, { secrets });
  const context = { policy, digest: DIGEST, secrets: new Secrets(policy.secrets), eventLog: new EventLog('id') };
  const broker = new NetworkBroker({
    ...context,
    hosts,
    denials: context.eventLog,
    openUpstream: async () => upstream,
  });
  const get = (url, headers = [], webSocket = undefined) =>
    broker.send({
      url,
      method: 'GET',
      headers,
      webSocket,
      body: Buffer.alloc(0),
      signal: new AbortController().signal,
    });
  return { get, resolved, sent, env: context.secrets.environment() };
}

test('a refused name is never resolved', async () => {
  const { get, resolved } = brokerFor({ allow: ['a.test'] }, [[PUBLIC]]);
  await assert.rejects(get('https://leak.b.test/'), { code: 'NETWORK_DENIED' });
  assert.deepEqual(resolved, []);
});

test('an unlisted name is resolved only after a yes, which opens no private address', async () => {
  const answer = Promise.withResolvers();
  const hosts = { ask: ({ name }) => (name === 'no.test' ? Promise.resolve({ kind: 'refused' }) : answer.promise) };
  const { get, resolved, sent } = brokerFor({ unlisted: 'ask' }, [[PUBLIC], [PUBLIC, '10.0.0.1']], { hosts });
  const [open, internal] = [get('https://a.test/'), get('https://b.test/')];
  await assert.rejects(get('https://no.test/'), /a person has refused it/);
  await setImmediate();
  assert.deepEqual(resolved, []);
  answer.resolve({ kind: 'allowed' });
  await Promise.all([open, assert.rejects(internal, /resolves to a non-public address/)]);
  assert.deepEqual([resolved, sent.length], [['a.test', 'b.test'], 1]);
});

test('one non-public address among the answers refuses the request, and is not revealed', async () => {
  for (const address of ['169.254.169.254', '10.0.0.1', '::ffff:127.0.0.1']) {
    const { get, sent } = brokerFor({ allow: ['*'] }, [[PUBLIC, address]]);
    await assert.rejects(get('https://a.test/'), {
      code: 'NETWORK_DENIED',
      message: /resolves to a non-public address\.$/,
    });
    assert.deepEqual(sent, []);
  }
});

test("a manifest's host cannot resolve to a non-public address", async () => {
  const { get } = brokerFor({ declared: 'allow' }, [['10.0.0.1']], { requested: { hosts: [{ host: 'a.test' }] } });
  await assert.rejects(get('https://a.test/'), { code: 'NETWORK_DENIED' });
});

test('a name is resolved once, so a second answer cannot rebind it', async () => {
  const { get, resolved, sent } = brokerFor({ allow: ['a.test'] }, [[PUBLIC], ['127.0.0.1']]);
  await get('https://a.test/');
  await get('http://A.test./');
  assert.deepEqual([resolved, sent.map(({ addresses }) => addresses)], [['a.test'], [[PUBLIC], [PUBLIC]]]);
});

test('proxyResolves skips the local lookup only if the request goes through a proxy', async () => {
  const network = { allow: ['a.test'], proxyResolves: true };
  const proxied = brokerFor(network, [], { proxied: true });
  await proxied.get('https://a.test/');
  assert.deepEqual([proxied.resolved, proxied.sent[0].addresses], [[], undefined]);
  await assert.rejects(brokerFor(network, [['10.0.0.1']]).get('https://a.test/'), { code: 'NETWORK_DENIED' });
});

test('a proxy may look a name up again only if the policy allows every address for it', async () => {
  const trustsName = async (network) => {
    const { get, sent } = brokerFor(network, [[PUBLIC]], { proxied: true });
    await get('http://a.test/');
    return sent[0].trustsName;
  };
  const allow = [{ host: 'a.test', private: true }];
  const restricted = [{ allow: ['a.test'] }, { allow, deny: ['10.0.0.1'] }, { allow, resolve: { 'a.test': PUBLIC } }];
  assert.deepEqual(await Promise.all([{ allow }, ...restricted].map(trustsName)), [true, false, false, false]);
});

test('a secret does not travel over plain HTTP to a public address', async () => {
  process.env.KEY = 'the-value';
  const { get, sent, env } = brokerFor({ allow: ['a.test'] }, [[PUBLIC]], { secrets: ['KEY@a.test'] });
  for (const scheme of ['http', 'https']) await get(`${scheme}://a.test/`, [['x-key', env.KEY]]);
  assert.deepEqual(
    sent.map(({ headers }) => headers[0][1]),
    [env.KEY, 'the-value'],
  );
});

test('a WebSocket is held to the paths and addresses of the entry that allows POST', async () => {
  const allow = [
    { host: '*.test', methods: ['GET'], private: true },
    { host: '*.test', methods: ['POST'], paths: ['/chat'] },
  ];
  const { get, sent } = brokerFor({ allow }, [[PUBLIC], ['10.0.0.1']]);
  await get('https://a.test/admin/../chat', [], {});
  await assert.rejects(get('https://b.test/chat', [], {}), /non-public address/);
  assert.deepEqual(
    sent.map(({ target }) => target.path),
    ['/chat'],
  );
});

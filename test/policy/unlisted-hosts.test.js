import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadPolicy } from '../../src/policy/load.ts';
import { decideIfApproved } from '../../src/policy/unlisted-hosts.ts';
import { DIGEST, effective } from '../support/policy.js';

const asks = (network, url, method = 'GET', headers = []) =>
  decideIfApproved(effective({ network: { unlisted: 'ask', ...network } }).network, { url, method, headers }) !==
  undefined;

test('a public host that no entry covers is asked about, under its normalized name', () => {
  const { network } = effective({ network: { unlisted: 'ask', allow: ['listed.test'] } });
  const ruleFor = (url) => decideIfApproved(network, { url, method: 'POST' })?.rule;
  assert.deepEqual(ruleFor('https://A.Test./x'), { host: 'a.test', origin: 'approved by a person' });
  assert.partialDeepStrictEqual(ruleFor('https://listed.test:8443/'), { host: 'listed.test', port: 8443 });
  assert.equal(ruleFor('http://0x5db8d822/').host, '93.184.216.34');
  assert.equal(ruleFor('https://listed.test/'), undefined);
});

test('a deny entry and a path or method rule are never asked about', () => {
  const deny = ['*.bad.test', { host: 'a.test', paths: ['/admin/**'] }];
  assert.equal(asks({ deny }, 'https://x.bad.test/'), false);
  assert.equal(asks({ deny }, 'https://a.test/admin/x'), false);
  assert.equal(asks({ deny }, 'https://a.test/', 'GET', [['x-original-url', '/admin']]), false);
  assert.equal(asks({ deny }, 'https://a.test/other'), true);
  const allow = [
    { host: 'a.test', paths: ['/v1/**'] },
    { host: '*.b.test', methods: ['GET'] },
  ];
  for (const url of ['https://a.test/v2', 'https://a.test:8443/v2', 'https://x.b.test/'])
    assert.equal(asks({ allow }, url, 'POST'), false, url);
  assert.equal(asks({}, 'https://a.test/', 'TRACE'), false);
  assert.equal(asks({}, 'ftp://a.test/'), false);
});

test('a non-public address is never asked about', () => {
  const hosts = [
    '127.0.0.1',
    '[::1]',
    '10.0.0.1',
    '169.254.169.254',
    '2130706433',
    '[::ffff:192.168.0.1]',
    'localhost',
  ];
  for (const host of [...hosts, 'a.localhost', 'intranet', 'db.internal', 'printer.local', 'fixed.test'])
    assert.equal(asks({ resolve: { 'fixed.test': '10.0.0.5' } }, `http://${host}/`), false, host);
});

test('only a policy that says so asks about hosts', () => {
  for (const preset of ['strict', 'standard', 'permissive'])
    assert.ok(!('unlisted' in effective(preset).network), preset);
  assert.equal(asks({ unlisted: 'deny' }, 'https://a.test/'), false);
  const standard = effective('standard');
  assert.deepEqual(effective('interactive'), {
    ...standard,
    home: 'kept',
    network: { ...standard.network, unlisted: 'ask' },
  });
});

test('"only" turns asking off, and a rule that selects by name alone cannot turn it on', () => {
  const under = (preset, rule) => effective({ extends: preset, skills: [rule] }).network.unlisted;
  assert.equal(under('interactive', { match: '*', network: { only: [] } }), undefined);
  assert.equal(under('interactive', { match: '*', network: { unlisted: 'deny' } }), 'deny');
  assert.equal(under('strict', { digest: DIGEST, network: { only: [], unlisted: 'ask' } }), 'ask');
  assert.throws(() => loadPolicy({ skills: [{ match: '*', network: { unlisted: 'ask' } }] }), /unlisted widens access/);
  const skills = [
    { digest: DIGEST, network: { unlisted: 'deny' } },
    { match: '*', network: { unlisted: 'ask' } },
  ];
  assert.equal(effective({ extends: 'interactive', skills }).network.unlisted, 'deny');
});

/** Tests how inherited policies, skill rules and manifests combine into the effective policy. */
import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { loadPolicy } from '../../src/policy/load.ts';
import { DIGEST, effective, policyFile } from '../support/policy.js';

const hosts = (policy) => policy.network.allow.map(({ host }) => host);
const OTHER = `sha256:${'b'.repeat(64)}`;

test('maps are merged, lists are concatenated, and other values are replaced', () => {
  const parent = 'limits: {timeout: 1s, cpu: 1s}\nenv: {A: 1, B: 1}\nnetwork: {allow: [a.test], deny: [x.test]}';
  const child = 'extends: sub/base.yaml\nlimits: {cpu: 2s}\nenv: {B: 2}\nnetwork: {allow: [b.test], deny: [y.test]}';
  const policy = effective(policyFile(child, { 'sub/base.yaml': parent }));
  assert.deepEqual([policy.limits.timeout, policy.limits.cpu, policy.env], [1000, 2000, { A: '1', B: '2' }]);
  assert.deepEqual([hosts(policy), policy.network.deny.length], [['a.test', 'b.test'], 2]);
});

test("a second parent's defaults do not override the first parent", () => {
  const policy = effective(policyFile('extends: [standard, extra.yaml]', { 'extra.yaml': 'env: {A: 1}' }));
  assert.deepEqual([policy.limits.timeout, policy.env], [120_000, { A: '1' }]);
});

test("a secret's definition is replaced whole, and its file is relative to the policy that names it", () => {
  const base = 'secrets: {KEY: {from: "env:KEY", hosts: [a.test], expose: true}}';
  const path = policyFile('extends: base.yaml\nsecrets: {KEY: {from: "file:key.txt", hosts: [b.test]}}', {
    'base.yaml': base,
  });
  assert.deepEqual(loadPolicy(path).secrets.get('KEY'), {
    from: { kind: 'file', path: join(dirname(path), 'key.txt') },
    hosts: [{ host: 'b.test' }],
    in: ['header'],
    expose: false,
  });
});

test('"only" drops inherited entries and declared hosts', () => {
  const policy = effective(
    { extends: 'permissive', network: { only: ['a.test'] } },
    { requested: { hosts: [{ host: 'declared.test' }] } },
  );
  assert.deepEqual(hosts(policy), ['a.test']);
});

test('a rule applies only if all of its selectors match', () => {
  const path = policyFile(`skills: [{match: "mail.*", source: "./vendor/*", digest: "${DIGEST}", env: {HIT: yes}}]`);
  const matching = { name: 'mail.send', sources: [join(dirname(path), 'vendor/mail')] };
  assert.deepEqual(effective(path, matching).env, { HIT: 'yes' });
  const misses = [
    { name: 'mailer' },
    { digest: OTHER },
    { sources: [join(dirname(path), 'vendor-evil/mail')] },
    { sources: [join(dirname(path), 'vendor')] },
  ];
  for (const miss of misses) assert.deepEqual(effective(path, { ...matching, ...miss }).env, {}, JSON.stringify(miss));
});

test('the highest tier and the strictest visibility win, in any rule order', () => {
  const rules = [
    { digest: DIGEST, tier: 'dangerous', visibility: 'hidden' },
    { digest: DIGEST, tier: 'read', visibility: 'visible' },
  ];
  for (const skills of [rules, rules.toReversed()]) {
    const { tier, visibility, approval } = effective({ skills });
    assert.deepEqual([tier, visibility, approval], ['dangerous', 'hidden', 'double']);
  }
});

test('a rule that selects only by name cannot grant anything', () => {
  const base = { tier: 'write', visibility: 'hidden', secrets: { KEY: { from: 'env:KEY', hosts: ['a.test'] } } };
  const widenings = [
    { network: { allow: ['a.test'] } },
    { network: { only: ['a.test'] } },
    { network: { declared: 'ask' } },
    { network: { resolve: { 'a.test': '127.0.0.1' } } },
    { network: { proxyResolves: true } },
    { secrets: ['KEY'] },
    { limits: { memory: '1GB' } },
    { env: { A: '1' } },
    { install: 'allow' },
    { commands: 'allow' },
    { calls: { allow: ['*'] } },
    { dependencies: { pip: ['x'] } },
    { container: { image: 'other' } },
    { idempotent: true },
    { isolate: { jail: 'off' } },
    { tier: 'read' },
    { visibility: 'visible' },
  ];
  for (const widening of widenings) {
    const withRule = (selector) => loadPolicy({ ...base, skills: [{ ...selector, ...widening }] });
    assert.throws(() => withRule({ match: 'demo' }), /add "source" or "digest"/, JSON.stringify(widening));
    assert.equal(withRule({ digest: DIGEST }).rules.length, 1);
  }
});

test('a rule that selects by name can restrict, but cannot undo an earlier restriction', () => {
  const policy = effective({
    network: { allow: ['*.a.test'] },
    skills: [
      { digest: DIGEST, limits: { timeout: '1s' }, network: { only: ['x.a.test'] } },
      { match: '*', limits: { timeout: '5s', cpu: '1s' }, network: { only: ['*.a.test'] }, tier: 'write' },
    ],
  });
  assert.deepEqual([policy.limits.timeout, policy.limits.cpu, policy.tier], [1000, 1000, 'write']);
  assert.deepEqual(hosts(policy), ['x.a.test']);
});

test('a manifest can lower a limit and raise its tier, never the reverse', () => {
  const policy = effective(
    { tier: 'write' },
    { requested: { tier: 'read', limits: { timeout: 1000, cpu: 3_600_000 } } },
  );
  assert.deepEqual([policy.tier, policy.limits.timeout, policy.limits.cpu], ['write', 1000, 10_000]);
  assert.match(policy.warnings[0], /limits\.cpu of 1h, which the policy cuts to 10s/);
  assert.equal(effective('strict', { requested: { tier: 'dangerous' } }).approval, 'double');
});

test('a skill cannot avoid an approval by raising its own tier', () => {
  const tiers = { read: { approval: 'confirm' }, write: { approval: 'none' } };
  assert.equal(effective({ tiers }, { requested: { tier: 'write' } }).approval, 'confirm');
});

test('declared hosts are denied, need approval or are allowed, depending on the policy', () => {
  const under = (source) => {
    const policy = effective(source, { requested: { hosts: [{ host: 'a.test' }] } });
    return [hosts(policy), policy.hostsToApprove.length];
  };
  assert.deepEqual(under('strict'), [[], 0]);
  assert.deepEqual(under('standard'), [['a.test'], 1]);
  assert.deepEqual(under({ network: { declared: 'allow' } }), [['a.test'], 0]);
  assert.deepEqual(under({ extends: 'standard', network: { deny: ['a.test'] } }), [[], 0]);
});

test('defining or requesting a secret does not grant it', () => {
  const secrets = { KEY: { from: 'env:KEY', hosts: ['a.test'] } };
  const asked = effective({ extends: 'standard', secrets }, { requested: { secrets: ['KEY'] } });
  assert.equal(asked.secrets.size, 0);
  assert.match(asked.warnings[0], /--secret KEY@HOST/);
  const granted = effective({ secrets, skills: [{ digest: DIGEST, secrets: ['KEY'] }] });
  assert.deepEqual([[...granted.secrets.keys()], hosts(granted)], [['KEY'], []]);
});

test('one-off grants apply as an additional rule', () => {
  const grants = {
    allowHosts: ['A.test'],
    secrets: ['K@a.test', 'K@b.test'],
    env: { X: '1' },
    limits: { cpu: '1min' },
  };
  const policy = effective('strict', {}, grants);
  assert.deepEqual([hosts(policy), policy.env, policy.limits.cpu], [['a.test'], { X: '1' }, 60_000]);
  assert.equal(policy.secrets.get('K').hosts.length, 2);
  assert.throws(() => effective('strict', {}, { limits: { timout: '1s' } }), /--limit timout .*"timeout"/);
  assert.throws(() => effective('strict', {}, { secrets: ['K=hunter2'] }), { message: /^(?!.*hunter2).*NAME@HOST/ });
});

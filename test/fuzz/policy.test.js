/** Fuzzes policies, grants and network decisions. Nothing here is resolved or sent. */
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as fc from 'fast-check';
import { resolvePolicy } from '../../src/policy/effective.ts';
import { parseGrants } from '../../src/policy/grants.ts';
import { formatHostPattern, normalizeHost, parseHostPattern } from '../../src/policy/hosts.ts';
import { LIMIT_NAMES, LIMITS } from '../../src/policy/limits.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { decideRequest, formatUrlOrigin } from '../../src/policy/network.ts';
import { formatDuration, formatSize, parseDuration, parseSize } from '../../src/units.ts';
import { DIGEST, judge, policyFile } from '../support/policy.js';
import { ROOT } from '../support/sandbox.js';
import { among, joined, listOf, maybe, mutated, reshaped, words, YAML_TOKENS } from './generators.js';
import { fuzz, fuzzText, unlessRefused } from './support.js';

const POLICY = {
  extends: ['standard'],
  limits: { timeout: '5s', memory: '64MB', requests: 3 },
  network: {
    allow: ['api.test', { host: '*.git.test:8443', methods: ['GET'], paths: ['/repos/**'], private: true }],
    deny: [{ host: 'api.test', paths: '/admin/*' }],
    resolve: { 'api.test': '127.0.0.1' },
  },
  env: { TZ: 'UTC' },
  rate: '60/min',
  retry: { attempts: 2, delay: '1s' },
  breaker: { failures: 2 },
  secrets: { KEY: { from: 'env:KEY', hosts: ['api.test'], in: 'query' } },
  skills: [
    { match: 'de*', tier: 'write', network: { only: ['api.test'] }, calls: { deny: ['mail.*'] } },
    { source: './vendor/*', digest: DIGEST, secrets: ['KEY'], fallback: 'other' },
  ],
};
const KEYS = words(
  'limits network allow only deny host paths env secrets skills match source health off 5s api.test *',
);
const SUBJECT = {
  name: 'demo',
  digest: DIGEST,
  sources: ['/vendor/demo', 'https://git.test/a/b'],
  requested: { tier: 'read', visibility: 'visible', limits: {}, hosts: [], secrets: [] },
};

/** Asserts that a policy that has loaded can also be applied to a skill. */
function assertUsable(source, grants) {
  const policy = unlessRefused(['INVALID_POLICY'], () => loadPolicy(source));
  if (!policy) return;
  const { limits, network, env } = resolvePolicy(policy, SUBJECT, grants);
  for (const name of LIMIT_NAMES)
    assert.ok(Number.isInteger(limits[name]) && limits[name] >= LIMITS[name].min && limits[name] <= LIMITS[name].max);
  for (const value of Object.values(env)) assert.equal(typeof value, 'string');
  for (const url of ['https://api.test/admin/a', 'https://a.git.test:8443/repos/a'])
    assert.ok(decideRequest(network, { url, method: 'GET' }).reason);
  return true;
}

const file = policyFile('');
const starter = readFileSync(join(ROOT, 'policies/starter/policy.yaml'), 'utf8');
const ALIASED = 'limits: &a {timeout: 5s}\nenv:\n  ZIP: 01234\nskills:\n  - match: a\n    limits: {<<: *a}\n';

fuzzText(
  'policy text',
  'it is refused, or gives a policy that can be applied',
  60,
  { samples: [starter, ALIASED, JSON.stringify(POLICY, null, 1)], tokens: YAML_TOKENS },
  (text) => {
    writeFileSync(file, text);
    return assertUsable(file);
  },
);

fuzz('policy shapes', 'one is refused, or can be applied', 80, reshaped([POLICY], KEYS), (shape) =>
  assertUsable(typeof shape === 'string' ? [shape] : shape),
);

const HOSTS = ['api.test', '*.api.test:8443', '[::1]:80', '0x7f.1', '*:*', 'bücher.test.', '::ffff:127.0.0.1'];
const HOST_TOKENS = words('xn-- *. : :: [ ] %41 0x ０ ． 4294967296');

fuzzText(
  'host patterns',
  'an accepted pattern has one canonical form with the same meaning',
  3000,
  { samples: HOSTS, tokens: HOST_TOKENS },
  (text) => {
    const host = normalizeHost(text);
    if (host !== undefined) assert.equal(normalizeHost(host), host);
    let pattern;
    try {
      pattern = parseHostPattern(text);
    } catch (error) {
      return assert.match(error.message, /is (not a host|not a port|a URL|a range)/);
    }
    assert.deepEqual(parseHostPattern(formatHostPattern(pattern)), pattern);
    return true;
  },
);

const grants = fc.record({
  allowHosts: maybe(listOf(mutated(HOSTS, HOST_TOKENS), 2)),
  secrets: maybe(listOf(mutated(['KEY@api.test', '__proto__@api.test'], HOST_TOKENS), 2)),
  env: maybe(reshaped([{ TZ: 'UTC' }])),
  limits: maybe(reshaped([{ timeout: '5s', files: 3 }], [...LIMIT_NAMES, '1GB', '2min'])),
});
const strict = loadPolicy('strict');

fuzz('grants', 'they are refused, or give no more than they name', 400, grants, (given) => {
  const rule = unlessRefused(['INVALID_POLICY'], () => parseGrants(given));
  if (!rule) return;
  const { network, secrets, limits } = resolvePolicy(strict, SUBJECT, rule);
  assert.equal(network.allow.length, given.allowHosts?.length ?? 0);
  for (const name of secrets.keys()) assert.ok(given.secrets.some((text) => text.startsWith(`${name}@`)));
  for (const name of LIMIT_NAMES) assert.ok(limits[name] <= LIMITS[name].max);
  return true;
});

const { decision } = judge({
  allow: [{ host: 'api.test', paths: ['/open/**'] }],
  deny: [{ host: 'api.test', paths: ['/open/shut/**'] }],
});
const STEPS = words(
  String.raw`/ / /open /shut /SHUT /.. /. /%2e%2e /.%2E %2f %5c \ ; ;a=b %3b %25 %252e %73hut ? # %00 %c0%ae`,
);
const decoded = (path) => path.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

fuzzText(
  'URL paths',
  'one that is allowed stays within the rules, however a server reads it',
  3000,
  {
    samples: ['/open/a/b?c', '/open/shut/a', '/open/../shut'],
    tokens: STEPS,
    structured: joined(STEPS, 6).map((rest) => `/open${rest}`),
  },
  (path) => {
    const { allowed, target } = decision(`https://api.test/${path.replace(/^\//, '')}`);
    if (!allowed) return;
    assert.deepEqual(decision(formatUrlOrigin(target) + target.path + target.query).target, target);
    const withoutParameters = target.path.replace(/;[^/]*/g, '');
    for (const reading of [target.path, decoded(target.path), withoutParameters, decoded(withoutParameters)])
      assert.match(`${posix.normalize(reading.replaceAll('\\', '/'))}/`, /^\/open\/(?!shut\/)/i);
    return true;
  },
);

fuzzText(
  'units',
  'a value is a whole number, and is the same when it is written and read again',
  2000,
  {
    samples: ['30s', '1.5 MB', '500ms', '64', '2min'],
    tokens: words('0 9 . e kb GiB d h'),
    structured: fc.tuple(fc.nat(), among('', 'ms', 'h', 'kB', 'GB')).map((parts) => parts.join('')),
  },
  (text) => {
    for (const [parse, format] of [
      [parseDuration, formatDuration],
      [parseSize, formatSize],
    ]) {
      const value = parse(text);
      // Callers of the parser check their own range, which rejects the remaining values.
      if (value === undefined || value > Number.MAX_SAFE_INTEGER) continue;
      assert.ok(Number.isInteger(value) && value >= 0);
      assert.equal(parse(format(value)), value);
    }
    return (parseDuration(text) ?? parseSize(text)) !== undefined;
  },
);

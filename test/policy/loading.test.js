/** Tests the presets, and how policy files are parsed and validated. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { formatLimits } from '../../src/policy/limits.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { policyJsonSchema } from '../../src/policy/schema.ts';
import { findWarnings } from '../../src/policy/warnings.ts';
import { DIGEST, effective, policyFile } from '../support/policy.js';
import { folder, ROOT } from '../support/sandbox.js';

const refuses = (text, message) =>
  assert.throws(() => loadPolicy(policyFile(text)), { code: 'INVALID_POLICY', message });

test('strict grants nothing, and has the documented limits', () => {
  const strict = effective('strict');
  assert.deepEqual([strict.network.allow, strict.network.declared, strict.install], [[], 'deny', 'deny']);
  assert.deepEqual(formatLimits(strict.limits), {
    timeout: '30s',
    cpu: '10s',
    memory: '256MB',
    disk: '64MB',
    files: '10000',
    output: '1MB',
    processes: '64',
    requests: '50',
    response: '10MB',
  });
  assert.equal(strict.limits.memory, 268_435_456);
});

test('the standard preset requires approval where the permissive preset allows', () => {
  const [standard, permissive] = [effective('Standard'), effective('permissive')];
  assert.deepEqual([standard.network.declared, standard.install, standard.limits.timeout], ['ask', 'ask', 120_000]);
  assert.deepEqual([permissive.network.allow[0].host, permissive.install], ['*', 'allow']);
});

test('an empty policy file is the same as the strict preset', () => {
  for (const text of ['', '# nothing yet\n', '{}']) assert.deepEqual(effective(policyFile(text)), effective('strict'));
});

test('a BOM, CRLF, letter case and JSON all give the same policy', () => {
  const clean = 'limits: {memory: 64MB, timeout: 2s}\nnetwork:\n  allow: [api.example.com]\ntier: write\n';
  const gist = (text) => {
    const { limits, network, tier } = effective(policyFile(text));
    return [limits, network.allow.map(({ host }) => host), tier];
  };
  const variants = [
    `\uFEFF${clean}`,
    clean.replaceAll('\n', '\r\n'),
    clean.replaceAll('\n', '\r'),
    clean.replace('64MB', '64 mb').replace('api.example.com', 'API.Example.com.').replace('write', 'Write'),
    JSON.stringify(parse(clean), null, '\t'),
  ];
  for (const text of variants) assert.deepEqual(gist(text), gist(clean), JSON.stringify(text));
});

test('an unknown key is rejected with its line number and the closest valid key', () => {
  refuses('version: 1\nnetwrok: {}', /policy\.yaml:2: netwrok is an unknown key; did you mean "network"\?/);
  refuses('limits:\n  cpu: 1s\n  Timeout: 2s', /:3: limits\.Timeout .* "timeout"/);
  refuses(
    'network:\n  allow:\n    - host: a.test\n      method: [GET]',
    /:4: network\.allow\[0\]\.method .* "methods"/,
  );
  refuses('skills:\n  - match: a\n    tiers: {}', /:3: .*only at the top level/);
});

test('an invalid value is rejected with a suggested correction', () => {
  refuses('limits: {timeout: 30}', /30s/);
  refuses('limits: {memory: 256}', /256B is not between 8MB/);
  refuses('limits: {memory: lots}', /64MB/);
  refuses('network: {allow: ["https://api.example.com/v1"]}', /write "api\.example\.com"/);
  refuses('network: {allow: ["10.0.0.0/8"]}', /range of addresses/);
  refuses('network: {allow: ["a.test, b.test"]}', /an entry of its own/);
  refuses('network: {allow: ["api.*.com"]}', /is not a host/);
  refuses('network: {allow: [*.example.com]}', /needs quotes/);
  refuses('network: {allow: ["a.test:70000"]}', /not a port/);
  refuses('network: {allow: [a.test], only: [b.test]}', /keep one of the two/);
  refuses('tier: admin', /one of read, write, dangerous/);
  refuses('version: 2', /version must be 1/);
  refuses('- strict', /must be a map/);
  refuses('tier: read\ntier: write', /:2: .*unique/);
});

test('a secret value written in place of its source is rejected without being echoed', () => {
  refuses('secrets: {KEY: {from: sk-12345, hosts: [a.test]}}', /^(?!.*sk-12345).*never the value itself/s);
  refuses(`skills: [{digest: "${DIGEST}", secrets: [KEY]}]`, /KEY, which is not defined/);
  refuses('secrets: {KEY: {from: "env:KEY"}}', /needs "hosts"/);
});

test('the error for an unusable policy file names the cause', () => {
  assert.throws(() => loadPolicy('strikt'), {
    code: 'INVALID_POLICY',
    hint: /strict, standard, interactive, permissive/,
  });
  assert.throws(() => loadPolicy(folder()), /not a file/);
  refuses(Buffer.from('\uFEFFtier: read', 'utf16le'), /utf-8/i);
  refuses(`# ${'x'.repeat(2 ** 20)}`, /larger than 1MB/);
  refuses('extends: ./policy.yaml', /extends itself/);
  const layers = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
  refuses(`a0: &a0 x\n${layers.join('\n')}`, /alias/i);
});

test('policy check warns about entries that have no effect', () => {
  const warnings = (network) => findWarnings(loadPolicy({ network }));
  assert.match(warnings({ allow: ['*.a.test', { host: 'x.a.test', methods: ['GET'] }] })[0], /x\.a\.test.*useless/);
  assert.match(warnings({ allow: ['a.test'], deny: ['a.test'] })[0], /always wins/);
  assert.equal(warnings({ allow: ['a.test', 'a.test'] }).length, 1);
  assert.deepEqual(warnings({ allow: ['*', '127.0.0.1', 'a.test:8443', { host: 'b.test', private: true }] }), []);
});

test('the JSON Schema accepts the presets and the starter policy, and rejects an unknown key', () => {
  const read = (name) => parse(readFileSync(join(ROOT, 'policies', name), 'utf8'));
  const fits = new Ajv({ strict: false }).compile(read('policy.schema.json'));
  for (const name of ['strict.yaml', 'standard.yaml', 'interactive.yaml', 'permissive.yaml', 'starter/policy.yaml'])
    assert.ok(fits(read(name)), `${name}: ${JSON.stringify(fits.errors)}`);
  assert.equal(fits({ netwrok: {} }), false);
  assert.equal(fits({ tier: 'admin' }), false);
});

test('errors caused by copy and paste name the stray characters', () => {
  refuses('```yaml\ntier: read\n```', /:1: .*Markdown fence/);
  refuses('tier: read\nlimits:\u00a0{}\nenv: {}', /:2: .*no-break space/);
  refuses('// mine\n{"tier": "read",\n"env": {}}', /:1: .*starts with #/);
});

test("an environment variable's value stays the string that was written", () => {
  const { env } = effective(policyFile('version: "1"\nenv: {ZIP: 01234, VERSION: 1.10, ON: True, TEXT: "a\\tb"}'));
  assert.deepEqual(env, { ZIP: '01234', VERSION: '1.10', ON: 'True', TEXT: 'a\tb' });
});

test('a path rule with a query string is rejected, and a missing source causes a warning', () => {
  refuses('network: {allow: [{host: a.test, paths: ["/search?q=*"]}]}', /has no query/);
  assert.match(
    findWarnings(loadPolicy(policyFile('skills: [{source: ./vendr/*, tier: write}]')))[0],
    /vendr, which does not exist/,
  );
});

test('every policy key has a description, and a default that it states is the value in strict.yaml', () => {
  const root = policyJsonSchema();
  const variants = (node) =>
    [root.definitions[node.$ref?.split('/').pop()], ...(node.anyOf ?? []), ...(node.allOf ?? [])]
      .filter(Boolean)
      .flatMap(variants)
      .concat(node);
  const check = (node, strict, path) => {
    for (const { properties = {}, items, additionalProperties } of variants(node)) {
      for (const inner of [items, additionalProperties].filter(Boolean)) check(inner, undefined, `${path}.*`);
      for (const [key, child] of Object.entries(properties)) {
        const { description } = variants(child).findLast((variant) => variant.description) ?? {};
        assert.ok(description, `${path}.${key}`);
        const [value, stated] = [strict?.[key], /Default: (\S+)\.$/.exec(description)?.[1]];
        if (stated && value !== undefined) assert.equal(stated, String(value) || 'none', `${path}.${key}`);
        check(child, value, `${path}.${key}`);
      }
    }
  };
  check(root, parse(readFileSync(join(ROOT, 'policies/strict.yaml'), 'utf8')), '');
});

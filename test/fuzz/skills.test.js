/** Fuzzes the parsers of manifests, schemas and dependency lists. */
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { parsePolicyDependencies, readSkillDependencies } from '../../src/packages/dependencies.ts';
import { isNonPublicHost } from '../../src/policy/hosts.ts';
import { readManifest } from '../../src/skill/manifest.ts';
import { hoistRequiredFlags, isJsonSchema, shortFormToSchema } from '../../src/skill/schemas.ts';
import { isSkillName } from '../../src/skill-name.ts';
import { asJson, oddJson, reshaped, words, YAML_TOKENS } from './generators.js';
import { fuzz, fuzzText, unlessRefused } from './support.js';

const carried = (files) =>
  Object.entries(files).map(([path, text]) => [path, { bytes: Buffer.from(text), executable: false }]);

const SHORT_FORM = { id: { type: 'str', required: true }, note: 'Any text', tags: { type: 'list', items: {} } };
const SCHEMA = { type: 'object', properties: { id: { type: 'string', required: true } }, required: ['a'] };
const SCHEMA_WORDS = words('type properties items required name default enum $ref string object int yes');
const MANIFEST = {
  ...{ name: 'orders.status', version: 1.1, entry: './a.js', tier: 'write', require_approval: true, timeout: 5 },
  ...{ triggers: ['where'], metadata: { owner: 'me' }, limits: { memory: '64MB' }, parameters: SHORT_FORM },
  permissions: { network: ['api.test:8443'], secrets: 'A, B' },
};
const FRONTMATTER = `---
name: Orders
description: Use when: an order
  is late
permissions: &a
  network: [api.test, localhost]
require_approval: yes
parameters:
  - name: id
    required: true
metadata: {<<: *a}
---
# Orders
`;

function assertManifest(name, text) {
  const manifest = unlessRefused(['INVALID_SKILL'], () => readManifest(carried({ [name]: text }), 'demo', []));
  if (!manifest) return;
  const { hosts, limits } = manifest.requested;
  assert.ok(isSkillName(manifest.name), manifest.name);
  for (const { host, port } of hosts) assert.ok(!isNonPublicHost(host) && !host.includes('*') && port !== '*', host);
  for (const value of Object.values(limits)) assert.ok(Number.isSafeInteger(value));
  assert.equal(Object.getPrototypeOf(manifest.fields), Object.prototype);
  return JSON.stringify(manifest);
}

fuzzText(
  'manifest text',
  'it is refused, or has a valid name and asks for exact public hosts only',
  300,
  { samples: [FRONTMATTER, FRONTMATTER.slice(4), FRONTMATTER.replaceAll('---\n', '')], tokens: YAML_TOKENS },
  (text) => ['SKILL.md', 'skill.yaml'].map((name) => assertManifest(name, text)).some(Boolean),
);

fuzz(
  'manifest fields',
  'any value in any field is rejected or ignored',
  600,
  asJson(reshaped([MANIFEST], [...Object.keys(MANIFEST), ...words('form returns * *.test 127.0.0.1 localhost')])),
  (text) => assertManifest('skill.yaml', text),
);

fuzz(
  'short-form schemas',
  'each becomes a schema that needs no more converting',
  3000,
  fc.oneof(reshaped([SHORT_FORM, SCHEMA, [{ name: 'id', required: 'yes' }]], SCHEMA_WORDS), oddJson(SCHEMA_WORDS)),
  (written) => {
    const schema = isJsonSchema(written) ? hoistRequiredFlags(written) : shortFormToSchema(written);
    if (!schema) return;
    const plain = (value) => JSON.parse(JSON.stringify(value));
    assert.deepEqual(plain(hoistRequiredFlags(plain(schema))), plain(schema));
    return true;
  },
);

const declaredBy = (files) => readSkillDependencies({ snapshot: { files: new Map(carried(files)) } }, undefined);

const REQUIREMENTS = [
  'requests[socks, security] (>=2.0, <3) ; python_version >= "3.8" and (os_name == \'posix\' or extra in "a")',
  `six==1.16.0 --hash=sha256:${'a'.repeat(64)}`,
  'name @ file:///a.whl',
];
const PIP_TOKENS = [
  ' -e ',
  ' --index-url=a',
  '\\\n',
  ' #',
  '\n-r ',
  ...words(`; @ == ( ) [ ] .whl .tar.gz \${A} " and`),
];

function assertOnlyPackages({ pip }) {
  for (const line of pip) {
    const bare = line.replace(/( --hash=sha\d+:[\da-f]+)+$/, '');
    assert.match(bare, /^[a-z\d][ -~]*$/i);
    assert.doesNotMatch(bare, /[/\\@:#$]| -/);
    assert.doesNotMatch(bare.split(';')[0], /\.(whl|zip|tar\.gz)$/i);
    assert.deepEqual(parsePolicyDependencies({ pip: [line], npm: [] }).pip, [line]);
  }
  return pip.length > 0;
}

fuzzText(
  'requirements and PEP 508',
  'pip gets only packages by name, each in a line that reads the same again',
  2000,
  { samples: [...REQUIREMENTS, `# a\n-r more.txt\n${REQUIREMENTS.join('\n')}`], tokens: PIP_TOKENS },
  (text) => assertOnlyPackages(declaredBy({ 'requirements.txt': text, 'more.txt': '-r requirements.txt\nidna' })),
);

const TOML = `dependencies = ${JSON.stringify(REQUIREMENTS)}`;

fuzzText(
  'pyproject and script headers',
  'pip gets only packages by name',
  1000,
  {
    samples: [`[project]\n${TOML}\n[tool.poetry.dependencies]\na = {b = 1}`, `# /// script\n# ${TOML}\n# ///\n`],
    tokens: [...PIP_TOKENS, '\n# ', '"""', '[[', '__proto__.a = 1\n', '\\u0000', '\\n'],
  },
  (text) => assertOnlyPackages(declaredBy({ 'pyproject.toml': text, 'a.py': text })),
);

const PROJECT = {
  dependencies: { zod: '^3 || 4.x', '@a/b': 'npm:c@~1.2' },
  optionalDependencies: { d: 'latest' },
  overrides: { 'e@1': { '.': '2', f: '$zod' } },
  scripts: { install: 'true' },
};
const LOCK = {
  packages: {
    'node_modules/zod': { version: '3.0.0', resolved: 'https://registry.test/zod/-/zod-3.0.0.tgz', integrity: 'a' },
    'node_modules/zod/node_modules/@a/b': { name: 'c', version: '1.2.0' },
  },
};
const NPM_WORDS = words(
  'file:.. ../a a/b git+ssh://git.test/a a.tgz npm:a@file:b npm: link resolved node_modules/.. ~/a',
);
const leavesOf = (value) => (typeof value === 'object' ? Object.values(value).flatMap(leavesOf) : [value]);

function assertOnlyRegistry({ npm }) {
  if (!npm) return;
  const { dependencies, optionalDependencies, overrides, ...rest } = JSON.parse(npm.manifest);
  assert.deepEqual(rest, {});
  for (const spec of leavesOf({ a: dependencies ?? {}, b: optionalDependencies ?? {}, c: overrides ?? {} }))
    assert.doesNotMatch(spec.replace(/^(npm:|\$)(@[\w.~-]+\/)?/, ''), /^\s*\.|[/\\:]|\.tgz\s*$/);
  for (const [place, entry] of Object.entries(JSON.parse(npm.lock ?? '{}').packages ?? {})) {
    assert.match(place, /^(\/?node_modules\/(@\w[^/]*\/)?\w[^/]*)*$/);
    assert.ok(!entry.resolved && !entry.link);
  }
  return npm;
}

fuzzText(
  'package.json',
  'npm gets only packages of the registry, and no script',
  1500,
  { samples: [JSON.stringify(PROJECT)], tokens: NPM_WORDS, structured: asJson(reshaped([PROJECT], NPM_WORDS)) },
  (text) => assertOnlyRegistry(declaredBy({ 'package.json': text })),
);

fuzzText(
  'npm locks',
  'no address or link is left in one',
  1500,
  { samples: [JSON.stringify(LOCK)], tokens: NPM_WORDS, structured: asJson(reshaped([LOCK], NPM_WORDS)) },
  (text) =>
    assertOnlyRegistry(declaredBy({ 'package.json': JSON.stringify(PROJECT), 'package-lock.json': text }))?.lock,
);

/** Tests how skill manifests are found, parsed and validated. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { SkillLoader } from '../../src/skill/loader.ts';
import { requireScript } from '../../src/skill/skill.ts';
import { folder } from '../support/sandbox.js';

const load = (files, path = '') => new SkillLoader().load(join(folder(files), path));
const fromYaml = (yaml) => load({ 'skill.yaml': yaml });

test('an unquoted colon, a BOM and CRLF load, with a warning', async () => {
  const skill = await load({
    'SKILL.md': '\uFEFF---\r\nname: demo\r\ndescription: Use when: the user requested\r\n---\r\nHi',
  });
  assert.deepEqual([skill.name, skill.manifest.description], ['demo', 'Use when: the user requested']);
  assert.match(skill.warnings[0], /"description" is not valid YAML/);
});

test('a description with a colon may start on the line below its key', async () => {
  const { manifest } = await fromYaml('description:\n  Converts files.\n  Use when: asked\nversion: "2"');
  assert.deepEqual([manifest.description, manifest.fields.version], ['Converts files. Use when: asked', '2']);
});

test('a manifest has the same fields in every encoding and line ending', async () => {
  const yaml = 'name: demo\nversion: 1.10\ntier: write\n';
  const variants = [
    { 'SKILL.md': `---\n${yaml}---\n# Demo\n\n---\nname: other` },
    { 'skill.md': `\n\n--- \n${yaml}...\n` },
    { 'SKILL.md': `---\n${yaml}` },
    { 'SKILL.md': yaml },
    { 'SKILL.md': `${yaml}\n# Demo\n\nUse it: well: always` },
    { 'SKILL.md': `---\r${yaml.replaceAll('\n', '\r')}---\r` },
    { 'Skill.YML': 'Name: Demo\nVersion: "1.10"\nTIER: Write.' },
    { 'skill.yaml': '{"skill_name": "demo", "metadata": {"version": "1.10"}, "require_approval": true}' },
  ];
  for (const files of variants) {
    const { name, manifest, requested } = await load(files);
    assert.deepEqual([name, manifest.version, requested.tier], ['demo', '1.10', 'write'], JSON.stringify(files));
  }
});

test('skill.yaml overrides the frontmatter, and unknown fields are preserved', async () => {
  const { name, manifest } = await load({
    'SKILL.md': '---\nname: a\ndescription: kept\nlicense: MIT\n---',
    'skill.yaml': 'name: b\ndescription:',
  });
  assert.deepEqual([name, manifest.description, manifest.fields.license], ['b', 'kept', 'MIT']);
});

test('a name is sanitized, and defaults to the name of the folder or file', async () => {
  assert.equal((await fromYaml('name: " PDF Tools/v2! "')).name, 'pdf-tools-v2');
  assert.equal((await load({ 'My Skill/SKILL.md': '# No frontmatter' }, 'My Skill')).name, 'my-skill');
  assert.equal((await load({ 'Add.Up.js': '' }, 'Add.Up.js')).name, 'add.up');
});

test('a timeout without a unit is in seconds, and an invalid limit is ignored with a warning', async () => {
  const { requested, warnings } = await fromYaml(
    'timeout: 5\nlimits: {memory: 32MB, disk: plenty, cpu: 99d, pages: 3}',
  );
  assert.deepEqual(requested.limits, { timeout: 5000, memory: 32 * 2 ** 20 });
  assert.deepEqual(warnings.join().match(/limits\.\w+/g), ['limits.disk', 'limits.cpu', 'limits.pages']);
});

test('a misspelled restriction is rejected with the closest valid value', async () => {
  const cases = [
    ['tier: dangerus', 'dangerous'],
    ['tier: Danger', 'dangerous'],
    ['tier: wirte', 'write'],
    ['tier: read-write', 'write'],
    ['teir: dangerous', 'tier'],
    ['metadata: {tier: dangerus}', 'dangerous'],
    ['visibility: hiden', 'hidden'],
    ['visibility: disable', 'disabled'],
    ['visibilty: hidden', 'visibility'],
    ['require_approval: ture', 'true'],
    ['require_aproval: true', 'require_approval'],
    ['disable-model-invocation: treu', 'true'],
    ['disable-model-invokation: true', 'disable-model-invocation'],
  ];
  for (const [yaml, meant] of cases)
    await assert.rejects(fromYaml(yaml), { code: 'INVALID_SKILL', message: new RegExp(`mean "${meant}"`) }, yaml);
});

test('a manifest with any other unknown value loads with a warning, and is restricted unless it names a plan', async () => {
  const cases = [
    ...['admin', '[write]', '危险', 'constructor'].map((tier) => [`tier: ${tier}`, 'write', 'visible']),
    ...['premium', 'Free', '2', 'tier-1'].map((tier) => [`tier: ${tier}`, 'read', 'visible']),
    ['require_approval: sometimes', 'write', 'visible'],
    ['visibility: private', 'read', 'hidden'],
    ['disable-model-invocation: mostly', 'read', 'hidden'],
  ];
  for (const [yaml, ...expected] of cases) {
    const { requested, warnings } = await fromYaml(yaml);
    assert.deepEqual([requested.tier, requested.visibility], expected, yaml);
    assert.match(warnings.join(), /must be one of/, yaml);
  }
});

test('a misspelled required flag leaves its parameter required', async () => {
  const { parameters } = (await load({ 'skill.yaml': 'parameters: {id: {type: string, required: ture}}' })).manifest;
  assert.deepEqual(JSON.parse(parameters).required, ['id']);
});

test('a restriction is rejected if its frontmatter is not at the top of the file', async () => {
  const misplaced = { 'SKILL.md': '<!-- MIT -->\n---\nname: a\ntier: dangerous\n---\n' };
  await assert.rejects(load(misplaced), { code: 'INVALID_SKILL', message: /line 2: frontmatter must come first/ });
});

test("other products' fields that resemble a restriction are accepted and have no effect", async () => {
  const cases = [
    ...['metadata: {tier: premium, visibility: private}', 'visibility: public', 'timer: 5', 'tiers: [read, write]'],
    ...['limit: 10', 'limits: English only', 'timeout: 0', 'require_approval: no', 'disable-model-invocation: "false"'],
  ];
  for (const yaml of cases) {
    const { tier, visibility, limits } = (await fromYaml(yaml)).requested;
    assert.deepEqual([tier, visibility, limits], ['read', 'visible', {}], yaml);
  }
  const example = { 'SKILL.md': '# How to write a skill\n```yaml\n---\ntier: write\n---\n```' };
  assert.equal((await load(example)).requested.tier, 'read');
});

test('disable-model-invocation hides a skill in any spelling, and the strictest field wins', async () => {
  const variants = [
    ...['true', 'True', '"true"', 'yes', 'on', '1'].map((value) => `---\ndisable-model-invocation: ${value}\n---`),
    '---\ndisable_model_invocation: true\nvisibility: visible\n---',
    '---\ndisableModelInvocation: true\n---',
    '---\nmetadata:\n  disable-model-invocation: "true"\n---',
    'Disable-Model-Invocation: true\nname: bare',
  ];
  for (const text of variants) assert.equal((await load({ 'SKILL.md': text })).requested.visibility, 'hidden', text);
  assert.equal(
    (await fromYaml('disable-model-invocation: true\nvisibility: disabled')).requested.visibility,
    'disabled',
  );
  assert.equal((await fromYaml('requiresApproval: true')).requested.tier, 'write');
  assert.equal((await fromYaml('tier: write\nmetadata: {tier: dangerous}')).requested.tier, 'dangerous');
});

test('a manifest can declare only exact, public hosts', async () => {
  const hosts = ['API.example.com', '*', '*.example.com', 'localhost', '127.0.0.1', '169.254.169.254', 'a.test:*'];
  const { requested, warnings } = await fromYaml(JSON.stringify({ permissions: { Network: hosts } }));
  assert.deepEqual([requested.hosts, warnings.length], [[{ host: 'api.example.com' }], 6]);
});

test('the error for an unreadable manifest names the cause', async () => {
  const layers = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
  const cases = [
    ['name: a\nparameters:\n  id: {type: string\nowner: x', /line \d/],
    ['```yaml\nname: a\n```', /Markdown fence/],
    ['- a list', /must be a map/],
    [`a0: &a0 lol\n${layers.join('\n')}`, /aliases/],
    [`a: &a ${'x'.repeat(100_000)}\nb: [${Array(50).fill('*a')}]`, /aliases/],
    ['a: &a [*a]', /aliases/],
    [
      `a0: &a0 []\n${Array.from({ length: 22 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`,
      /aliases/,
    ],
    [`a: ${'}'.repeat(120_000)}`, /more than 20000 tokens/],
    [`a: ${'x'.repeat(200_000)}`, /larger than 128kB/],
    [`a: ${'['.repeat(200)}${']'.repeat(200)}`, /nests/],
    [`limits:\n  cpu: ${'['.repeat(15_000)}`, /cannot be used/],
    [Buffer.from('\uFEFFname: a', 'utf16le'), /UTF-8/],
  ];
  for (const [yaml, message] of cases) await assert.rejects(fromYaml(yaml), { code: 'INVALID_SKILL', message });
});

test("a folder's entry is the one that the manifest names, or else its only default entry", async () => {
  assert.equal((await load({ 'skill.yaml': 'entry: ./lib/a.js', 'lib/a.js': '', 'index.js': '' })).script, 'lib/a.js');
  assert.equal(
    (await load({ 'skill.yaml': '', 'main.ts': '', 'index.html': '', 'lib/index.js': '' })).script,
    'main.ts',
  );
  const two = await load({ 'SKILL.md': '', 'main.js': '', 'index.js': '' });
  assert.throws(() => requireScript(two), /more than one possible entry: index\.js, main\.js/);
  const none = await load({ 'SKILL.md': '', 'scripts/a.js': '' });
  assert.throws(() => requireScript(none), { code: 'INVALID_SKILL', hint: /scripts\/a\.js/ });
});

test('an entry cannot be outside the skill', async () => {
  for (const entry of ['../outside.js', '/etc/passwd', '.hidden.js']) {
    const files = { 'in/skill.yaml': `entry: ${entry}`, 'in/.hidden.js': '', 'outside.js': '' };
    await assert.rejects(load(files, 'in'), { code: 'INVALID_SKILL', message: /is not a file of the skill/ });
  }
});

test('unquoted prose is accepted at any depth, and block scalars are not modified', async () => {
  const yaml =
    'description: {x} does: things\nmetadata:\n  short: Use when: asked\n    to\n  notes: |\n    a: b: c\nshared: &s [1]\nagain: *s';
  assert.deepEqual((await fromYaml(yaml)).manifest.fields, {
    description: '{x} does: things',
    metadata: { short: 'Use when: asked to', notes: 'a: b: c\n' },
    shared: [1],
    again: [1],
  });
});

test('a root includes more files, and a script still uses its own manifest', async () => {
  const top = folder({
    'a/skill.yaml': 'tier: write\nparameters: {id: string}',
    'a/index.js': '',
    'a/scripts/b.js': '',
    'lib.js': '',
  });
  const wider = await new SkillLoader().load(join(top, 'a/index.js'), top);
  assert.deepEqual([wider.name, wider.requested.tier, wider.snapshot.files.size], ['a', 'write', 4]);
  assert.match(wider.manifest.parameters, /"id"/);
  assert.equal(
    (await new SkillLoader().load(join(top, 'a/scripts/b.js'), join(top, 'a/scripts'))).requested.tier,
    'write',
  );
});

/** Tests that frontmatter is read as its author meant it, and that leniency never loses a restriction. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { SkillLoader } from '../../src/skill/loader.ts';
import { readManifest } from '../../src/skill/manifest.ts';
import { folder } from '../support/sandbox.js';

function read(text, file = 'SKILL.md') {
  const warnings = [];
  return { ...readManifest([[file, { bytes: Buffer.from(text) }]], 'folder', warnings), warnings };
}
const between = (yaml) => read(`---\nname: demo\n${yaml}\ntier: write\n---\n# Demo\n`);
const load = (files) => new SkillLoader().load(join(folder(files)));

test('a description on one line is read whole, whatever it starts with or holds', () => {
  const texts = [
    ...['Posts totals to the #sales channel.', 'Counts the # of rows', '#1 tool for C#', 'Use when: asked #now'],
    ...['[WIP]', '[WIP] Sorts', '{x}', '{{name}} tool', '*.md files', '*Bold* claim', '&more of it', '!important rule'],
    ...['@team asks', '%d rows', '| a | b |', '> a quote', '`code` first', '"Quoted" and more', "'It's here'"],
    ...[
      '- a dash',
      '? what',
      'Ends with a colon:',
      'true',
      '1.10',
      '2024-01-31',
      '"open',
      'a --- b',
      '用于：查询 #天气',
    ],
  ];
  for (const text of texts)
    for (const other of ['', 'argument-hint: [a] [b]\n']) {
      const { name, description, requested } = between(`${other}description: ${text}`);
      assert.deepEqual([name, description, requested.tier], ['demo', text, 'write']);
    }
});

test('a description on several lines is read whole', () => {
  const cases = [
    ['\n  Sorts.\n  Use when: asked', 'Sorts. Use when: asked'],
    ['\n  Use when: asked', 'Use when: asked'],
    ['\n  Use when: asked\n\n  Not for: this', 'Use when: asked Not for: this'],
    ['\n  - one\n  - two', '- one - two'],
    ['\n- one\n- two', '- one - two'],
    [' Posts to #a\n  and to\n  #b', 'Posts to #a and to #b'],
    [' Posts to\n  #b', 'Posts to #b'],
    [' "One\nand two"', 'One and two'],
    [' One\nand two', 'One and two'],
    ['\n\tOne: a\n\tand two', 'One: a and two'],
    [' >-\nOne\nand two', 'One and two'],
    [' |\n\tOne\n\tTwo', 'One\nTwo'],
    ['One', 'One'],
  ];
  for (const [written, expected] of cases) {
    const { description, requested } = between(`description:${written}`);
    assert.deepEqual([description, requested.tier], [expected, 'write']);
  }
});

test('valid YAML keeps its meaning, comments included', () => {
  const cases = [
    ['description: Sorts.  # shown to models', 'Sorts.'],
    ['description: "a: \\"b\\"" # c', 'a: "b"'],
    ['description: Sorts\n# off: true\n  # note', 'Sorts'],
    ['description: One\n\n  Two', 'One\nTwo'],
    ['description: |\n  a # b\n  ---\n  c', 'a # b\n---\nc'],
    ['description: &d Sorts\nsummary: *d', 'Sorts'],
    ['description:', ''],
  ];
  for (const [yaml, expected] of cases) {
    const { description, warnings } = between(yaml);
    assert.deepEqual([description, warnings], [expected, []]);
  }
  assert.partialDeepStrictEqual(read('name: pdf #v2\nversion: 2 # new'), { name: 'pdf', version: '2' });
  const { parameters } = between('parameters:\n  description:\n    type: string\n    description: The #tag: one');
  assert.deepEqual(JSON.parse(parameters).properties, {
    description: { type: 'string', description: 'The #tag: one' },
  });
});

test('no value of a key that is ignored makes a skill invalid, or changes another key', () => {
  const values = [
    ...['[file] [format]', '[', '{a: ', '"open', '*none', '@x', '`x`', '%x', 'a: b: c', '{{x}}', '| x', '!a !b', '] x'],
    ...['\n\t- a\n\t- b', '\n    a: 1\n  b: 2', '\n  - a: b: c\n  - [', '\n  - x\n  y: 1', '{\n"a": 1\n}', '{[a]: 1}'],
    ...['\n  <<: x', '\n  <<: [1]', '\n  a: &a 1\n  <<: *a', '{<<: }'],
  ];
  for (const key of ['argument-hint', 'metadata', 'hooks', 'my key'])
    for (const value of values)
      for (const file of value.endsWith('\n}') ? ['SKILL.md'] : ['SKILL.md', 'skill.yaml']) {
        const yaml = `${key}: ${value}\nname: demo\nlimits:\n  timeout: 5s\ndescription: "Kept"`;
        const { name, description, requested } = read(file === 'SKILL.md' ? `---\n${yaml}\n---` : yaml, file);
        assert.deepEqual([name, description, requested.limits], ['demo', 'Kept', { timeout: 5000 }], yaml);
      }
  assert.equal(between('argument-hint: [file] [format]').fields.argument_hint, '[file] [format]');
});

test("words in an ignored key's value are not taken for a restriction", () => {
  const cases = [
    'argument-hint: [repo] [--visibility private]',
    'description: Use when: asked, tier: dangerous, or so',
    'repo:\n  visibility: private\n  visibility: public',
    'repo:\n  visibility: private\nrepo: none',
    '<<: x',
  ];
  for (const yaml of cases)
    assert.partialDeepStrictEqual(between(yaml).requested, { tier: 'write', visibility: 'visible' }, yaml);
});

test('a mistake in a map or list costs only its own value', () => {
  const { fields, triggers, whenToUse, version, warnings } = between(
    'metadata:\n\tversion: 1.10\n\tnote: a: b\ntriggers:\n- post to #sales\n- use: when: asked\n- ask: now\nwhen_to_use: For #1\nx: 1\nlicense MIT',
  );
  assert.deepEqual([fields.metadata.note, version, whenToUse], ['a: b', '1.10', 'For #1']);
  assert.deepEqual(triggers, ['post to #sales', 'use: when: asked', 'ask: now']);
  assert.deepEqual(warnings.join().match(/line \d+/g), ['line 5', 'line 8', 'line 12']);
  assert.equal(read('---\nname: a\n description: Indented\n---').description, 'Indented');
});

test('a name or version that looks like a number, a date or a boolean is kept as written', () => {
  for (const text of ['007', '1.10', '1e3', '2024-01-31', 'yes', 'true'])
    assert.partialDeepStrictEqual(read(`name: ${text}\nversion: ${text}`), { name: text, version: text });
});

test('whatever is overridden or cut gets a warning', () => {
  const cases = [
    ['description: a\nDescription: b', /line 3: "description" is set again/],
    [`triggers: [${'x'.repeat(501)}]`, /"triggers" is cut to 500 characters/],
    [`triggers: [${Array(101).fill('x')}]`, /"triggers" is cut to 100 items/],
    ['permissions: {secrets: [api-key]}', /"permissions.secrets" is ignored/],
    [`version: ${'v'.repeat(65)}`, /"version" is cut/],
  ];
  for (const [yaml, warning] of cases) assert.match(between(yaml).warnings.join(), warning);
  assert.match(read(`name: ${'天'.repeat(100)}`).warnings.join(), /"name" is too long/);
  assert.equal(between(`description: ${'x'.repeat(50_000)}`).description.length, 50_000);
});

test('frontmatter ends where agents end it, or else where the instructions begin', () => {
  for (const end of ['----\nText', '--- # Title', '\nSome text: a: b', '\n# Title\n\nUse: a: b'])
    assert.equal(read(`---\ndescription: Sorts\n${end}`).description, 'Sorts', end);
  assert.equal(read('---\nJust a rule\n---\n').name, 'folder');
});

test('a restriction that lenient reading would lose makes the manifest invalid', () => {
  const cases = [
    'description: a: b\n  tier: dangerous',
    'description: "open\n  disable-model-invocation: true',
    'metadata: {tier: dangerous',
    'tier: dangerous\ntier: read',
    'disable-model-invocation: true\ndisable_model_invocation: false',
    'metadata:\n  visibility: hidden\nmetadata: {}',
    'license: MIT\ntier = dangerous',
    '<<: [{tier: dangerous}, 1]',
    'limits: {timeout: 5s',
    'permissions:\n  network: [a.test, b.test',
  ];
  for (const yaml of cases)
    assert.throws(() => read(`---\n${yaml}\n---`), { code: 'INVALID_SKILL', message: /line \d/ }, yaml);
  assert.equal(between('visibility: invisible').requested.visibility, 'hidden');
  for (const yaml of [
    'name: a\n...\ntier: dangerous',
    'a: &a {tier: dangerous}\nb: [\n<<: *a',
    'name: a\ntier:dangerous',
    'name: a\n  tier: dangerous',
    'a: [\ntier： dangerous',
  ])
    assert.equal(read(`---\n${yaml}\n---`).requested.tier, 'dangerous', yaml);
});

test('parameters that cannot be read make a skill invalid only if it has an entry', async () => {
  for (const value of ['a city', '[file] [format]', '\n  id: {type: string']) {
    const files = { 'SKILL.md': `---\nparameters: ${value}\n---` };
    assert.equal((await load(files)).entry, undefined);
    await assert.rejects(load({ ...files, 'index.js': '' }), { code: 'INVALID_SKILL', message: /parameters|line \d/ });
  }
});

test('fields that are not UTF-8 are refused, and such instructions get a warning', async () => {
  const saved = (text) => Buffer.from(text, 'latin1');
  const refusal = { code: 'INVALID_SKILL', message: /line 2 is not UTF-8/ };
  await assert.rejects(load({ 'SKILL.md': saved('---\ndescription: Café\n---') }), refusal);
  await assert.rejects(load({ 'skill.yaml': saved('name: a\nowner: José') }), refusal);
  await assert.rejects(load({ 'SKILL.md': Buffer.from('\ufeff---\nname: a\n---', 'utf16le') }), /UTF-16/);
  assert.match((await load({ 'SKILL.md': saved('---\nname: a\n---\nCafé') })).warnings[0], /not UTF-8/);
});

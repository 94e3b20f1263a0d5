import assert from 'node:assert/strict';
import { globSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { LINT_RULES } from '../../src/quality/lint/problem.ts';
import { findMostSimilar } from '../../src/quality/lint/similarity.ts';
import { lintSkills } from '../../src/quality/lint.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { folder, ROOT, script } from '../support/sandbox.js';

const lint = (...paths) => lintSkills(paths, (path) => new SkillLoader().load(path));
const rulesOf = ({ problems }) => problems.map(({ severity, rule }) => `${severity} ${rule}`);
const YAML = 'owner: me\ntriggers: go\ndo_not_use_when: never\n';
const markdown = (fields, body = '') =>
  `---\n${Object.entries({ name: 'demo', description: 'Does it.', ...fields })
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('')}---\n${body}`;

/** Creates a skill with no lint problems, then overrides it with `files`. An undefined file is omitted. */
function skillOf(files, name = 'demo') {
  const all = Object.entries({ 'SKILL.md': markdown({ name }), 'skill.yaml': YAML, ...files });
  const present = all.filter(([, text]) => text !== undefined).map(([path, text]) => [`${name}/${path}`, text]);
  return join(folder(Object.fromEntries(present)), name);
}
const withFields = (fields, name) => skillOf({ 'SKILL.md': markdown({ name: name ?? 'demo', ...fields }) }, name);
const withText = (text) => skillOf({ 'SKILL.md': text });
const callable = (yaml) => skillOf({ 'skill.yaml': YAML + yaml, 'index.js': '', 'examples/a.json': '{}' });

const CASES = {
  'instructions with no entry': [skillOf({})],
  'a BOM and CRLF': [withText(`\uFEFF${markdown().replaceAll('\n', '\r\n')}`)],
  'every field at its longest': [
    withFields(
      { description: '😀'.repeat(1024), compatibility: 'x'.repeat(500), 'allowed-tools': 'Read' },
      'a'.repeat(64),
    ),
  ],
  'a namespace in skill.yaml': [skillOf({ 'skill.yaml': `${YAML}name: orders.demo` })],
  'its own fields under metadata': [
    skillOf({
      'skill.yaml': undefined,
      'SKILL.md': markdown({ metadata: { owner: 'me', triggers: 'go', do_not_use_when: 'never' } }),
    }),
  ],
  'only skill.yaml': [skillOf({ 'SKILL.md': undefined, 'skill.yaml': `${YAML}description: x` }), 'warning skill-md'],
  'no description anywhere': [skillOf({ 'SKILL.md': undefined }), 'warning skill-md', 'error description'],
  'skill.md in lower case': [skillOf({ 'SKILL.md': undefined, 'skill.md': markdown() }), 'warning skill-md'],
  'no frontmatter': [withText('# Demo'), 'error frontmatter', 'warning loader'],
  'frontmatter that is not closed': [withText('---\nname: demo\n'), 'error frontmatter'],
  'no name': [withFields({ name: undefined }), 'error name'],
  'a long name': [withFields({}, 'a'.repeat(65)), 'error name'],
  ...Object.fromEntries(
    ['Demo', '-a', 'a-', 'a--b', 'a_b'].map((name) => [`the name ${name}`, [withFields({}, name), 'error name']]),
  ),
  "a name that is not its folder's": [withFields({ name: 'other' }), 'error name-folder'],
  'a dotted name': [withFields({ name: 'orders.demo' }), 'warning name-portable'],
  'a Chinese name': [withFields({}, '订单'), 'warning name-portable'],
  'a long description': [withFields({ description: 'x'.repeat(1025) }), 'error description'],
  'a description that is a list': [withFields({ description: ['x'] }), 'error description'],
  'a long compatibility': [withFields({ compatibility: 'x'.repeat(501) }), 'error compatibility'],
  'metadata that is no map': [withFields({ metadata: 'x' }), 'warning field-type'],
  'metadata that holds a list': [withFields({ metadata: { tags: ['x'] } }), 'warning field-type'],
  'an unknown key': [withFields({ version: '1' }), 'warning frontmatter-keys'],
  'a misspelt key': [withFields({ allowed_tools: 'Read' }), 'warning frontmatter-keys'],
  'a long body': [withText(markdown({}, 'line\n'.repeat(500))), 'warning body-length'],
  'a value that the loader ignores': [skillOf({ 'skill.yaml': `${YAML}form: odd` }), 'warning loader'],
  'no skill.yaml': [
    skillOf({ 'skill.yaml': undefined }),
    'warning triggers',
    'warning do-not-use-when',
    'warning owner',
  ],
  'a bare entry': [skillOf({ 'index.js': '' }), 'warning parameters', 'warning returns', 'warning example'],
  'an entry that takes nothing': [callable('parameters: {}\nreturns: A number.')],
  'a parameter with no description': [callable('parameters: {id: string}\nreturns: A number.'), 'warning parameters'],
};

for (const [what, [path, ...expected]] of Object.entries(CASES))
  test(`a skill with ${what} gives ${expected.join(', ') || 'no problem'}`, async () =>
    assert.deepEqual(rulesOf((await lint(path))[0]), expected));

test("the project's own skills are clean", async () => {
  const reports = await lint(
    ...globSync(['skills/*', 'policies/starter/skills/*'], { cwd: ROOT }).map((path) => join(ROOT, path)),
  );
  assert.ok(reports.length > 5);
  for (const { skill, problems } of reports) assert.deepEqual(problems, [], skill);
});

test('a skill that cannot be loaded does not stop the others from being linted', async () => {
  const [broken, absent, lone] = await lint(skillOf({ 'skill.yaml': '[' }), join(folder(), 'absent'), script(''));
  assert.deepEqual([broken.skill, rulesOf(broken), rulesOf(absent)], ['demo', ['error load'], ['error load']]);
  assert.ok(rulesOf(lone).includes('warning skill-md'));
});

test('links to missing files are named, and URLs, placeholders and code are not', async () => {
  const body = [
    '[a](refs/a%20b.md#top) [b](<refs/a b.md>) [c](./refs/) [d]({baseDir}/skill.yaml "title") [e](#here) [f](./)',
    '[g](https://example.com/x.md) [h](url) [i]({path}/x.md) `[j](code.md)`',
    '````md\n```\n[k](fenced.md)\n```\n````',
    '![l](gone.png) [m](../out.md) [n](Refs/a%20b.md)',
    '[o]: defined.md',
  ].join('\n');
  const [{ problems }] = await lint(skillOf({ 'SKILL.md': markdown({}, body), 'refs/a b.md': '' }));
  const listed = problems.map(({ message }) => message.split(': ')[1]);
  assert.deepEqual(listed, ['gone.png, ../out.md, Refs/a%20b.md, defined.md.']);
});

test('huge instructions give short reports', async () => {
  const links = Array.from({ length: 50_000 }, (_, n) => `[a](${n}.md)`).join('');
  for (const body of [links, ...['\n', '](', '](<', '[', '`', ' ', '](()'].map((text) => text.repeat(2e6))]) {
    const [report] = await lint(withText(markdown({}, body)));
    assert.ok(JSON.stringify(report).length < 1000 && !rulesOf(report).includes('error load'));
  }
});

test('two skills with the same name are an error, but one skill at two paths is not', async () => {
  const [path, link] = [skillOf({}), join(folder(), 'link')];
  symlinkSync(path, link);
  assert.deepEqual((await lint(path, link)).map(rulesOf), [[], []]);
  assert.deepEqual((await lint(path, skillOf({}))).map(rulesOf), [['error duplicate-name'], ['error duplicate-name']]);
});

test('skills with similar descriptions are reported, in English and in Chinese', async () => {
  const descriptions = {
    a: 'Tracks the delivery status of a shipped order.',
    b: 'Use it for tracking shipped orders and their status.',
    c: '查询订单的物流状态和配送进度',
    d: '查询订单物流状态与配送进度',
    e: 'Cancels an order that is not shipped, and refunds it.',
    f: '取消订单并退款',
  };
  const reports = await lint(
    ...Object.entries(descriptions).map(([name, description]) => withFields({ description }, name)),
  );
  const named = reports.map(({ problems }) => problems.map(({ message }) => /reads like (\w)/.exec(message)[1]).join());
  assert.deepEqual(named, ['b', 'a', 'd', 'c', '', '']);
});

test('a similar pair is found among thousands of skills that share common terms', () => {
  const lists = Array.from({ length: 5000 }, (_, n) => ['x', 'y', `a${n}`, `b${n}`, `c${n}`]);
  const closest = findMostSimilar([...lists, ['x', 'y', 'a0', 'b0', 'z']]);
  const others = closest.filter(Boolean).map(({ other }) => other);
  assert.deepEqual(others, [5000, 0]);
});

test('the manual lists every rule, with its severity', () => {
  const rows = readFileSync(join(ROOT, 'docs/reference/skill-tests.md'), 'utf8').matchAll(
    /^\| `([\w-]+)` \| (error|warning) \|/gm,
  );
  assert.deepEqual(Object.fromEntries(rows.map((row) => row.slice(1))), LINT_RULES);
});

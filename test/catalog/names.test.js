/** Tests names in any script, qualified names, nested skills, and that a listing accounts for every manifest. */
import assert from 'node:assert/strict';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SkillLoader } from '../../src/skill/loader.ts';
import { isSkillName, toSkillName } from '../../src/skill-name.ts';
import { Store } from '../../src/store/store.ts';
import { codeOf, filesOf, hosting, namesOf } from '../support/catalog.js';
import { cli, folder, openSandbox } from '../support/sandbox.js';

const says = (word, more) => ({ code: `export default () => ${JSON.stringify(word)}`, ...more });
const CALLS = 'export default async (name, ctx) => { const r = await ctx.call(name); return r.error?.code ?? r.data; }';
const listed = async (sandbox, options) => namesOf((await sandbox.catalog.list(options)).skills);
const results = (sandbox, names, options) =>
  Promise.all(names.map((name) => sandbox.exec(name, options).then(({ error, data }) => error?.code ?? data)));
const AGENT = { forAgent: true, byName: true };

test('a name keeps the letters of any script, and loses whatever could disguise it', () => {
  const cases = {
    天气查询: '天气查询',
    'Re\u0301sume\u0301': 'résumé',
    'ＰＤＦ Tools™': 'pdf-tools',
    हिन्दी: 'हिन्दी',
    'p\u200bd\u202ef\u3164': 'pdf',
    'a\u0007\n:b': 'a-b',
    '\u0440df': '\u0440-df',
    '⚙️ Setup': 'setup',
    '🙂': '',
  };
  for (const [written, name] of Object.entries(cases)) {
    assert.deepEqual([toSkillName(written), toSkillName(name)], [name, name]);
    assert.equal(isSkillName(name), name !== '');
  }
});

test('skills are listed, searched and called by names in any script', async () => {
  const skills = {
    天气查询: says('w'),
    b: says('x', { name: '汇率换算' }),
    c: says('r', { name: 'Résumé' }),
    via: CALLS,
  };
  skills.c.when_to_use = 'When somebody applies for a job';
  const { sandbox } = await hosting(skills, { policy: { calls: { allow: ['天气*'] } } });
  assert.deepEqual(await listed(sandbox), ['résumé', 'via', '天气查询', '汇率换算']);
  assert.deepEqual(await results(sandbox, ['天气查询', '汇率换算/index.js', 'RE\u0301SUME\u0301'], AGENT), [
    'w',
    'x',
    'r',
  ]);
  assert.equal((await sandbox.exec('via', { input: '天气查询' })).data, 'w');
  for (const query of ['applying for jobs', 'resume'])
    assert.deepEqual(namesOf(await sandbox.catalog.search(query)), ['résumé']);
});

test('what restricted a skill under its ASCII name still does', async () => {
  const skills = {
    a: says('a', { name: 'résumé' }),
    b: says('b', { name: 'café' }),
    c: says('c', { name: 'naïve' }),
    via: CALLS,
  };
  const policy = { calls: { allow: ['*'], deny: ['caf'] }, skills: [{ match: 'r-sum', visibility: 'hidden' }] };
  const { sandbox } = await hosting(skills, { policy });
  await sandbox.catalog.disable('na-ve');
  assert.deepEqual(await listed(sandbox), ['café', 'via']);
  assert.equal((await sandbox.exec('via', { input: 'café' })).data, 'PERMISSION_DENIED');
  assert.match((await sandbox.exec('naïve')).error.hint, /sandbox enable na-ve/);
});

test('a version that was stored under an ASCII name, or in another encoding, still runs', async () => {
  const { state, another } = await hosting({});
  const manifest = Buffer.concat([Buffer.from('name: résumé\n'), Buffer.from('owner: José', 'latin1')]);
  const origin = folder(filesOf(says('r', { files: { 'skill.yaml': manifest } })));
  const skill = { ...(await new SkillLoader().loadStored(origin, '')), name: 'r-sum' };
  const [store, { name, digest }] = [new Store(state), skill];
  await using draft = await store.skillCopies.stage(skill);
  draft.commit();
  store.versions.put({
    name,
    digest,
    origin,
    revision: null,
    path: draft.path,
    version: null,
    addedBy: 'a',
    addedAt: 1,
  });
  store.versions.setRelease({ name, active: digest, canary: null, share: null, earlier: [], replaces: [] });
  store.versions.log(name, { action: 'add', digest, note: null, by: 'a' });
  await store.close();
  const sandbox = await another();
  assert.deepEqual(await listed(sandbox), ['r-sum']);
  assert.deepEqual(await results(sandbox, ['r-sum', `r-sum@${digest}`, 'résumé']), ['r', 'r', 'r']);
});

test('skills that share a name are called by qualified names, which outlast the conflict', async () => {
  const { sandbox, home } = await hosting({
    'One/skills/pdf': says(1),
    'two/pdf': says(2),
    'shy/pdf': says(3, { visibility: 'hidden' }),
  });
  assert.deepEqual(await listed(sandbox), ['one:pdf', 'two:pdf']);
  assert.deepEqual(await results(sandbox, ['one:pdf', 'TWO:pdf/index.js', 'shy:pdf'], AGENT), [1, 2, 'NOT_FOUND']);
  assert.deepEqual((await sandbox.exec('pdf')).error.details.names, ['one:pdf', 'shy:pdf', 'two:pdf']);
  const { error } = await sandbox.exec('pdf', AGENT);
  assert.deepEqual([error.code, error.details], ['NOT_FOUND', { names: ['one:pdf', 'two:pdf'] }]);
  assert.deepEqual(namesOf(await sandbox.catalog.search('pdf')), ['one:pdf', 'two:pdf']);
  for (const name of ['two', 'shy']) rmSync(join(home, name), { recursive: true });
  assert.deepEqual(
    [await listed(sandbox), await results(sandbox, ['pdf', 'one:pdf', 'two:pdf'])],
    [['pdf'], [1, 1, 'NOT_FOUND']],
  );
});

test('a skill in another skills folder cannot take a qualified name', async () => {
  const top = folder({ ...filesOf(says('a'), 'a/skills/pdf/'), ...filesOf(says('b'), 'b/a/pdf/') });
  const sandbox = await openSandbox({ skills: [join(top, 'a/skills'), join(top, 'b')] });
  const names = await listed(sandbox);
  assert.deepEqual((await results(sandbox, names)).sort(), ['a', 'b']);
  assert.deepEqual(await results(sandbox, ['a:pdf', 'b:a:pdf']), ['INVALID_SKILL', 'b']);
});

test('a restriction of a shared name covers every skill that has it, and a permission covers none', async () => {
  const skills = { 'a/pdf': {}, 'b/pdf': {}, 'a/doc': {}, 'b/doc': {}, 'a/xls': says(1), 'b/xls': says(2), via: CALLS };
  const rules = [
    { match: 'pdf', visibility: 'hidden' },
    { match: 'a:doc', tier: 'write' },
    { match: 'b*', visibility: 'disabled' },
  ];
  const { sandbox, home } = await hosting(skills, {
    policy: { skills: rules, calls: { allow: ['xls', 'a*', '*:doc'], deny: ['doc'] } },
  });
  assert.deepEqual(await listed(sandbox), ['a:doc', 'a:xls', 'b:doc', 'b:xls', 'via']);
  assert.deepEqual(await results(sandbox, ['a:doc', join(home, 'a/doc'), 'b:doc'], { input: 0 }), [
    'APPROVAL_REQUIRED',
    'APPROVAL_REQUIRED',
    0,
  ]);
  for (const input of ['a:xls', 'b:doc'])
    assert.equal((await sandbox.exec('via', { input })).data, 'PERMISSION_DENIED');
  assert.deepEqual(await results(sandbox, ['a:xls', 'b:xls', 'xls'], { only: ['xls', 'b:*'], ...AGENT }), [
    'NOT_FOUND',
    2,
    'NOT_FOUND',
  ]);
  await sandbox.catalog.disable('a:xls');
  assert.deepEqual(await results(sandbox, ['a:xls', join(home, 'a/xls'), 'b:xls']), [
    'SKILL_UNAVAILABLE',
    'SKILL_UNAVAILABLE',
    2,
  ]);
  await sandbox.catalog.disable('xls');
  assert.equal(codeOf(await sandbox.exec('b:xls')), 'SKILL_UNAVAILABLE');
  await assert.rejects(sandbox.catalog.enable('b:xls'), { hint: 'Enable xls instead.' });
});

test("a skill that shares another's name, or its ASCII name, does not get its grants", async () => {
  const code = 'export default () => process.env.WORD ?? "none"';
  const skills = { pdf: code, 'pack/pdf': code, pack: {}, pdfé: code, 'a/doc': code, 'b/doc': code, résumé: code };
  const { home, another } = await hosting(skills);
  const env = { WORD: 'granted' };
  const rules = [
    { match: ['pdf', 'r-sum', 'doc'], source: home, env },
    { match: 'doc', source: join(home, 'a'), env },
  ];
  const sandbox = await another({ policy: { skills: rules } });
  const [granted, others] = [
    ['pdf', 'résumé', 'a:doc'],
    ['pack:pdf', 'pack:pdf/index.js', 'pdfé', 'b:doc'],
  ];
  assert.deepEqual(await results(sandbox, [...granted, ...others], AGENT), [
    ...granted.map(() => 'granted'),
    ...others.map(() => 'none'),
  ]);
  assert.match((await sandbox.exec('b:doc')).meta.warnings.join(), /grants b:doc nothing/);
});

test('forgetting a skill removes the grants that were remembered under an earlier name', async () => {
  const { sandbox, state } = await hosting({ 'a/pdf': says(1), 'b/pdf': says(2) });
  const store = new Store(state);
  for (const name of ['a:pdf', 'b:pdf']) {
    const { digest } = await sandbox.explainPolicy(name);
    store.approvals.remember({ skill: 'pdf', digest, kind: 'host', by: 'a' }, ['api.example.test']);
  }
  await store.close();
  assert.deepEqual([await sandbox.approvals.forget('a:pdf'), await sandbox.approvals.forget('pdf')], [1, 1]);
});

test('a persistent HOME stays with its skill when another skill of that name appears', async () => {
  const code = `import fs from 'node:fs';
    export default () => (fs.appendFileSync(process.env.HOME + '/n', 'x'), fs.readFileSync(process.env.HOME + '/n', 'utf8'))`;
  const { sandbox, home } = await hosting({ 'a/pdf': code }, { policy: { home: 'kept' } });
  assert.equal((await sandbox.exec('pdf')).data, 'x');
  mkdirSync(join(home, 'b/pdf'), { recursive: true });
  writeFileSync(join(home, 'b/pdf/index.js'), code);
  assert.deepEqual(await results(sandbox, ['a:pdf', 'b:pdf']), ['xx', 'x']);
});

test('added skills of one name are kept apart by a qualifier', async () => {
  const { sandbox, home } = await hosting({});
  const [first, second] = [1, 2].map((word) => folder(filesOf(says(word, { name: 'pdf' }))));
  await sandbox.catalog.add(first);
  await assert.rejects(sandbox.catalog.add(second), { hint: /--qualifier/ });
  assert.equal((await sandbox.catalog.add(second, { qualifier: 'Vendor' })).name, 'vendor:pdf');
  assert.deepEqual(await results(sandbox, ['pdf', 'vendor:pdf']), [1, 2]);
  writeFileSync(join(home, 'pdf.js'), says(3).code);
  assert.deepEqual((await results(sandbox, await listed(sandbox))).sort(), [1, 2, 3]);
  assert.equal((await sandbox.exec('added:pdf')).data, 1);
});

test("a nested skill is listed, yields its name to others, and is restricted by its parent's rules", async () => {
  const skills = {
    pack: {},
    'pack/a/inner': says('i'),
    'pack/pdf': says('nested'),
    pdf: says('top'),
    shy: {},
    'shy/sub': {},
  };
  const { sandbox, home } = await hosting(skills, { policy: { skills: [{ match: 'shy', visibility: 'hidden' }] } });
  assert.deepEqual(await listed(sandbox), ['inner', 'pack', 'pack:pdf', 'pdf']);
  assert.deepEqual(await results(sandbox, ['inner', 'pdf', 'pack:pdf', 'sub'], AGENT), [
    'i',
    'top',
    'nested',
    'NOT_FOUND',
  ]);
  mkdirSync(join(home, 'pack/a/later'));
  writeFileSync(join(home, 'pack/a/later/SKILL.md'), '# Later');
  writeFileSync(join(home, 'pdf/skill.yaml'), 'name: [');
  assert.deepEqual(await listed(sandbox), ['inner', 'later', 'pack', 'pack:pdf']);
  await sandbox.catalog.disable('pack');
  assert.deepEqual(await results(sandbox, ['inner', 'pdf']), ['SKILL_UNAVAILABLE', 'INVALID_SKILL']);
});

test('a rule that selects a skill by digest restricts the skills in it, and grants them nothing', async () => {
  const { sandbox, another } = await hosting({
    pack: {},
    'pack/sub': 'export default () => process.env.WORD ?? "none"',
  });
  const { digest } = (await sandbox.exec('pack')).meta;
  const pinned = await another({
    policy: { skills: [{ digest, visibility: 'hidden', limits: { timeout: '7s' }, env: { WORD: 'granted' } }] },
  });
  assert.equal((await pinned.explainPolicy('sub')).limits.timeout, (await pinned.explainPolicy('pack')).limits.timeout);
  assert.deepEqual([await listed(pinned), await results(pinned, ['sub'], AGENT)], [[], ['NOT_FOUND']]);
  assert.equal((await pinned.exec('sub')).data, 'none');
});

test('a listing accounts for every SKILL.md', async () => {
  const paths = [
    ...[
      'r/skills/same',
      'r/.claude/skills/same',
      'r/skills/.curated/picked',
      'r/1/2/3/4/5/6/7/deep',
      'root',
      'root/.agents/skills/in',
    ],
    ...['code/skills/below', 'r/.disabled/aside', 'root/node_modules/p/packed', 'root/.old/kept'],
  ];
  const home = folder({
    ...Object.fromEntries(paths.map((path) => [`${path}/SKILL.md`, '# Text'])),
    'code/main.py': '',
    'r/bad/skill.md': '---\ntier: wirte\n---',
    'r/shy/SKILL.md': '---\ndisable-model-invocation: true\n---',
  });
  symlinkSync('r/skills/same', join(home, 'zlink'));
  symlinkSync(folder({ 'far/SKILL.md': '' }), join(home, 'outside'));
  const { skills, problems, skipped } = await (await openSandbox({ skills: [home] })).catalog.list({ all: true });
  assert.deepEqual(namesOf(skills), ['below', 'code', 'deep', 'in', 'picked', 'r:claude:same', 'root', 'same', 'shy']);
  assert.deepEqual(namesOf(problems), ['bad']);
  assert.deepEqual(
    skipped.map(({ path, reason }) => `${path} ${reason}`.replaceAll(`${home}/`, '')),
    [
      'outside a link is followed only if it points directly at a skill',
      'r/.disabled/aside it is in the dot-folder .disabled',
      'root/.old/kept it is in the dot-folder .old',
      'root/node_modules/p/packed it is in node_modules',
      'zlink it is a link to r/skills/same, which is listed',
    ],
  );
  const { stdout } = await cli(['list', '--skills', home]);
  assert.match(stdout, /\.disabled\/aside +it is in the dot-folder[\s\S]*unhealthy: 1 skill\./);
});

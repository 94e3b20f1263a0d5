import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { ECHO, namesOf, skillsFolder } from '../support/catalog.js';
import { folder } from '../support/sandbox.js';
import { inEachRevision, serving } from './support.js';

const instructions = (name) => `---\nname: ${name}\ndescription: Does it.\n---\nRun {baseDir}/index.js`;
const agentSkill = (name, files, manifest) => ({ ...manifest, files: { 'SKILL.md': instructions(name), ...files } });
const ODD = 'notes/a b#?%41 é[^|].txt';
const BYTES = Buffer.from([0xff, 0xd8, 0]);

inEachRevision((revision) => {
  test("a skill's files are resources, which pass the checks of the skills extension", async () => {
    const pdf = agentSkill('pdf', { [ODD]: '\ufeffodd', 'logo.jpg': BYTES });
    const status = agentSkill('status', {}, { name: 'pdf.status' });
    const { client } = await serving({ pdf, plain: ECHO, status }, { revision });
    const skills = new SkillsClient(client);
    const entries = (await skills.list()).skills;
    const uris = entries.map(({ uri }) => uri);
    assert.deepEqual(uris, ['skill://pdf/SKILL.md', 'skill://pdf.status/status/SKILL.md']);
    assert.deepEqual((await skills.get(entries[1].uri)).skill, entries[1]);
    const listed = (await client.listResources()).resources.map(({ uri }) => uri);
    for (const entry of entries)
      for (const { uri } of entry.resources)
        assert.deepEqual([(await skills.read(entry, uri)).verified, listed.includes(uri)], [true, true], uri);
    assert.deepEqual(Buffer.from((await skills.read(entries[0], 'logo.jpg')).bytes), BYTES);
    const namesIn = async (uri) => namesOf((await skills.readDirectory(uri)).resources);
    assert.deepEqual(await namesIn('skill://pdf'), ['SKILL.md', 'index.js', 'logo.jpg', 'notes', 'skill.yaml']);
    assert.deepEqual(await namesIn('skill://pdf/notes'), [ODD.slice(6)]);
    assert.equal((await client.readResource({ uri: 'skill://plain/index.js' })).contents[0].text, ECHO);
  });
});

test('no resource shows a hidden skill, one out of scope, a dot-file, or a file outside a skill', async () => {
  const all = {
    open: agentSkill('open', { '.env': 'KEY' }),
    hidden: agentSkill('hidden', {}, { visibility: 'hidden' }),
    other: agentSkill('other'),
  };
  const { client } = await serving(all, { flags: ['--only', 'open,hidden'] });
  const skills = new SkillsClient(client);
  assert.doesNotMatch(JSON.stringify([await client.listResources(), await skills.list()]), /hidden|other|\.env/);
  const refusal = (promise, name) =>
    promise.then(assert.fail, ({ code, message }) => [code, message.replaceAll(name, '')]);
  const refusals = (name) => {
    const uri = `skill://${name}/SKILL.md`;
    const requests = [client.readResource({ uri }), skills.get(uri), skills.readDirectory(`skill://${name}`)];
    return Promise.all(requests.map((request) => refusal(request, name)));
  };
  for (const name of ['hidden', 'other']) assert.deepEqual(await refusals(name), await refusals('absent'));
  for (const path of ['.env', '../hidden/SKILL.md', '..%2Fhidden%2FSKILL.md', '%'])
    await assert.rejects(client.readResource({ uri: `skill://open/${path}` }), /not found/i);
});

test('a file large enough to make the client disconnect is rejected', async () => {
  const { client } = await serving({ big: { files: { 'data.bin': Buffer.alloc(12e6) } } });
  await assert.rejects(client.readResource({ uri: 'skill://big/data.bin' }), /larger than/);
});

test('a large catalog is paginated, and removing a skill between pages skips no other skill', async () => {
  const names = Array.from({ length: 230 }, (_, index) => `s${1000 + index}`);
  const home = folder(Object.fromEntries(names.map((name) => [`${name}/SKILL.md`, instructions(name)])));
  const { client } = await serving({}, { flags: ['--skills', home] });
  assert.deepEqual(namesOf((await client.listResources()).resources), names);
  assert.equal((await new SkillsClient(client).list()).skills.length, names.length);
  const page = (cursor) => client.request({ method: 'resources/list', params: { cursor } });
  const { nextCursor } = await page();
  rmSync(join(home, names[0]), { recursive: true });
  assert.deepEqual(namesOf((await page(nextCursor)).resources), names.slice(100, 200));
  await assert.rejects(page('7'), /cursor/);
});

test('a skill with a name in any script, or a qualified one, has a valid tool and readable resources', async () => {
  const source = (names) => skillsFolder(Object.fromEntries(names.map((name) => [name, agentSkill(name)])));
  const sources = [source(['pdf', '天气查询', '汇率换算', 'résumé']), source(['pdf'])];
  const { client, call } = await serving({}, { flags: sources.flatMap((dir) => ['--skills', dir]) });
  const { skills } = (await call('search_skills')).data;
  const [{ tools }, { resources }] = [await client.listTools(), await client.listResources()];
  assert.equal(skills.length, 5);
  for (const { name: skill } of skills) {
    const { name } = tools.find(({ description }) => description.endsWith(`This is the skill ${skill}.`));
    assert.match(name, /^S_[\w-]{1,42}$/);
    assert.equal((await call(name, { input: 1 })).meta.skill, skill);
    assert.equal((await call('run_skill', { skill, input: 2 })).meta.skill, skill);
    assert.equal((await call('read_skill', { skill })).data.name, skill);
    const { uri } = resources.find(({ name }) => name === skill);
    assert.match(uri, /^skill:\/\/[\w%./-]+$/);
    for (const spelling of [uri, decodeURI(uri)])
      assert.equal(
        (await client.readResource({ uri: spelling })).contents[0].text,
        instructions(skill.split(':').at(-1)),
      );
  }
  const extension = new SkillsClient(client);
  const entries = (await extension.list()).skills.filter(({ frontmatter }) => frontmatter.name === 'pdf');
  assert.equal(entries.length, 2);
  for (const entry of entries) assert.equal((await extension.read(entry, entry.uri)).verified, true);
});

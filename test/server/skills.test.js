/** Tests what the catalog's routes tell each role. */
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { filesOf, namesOf } from '../support/catalog.js';
import { cli, folder, openSandbox } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

const secretFile = join(folder({ 'private-name': 'the-secret-value' }), 'private-name');
const policy = (home) => ({
  secrets: { KEY: { from: `file:${secretFile}`, hosts: ['api.example.test'] } },
  skills: [{ source: join(home, 'keyed'), secrets: ['KEY'], network: { allow: ['api.example.test'] } }],
});
const skills = { keyed: {}, lost: { entry: 'gone.js' }, yaml: { files: { 'skill.yaml': 'name: [' } } };
const { api, tokens, flags, home, state, makeToken } = await serving(skills, { policy });
const get = (path, token = tokens.approver) => api('GET', `/v1/skills${path}`, { token });

test("a skill's access is that of policy explain, has no secret's value or source, and is only for operators", async () => {
  const { json, text } = await get('/keyed/access');
  const { hosts, home: _, ...shared } = json;
  assert.partialDeepStrictEqual((await cli(['policy', 'explain', 'keyed', '--json', ...flags])).json, shared);
  assert.deepEqual([hosts[0].host, namesOf(json.secrets)], ['api.example.test', ['KEY']]);
  assert.doesNotMatch(text, /the-secret-value|private-name/);
  assert.equal((await get('/keyed/access', tokens.caller)).status, 403);
  const scoped = await makeToken('scoped', { role: 'approver', only: ['other'] });
  for (const path of ['/keyed/access', '/yaml', '/lost']) assert.equal((await get(path, scoped)).status, 404, path);
});

test('an operator can open and find a broken skill, and a caller learns nothing of it', async () => {
  for (const name of ['lost', 'yaml']) {
    assert.partialDeepStrictEqual((await get(`/${name}`)).json, { status: 'broken', problem: { name } });
    assert.deepEqual(namesOf((await get(`?q=${name}`)).json.problems), [name]);
    assert.equal((await get(`/${name}`, tokens.caller)).status, 404);
    assert.deepEqual((await get(`?q=${name}`, tokens.caller)).json, { skills: [], problems: [], hasMore: false });
  }
});

test('a rollout shows in lists, except to a caller, and a list says when it is cut short', async () => {
  const { catalog } = await openSandbox({ skills: [home], state });
  for (const version of ['1.0.0', '2.0.0'])
    await catalog.add(folder(filesOf({ name: 'tool', version, examples: [{ input: 1 }] })), { replace: true });
  await catalog.promote('tool', { canary: 10 });
  const { canary, digest } = (await get('/tool')).json;
  assert.partialDeepStrictEqual(canary, { version: '2.0.0', share: 10 });
  assert.equal((await get('/tool/access')).json.digest, digest);
  assert.equal((await get('/tool/access?version=2.0.0')).json.digest, canary.digest);
  assert.match((await cli(['list', ...flags])).stdout, /1\.0\.0 \(10% to 2\.0\.0\)/);
  for (const path of ['', '/tool']) assert.doesNotMatch((await get(path, tokens.caller)).text, /canary|digest/);

  const hasMore = async (limit) => (await get(`?q=tool keyed&limit=${limit}`)).json.hasMore;
  assert.deepEqual([await hasMore(1), await hasMore(2)], [true, false]);
  for (const query of ['', 'q=tool keyed']) {
    const [all, second] = [await get(`?${query}`), await get(`?${query}&offset=1&limit=1`)].map(({ json }) => json);
    assert.deepEqual([second.skills, second.hasMore], [[all.skills[1]], all.skills.length > 2]);
  }
  assert.match((await cli(['search', 'tool', 'keyed', '--limit', '1', ...flags])).stdout, /More than 1 match/);
});

test('a name in any script, and a qualified name, work in every route', async () => {
  for (const [path, name] of [
    ['a', 'pdf'],
    ['b', 'pdf'],
    ['c', '天气'],
  ]) {
    mkdirSync(join(home, path));
    for (const [file, text] of Object.entries(filesOf({ name }))) writeFileSync(join(home, path, file), text);
  }
  const call = (name) => api('POST', `/v1/skills/${encodeURIComponent(name)}/executions`, { body: {} });
  for (const name of ['天气', 'b:pdf']) {
    assert.equal((await call(name)).json.meta.skill, name);
    for (const part of ['', '/access', '/versions'])
      assert.equal((await get(`/${encodeURIComponent(name)}${part}`)).status, 200);
  }
  assert.deepEqual((await call('pdf')).json.error.details.names, ['a:pdf', 'b:pdf']);
});

test('an added skill has its versions while it is listed under a qualified name', async () => {
  writeFileSync(join(home, 'tool.js'), '');
  assert.equal((await get('/added:tool/versions')).json.versions.length, 2);
  assert.equal((await get('/added:tool/access?version=2.0.0')).status, 200);
});

test('only an operator without a scope sees which folders are skipped', async () => {
  mkdirSync(join(home, '.old'));
  writeFileSync(join(home, '.old/SKILL.md'), '');
  const list = (token) => api('GET', '/v1/skipped-skills', { token });
  assert.match((await list(tokens.approver)).json.skipped[0].reason, /dot-folder \.old/);
  assert.deepEqual((await list(await makeToken('narrow', { role: 'approver', only: ['a'] }))).json, { skipped: [] });
  assert.equal((await list(tokens.caller)).status, 403);
});

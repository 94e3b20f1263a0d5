import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serving } from '../mcp/support.js';
import { codeOf, hosting, namesOf } from '../support/catalog.js';
import { cli } from '../support/sandbox.js';
import { serving as servingHttp } from '../support/serving.js';

const SKILLS = {
  publish: { files: { 'SKILL.md': '---\ndescription: Ships a release\ndisable-model-invocation: true\n---\nSteps' } },
  notes: { description: 'Lists what a release holds' },
};

test('a skill with disable-model-invocation does not exist over MCP', async () => {
  const { client, call, tools } = await serving(SKILLS);
  assert.deepEqual(await tools(), ['notes']);
  assert.deepEqual(namesOf((await call('search_skills', { query: 'release' })).data.skills), ['notes']);
  assert.doesNotMatch(JSON.stringify([await client.listResources(), client.getInstructions()]), /publish/);
  await assert.rejects(client.readResource({ uri: 'skill://publish/SKILL.md' }));
  for (const [tool, input] of [['publish'], ['run_skill', { skill: 'publish' }], ['read_skill', { skill: 'publish' }]])
    assert.equal(codeOf(await call(tool, input)), 'NOT_FOUND');
});

test('a person can run a skill with disable-model-invocation, and a model cannot', async () => {
  const { sandbox, home, flags } = await hosting(SKILLS);
  for (const target of ['publish', `${home}/publish`, `${home}/publish/index.js`])
    assert.equal(codeOf(await sandbox.exec(target, { forAgent: true })), 'NOT_FOUND');
  const tools = sandbox.tools();
  assert.doesNotMatch(JSON.stringify([await tools.definitions('openai'), await tools.prompt()]), /publish/);
  assert.equal(codeOf(await sandbox.exec('publish')), 'success');
  assert.equal(codeOf((await cli(['exec', 'publish', ...flags])).json), 'success');
});

test("a skill with disable-model-invocation does not exist for a caller's token", async () => {
  const { api, call } = await servingHttp(SKILLS);
  for (const query of ['', '?q=release', '?all=true'])
    assert.deepEqual(namesOf((await api('GET', `/v1/skills${query}`)).json.skills), ['notes']);
  assert.deepEqual([(await api('GET', '/v1/skills/publish')).status, (await call('publish')).status], [404, 404]);
});

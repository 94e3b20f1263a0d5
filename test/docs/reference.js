/** Tests the examples in docs/reference/. */
import assert from 'node:assert/strict';
import { serveScriptedModel, toolCallMessage } from '../agent/support.js';
import { openSandbox, run, skillWith } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { example } from './blocks.js';
import { LISTENING, orders, Project, SALES, shellExample, TOKEN } from './project.js';

example('reference/console', 'sh', 'sandbox serve', async (block) => {
  const [token, listening] = await new Project().follow(block, [TOKEN, LISTENING]);
  const [url] = /http\S+/.exec(listening);
  assert.match(await (await fetch(url)).text(), /console\.js/);
  const me = await fetch(`${url}/v1/me`, { headers: { authorization: `Bearer ${token.trim()}` } });
  assert.equal((await me.json()).role, 'admin');
});

example('reference/envelope', 'json', '"status"', async (block) => {
  const [success, failure] = block.split(/\n(?=\{)/).map((text) => JSON.parse(text));
  assert.deepEqual({ ...(await run('export default () => ({ sum: 3 })')), meta: {} }, success);
  const { url } = await serve((_, response) => response.end());
  const denied = await run(`export default () => fetch("${url}")`);
  const error = { ...denied.error, message: '…', hint: '…', details: {} };
  assert.deepEqual({ ...denied, error, meta: {} }, failure);
});

example('reference/eval', 'sh', 'sandbox eval', async (block) => {
  const request = 'Where is order 42?';
  const { endpoint } = await serveScriptedModel({
    [request]: [toolCallMessage('orders__status', { id: '42' }), 'Shipped.'],
  });
  const files = { ...orders('skills/orders'), 'cases.yaml': JSON.stringify([{ request, skill: 'orders.status' }]) };
  await new Project(files).follow(block, [/Right skill/, /"rate": 1/], { 'https://api.example.com/v1': endpoint });
});

example('reference/eval', 'yaml', 'cases:', async (block) => {
  const project = new Project({ ...orders('skills/orders'), 'cases.yaml': block });
  const { rates } = await project.json('sandbox eval cases.yaml --run');
  assert.deepEqual([rates.rightSkill.rate, rates.completion.rate], [1, 1]);
});

shellExample('reference/http-api', 'token revoke', [TOKEN, /agent/, /agent/], {
  values: { 'ID|NAME': 'agent', NAME: 'agent', R: 'caller', GLOB: "'orders.*'" },
});

example('reference/http-api', 'sh', '/v1/files', async (block) => {
  const project = new Project(SALES);
  await project.follow('TOKEN=$(sandbox token create agent)\nsandbox serve', [TOKEN, LISTENING]);
  await project.follow(block, [/"file":"\S+\/sales\.csv"/]);
});

example('reference/manifest', 'yaml', 'parameters', async (block) => {
  const sandbox = await openSandbox();
  const skill = skillWith(block.replace('index.ts', 'index.js'));
  assert.equal((await sandbox.exec(skill, { input: { id: 'a' } })).data.id, 'a');
  assert.equal((await sandbox.exec(skill, { input: {} })).error.code, 'INVALID_INPUT');
});

example('reference/review-report', 'yaml', 'accepted:', async (block) => {
  const project = new Project({ 'leak/index.js': 'console.log(process.env.GITHUB_TOKEN)' });
  const [{ id }] = (await project.json('sandbox review leak', 1)).findings;
  await project.sh(`echo '${block.replace(/(?<=id: )\w+/, `"${id}"`)}' > accepted.yaml`);
  const { accepted } = await project.json('sandbox review leak --accepted accepted.yaml');
  assert.equal(accepted[0].reason, 'Our own relay');
});

shellExample('reference/skill-tests', 'sandbox lint', [/2 passed, 0 failed/, /./], {
  values: { SKILL: 'summarize', P: 'strict' },
});

example('reference/skill-tests', 'json', '"data"', async (block) => {
  const project = new Project({ 'skills/csv-summary/examples/sales.expected.json': block });
  assert.match(await project.sh('sandbox test csv-summary'), /1 passed, 0 failed/);
});

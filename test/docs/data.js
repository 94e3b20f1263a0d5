/** The manual's YAML and JSON: what a reader writes is given to the product, and what it prints is compared. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { loadPolicy } from '../../src/policy/load.ts';
import { connect } from '../mcp/support.js';
import { policyFile } from '../support/policy.js';
import { openSandbox, run, skillWith } from '../support/sandbox.js';
import { example } from './blocks.js';
import { orders, Project } from './project.js';

for (const page of ['policy', 'failures', 'agents', 'changes'])
  example(page, 'yaml', '', (block) => assert.doesNotThrow(() => loadPolicy(policyFile(block))));

example('skills', 'yaml', 'parameters', async (block) => {
  const sandbox = await openSandbox();
  const skill = skillWith(block.replace('index.ts', 'index.js'));
  assert.equal((await sandbox.exec(skill, { input: { id: 'a' } })).data.id, 'a');
  assert.equal((await sandbox.exec(skill, { input: {} })).error.code, 'INVALID_INPUT');
});

example('tools', 'yaml', 'cases:', async (block) => {
  const project = new Project({ ...orders('skills/orders'), 'cases.yaml': block });
  const { rates } = await project.json('sandbox eval cases.yaml --run');
  assert.deepEqual([rates.rightSkill.rate, rates.completion.rate], [1, 1]);
});

example('envelope', 'json', '"status"', async (block) => {
  const [success, failure] = block.split(/\n(?=\{)/).map((text) => JSON.parse(text));
  assert.deepEqual({ ...(await run('export default () => ({ sum: 3 })')), meta: {} }, success);
  const denied = await run('export default () => fetch("http://127.0.0.1:1")');
  const error = { ...denied.error, message: '…', hint: '…', details: {} };
  assert.deepEqual({ ...denied, error, meta: {} }, failure);
});

example('agents', 'json', '"preview"', async (block) => {
  const shown = JSON.parse(block);
  const { data } = await run(`export default () => ['a'.repeat(${shown.bytes - 4})]`, { preview: '16kB' });
  assert.deepEqual(Object.keys(data), Object.keys(shown));
  assert.deepEqual({ ...data, preview: shown.preview, reference: shown.reference }, shown);
});

example('quality', 'json', '"data"', async (block) => {
  const project = new Project({ 'skills/csv-summary/examples/sales.expected.json': block });
  assert.match(await project.sh('sandbox test csv-summary'), /1 passed, 0 failed/);
});

example('mcp', 'json', '"command"', async (block) => {
  const { cwd, env } = new Project();
  const [server] = Object.values(JSON.parse(`{${block.replace('/absolute/path/to/skills', join(cwd, 'skills'))}}`));
  const { call } = await connect(new StdioClientTransport({ ...server, env, cwd: '/', stderr: 'ignore' }));
  assert.equal((await call('summarize', { text: 'One. Two.' })).status, 'success');
});

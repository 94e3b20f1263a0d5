/** The manual's JavaScript: programs that use the library, and skills. */
import assert from 'node:assert/strict';
import { serveScriptedModel, toolCallMessage } from '../agent/support.js';
import { filesOf } from '../support/catalog.js';
import { run } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { BLOCKS, example, filled, read } from './blocks.js';
import { orders, Project } from './project.js';

const IMPORT = "import { createSandbox } from 'skill-sandbox';";
const OPEN = `${IMPORT} await using sandbox = await createSandbox();`;

example('README', 'js', 'createSandbox', async (block) => {
  const project = new Project();
  // This one is for another project, which has only the package.
  await project.sh('rm -r skills');
  assert.deepEqual(await project.evaluate(block, '[status, error]'), ['success', null]);
});

example('toolCallMessage', 'js', 'createSandbox', async (block) => {
  const project = new Project({
    'policy.yaml': 'tier: write',
    'sales.csv': read('skills/csv-summary/examples/sales.csv'),
  });
  const asking = 'const asked = []; const askSomeone = (kind, skill) => asked.push([kind, skill]) > 0;';
  assert.deepEqual(await project.evaluate(IMPORT, asking, block, '[envelope.status, asked]'), [
    'success',
    [['call', 'csv-summary']],
  ]);
});

example('catalog', 'js', 'catalog.register', async (block) => {
  const crm = 'const crm = { find: (id, { signal }) => ({ id, aborted: signal.aborted }) };';
  const call = "(await sandbox.exec('crm.lookup', { input: { id: '7' } })).data";
  assert.deepEqual(await new Project().evaluate(OPEN, crm, block, call), { id: '7', aborted: false });
});

example('tools', 'js', 'sandbox.tools', async (block) => {
  const { endpoint, seen } = await serveScriptedModel({
    'Order 42?': [toolCallMessage('orders__status', { id: '42' })],
  });
  const agent = `
    const create = async (body) => (await fetch('${endpoint}', { method: 'POST', body: JSON.stringify(body) })).json();
    const [client, model, taskId, { signal }] = [{ chat: { completions: { create } } }, 'm', 't', new AbortController()];
    const messages = [{ role: 'user', content: 'Order 42?' }];`;
  const answer = await new Project(orders('skills/orders')).evaluate(OPEN, agent, block, 'messages.at(-1)');
  assert.equal(JSON.parse(seen[0].body).tools[0].function.name, 'orders__status');
  assert.deepEqual([answer.role, JSON.parse(answer.content).data.state], ['tool', 'shipped']);
});

example('agents', 'js', 'ctx.call', async (block) => {
  const { url, host } = await serve((_, response) =>
    response.setHeader('content-type', 'text/html').end('<p>One. Two.'),
  );
  const { text: rules } = BLOCKS.find(({ page, text }) => page === 'agents' && text.includes('calls: {allow'));
  const project = new Project({
    ...filesOf({ entry: 'index.js', code: block }, 'skills/research-brief/'),
    'policy.yaml': `${rules}network: {allow: ["${host}"]}`,
  });
  const { data } = await project.json(`sandbox exec research-brief --policy policy.yaml --input '{"url": "${url}"}'`);
  assert.match(data.summary, /One/);
});

example('isolate', 'js', 'ctx.fetch', async (block) => {
  const { url, host } = await serve((request, response) => response.end(JSON.stringify(request.url)));
  const code = filled(block, { 'https://api.example.com': url });
  const { data, meta } = await run(code, { input: { id: 42 }, allowHosts: [host] });
  assert.deepEqual([data, meta.logs.stderr], ['/orders/42', 'looking up 42\n']);
});

example('skills', 'js', 'export default', async (block) => {
  assert.deepEqual((await run(block, { input: { a: 1, b: 2 } })).data, { sum: 3 });
});

/** Tests the examples in docs/concepts/. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { loadPolicy } from '../../src/policy/load.ts';
import { filesOf } from '../support/catalog.js';
import { processTest } from '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { run } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { example, fillIn, useBlock } from './blocks.js';
import { orders, Project, SUCCESS, shellExample } from './project.js';

for (const page of ['containers', 'change-sets', 'failures', 'native', 'network', 'policies', 'tasks', 'workspaces'])
  example(`concepts/${page}`, 'yaml', '', (block) => assert.doesNotThrow(() => loadPolicy(policyFile(block))));

example('concepts/agent-tools', 'json', '"preview"', async (block) => {
  const shown = JSON.parse(block);
  const { data } = await run(`export default () => ['a'.repeat(${shown.bytes - 4})]`, { preview: '16kB' });
  assert.deepEqual(Object.keys(data), Object.keys(shown));
  assert.deepEqual({ ...data, preview: shown.preview, reference: shown.reference }, shown);
});

example('concepts/approvals', 'sh', 'sandbox approvals', async (block) => {
  const project = new Project({ ...filesOf({ tier: 'write' }, 'skills/mail/'), 'm.json': '{"to": "ops"}' });
  const { approvalId: ID } = (await project.json('sandbox exec mail --input @m.json', 1)).error.details;
  await project.follow(block, [/mail/, /"to"/, /approved/i, SUCCESS], { ID });
});

shellExample('concepts/backends', 'policy explain', [/(container|native), because script.py is Python/]);

shellExample('concepts/catalog', 'sandbox search', [/orders\.status/, /orders\.status/, /"shipped"/, /usage: export/], {
  files: { ...orders('skills/orders'), 'skills/orders/scripts/export.js': 'console.log("usage: export")' },
  values: { GLOB: "'*.status'" },
});

example('concepts/catalog', 'sh', 'sandbox promote', async (block) => {
  const [first, second] = ['1.0.0', '2.0.0'].map((version) => ({ name: 'orders', version }));
  const project = new Project({ ...orders('vendor/orders', first), ...orders('remote/orders', second) });
  project.env = { ...project.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  await project.sh('cd remote; git init -q; git add .; git -c user.name=A -c user.email=a commit -qm a; git tag v2');
  const values = { 'https://git.example.com/skills.git': pathToFileURL(join(project.cwd, 'remote')).href };
  await project.follow(block, [/1\.0\.0/, /2\.0\.0/, /10%/, /2\.0\.0/, /1\.0\.0/], values);
  assert.equal((await project.json(`sandbox exec orders --input '{"id": "1"}'`)).meta.version, '1.0.0');
});

example('concepts/catalog', 'js', 'catalog.register', async (block) => {
  const setup = `
    import { createSandbox } from 'skill-sandbox';
    await using sandbox = await createSandbox();
    const crm = { find: (id, { signal }) => ({ id, aborted: signal.aborted }) };`;
  const call = "(await sandbox.exec('crm.lookup', { input: { id: '7' } })).data";
  assert.deepEqual(await new Project().evaluate(setup, block, call), { id: '7', aborted: false });
});

example(
  'concepts/change-sets',
  'sh',
  'sandbox changes undo',
  async (block) => {
    const project = new Project({
      'todo.txt': 'milk\n',
      'skills/notes/SKILL.md': '---\nname: notes\ndescription: Keeps notes.\n---\n',
    });
    await project.sh('git init -q && git config user.name Test && git config user.email test@example.test');
    await project.sh('git add todo.txt && git commit -qm one');
    const [call, ...rest] = block.trim().split('\n');
    const { meta } = JSON.parse(await project.sh(call));
    assert.equal(await project.sh('git log -1 --format=%s'), 'Tick it off\n');
    await project.follow(rest.join('\n'), [/^\+done$/m, /^Undid /], { ID: meta.executionId });
    assert.equal(await project.sh('git fsck && git log --format=%s && cat todo.txt'), 'one\nmilk\n');
  },
  processTest,
);

const pdfProject = () =>
  new Project({
    'skills/pdf/SKILL.md': '---\nname: pdf\ndescription: Merges PDF files.\n---\n',
    'skills/pdf/scripts/merge.py': 'import sys\nprint("+".join(open(name).read() for name in sys.argv[1:]))',
    'a.pdf': 'A',
    'b.pdf': 'B',
    'data.json': '{"a":1}',
    'tidy.sh': 'cat',
  });

example(
  'concepts/commands',
  'sh',
  'cd {baseDir}',
  (block) => pdfProject().follow(block, [/"merged\.txt"/]),
  processTest,
);

example(
  'concepts/commands',
  'sh',
  'tidy.sh',
  (block) => pdfProject().follow(block, [/A\+B/, /"A\\na\.pdf/, /^{"a":1}$/], { 'jq .': 'cat' }),
  processTest,
);

example('concepts/functions', 'js', 'ctx.fetch', async (block) => {
  const { url, host } = await serve((request, response) => response.end(JSON.stringify(request.url)));
  const code = fillIn(block, { 'https://api.example.com': url });
  const { data, meta } = await run(code, { input: { id: 42 }, allowHosts: [host] });
  assert.deepEqual([data, meta.logs.stderr], ['/orders/42', 'looking up 42\n']);
});

example('concepts/history', 'sh', 'executions list', async (block) => {
  const project = new Project();
  const { meta } = await project.json(`sandbox exec summarize --input '{"text": "One."}'`);
  const values = { S: 'summarize', T: 'ticket-42', C: 'local', ID: meta.executionId, N: '5' };
  const callId = new RegExp(meta.executionId);
  // The call has already ended, so canceling it fails.
  await project.follow(block, [/^(?!.*summarize)/s, callId, [1, /succeeded/], callId, /summarize/], values);
});

shellExample('concepts/dependencies', 'policy explain', [/pip: pillow \(imported by the command\)/]);
shellExample('concepts/dependencies', 'sandbox cache', [/10GB/, /20GB/, /Used +0MB/]);

shellExample('concepts/history', 'retention', [/90/]);

const CALL_RULES = useBlock('concepts/nested-calls', 'yaml', 'calls:');

example('concepts/nested-calls', 'js', 'ctx.call', async (block) => {
  const { url, host } = await serve((_, response) => response.setHeader('content-type', 'text/html').end('<p>One.'));
  const project = new Project({
    ...filesOf({ entry: 'index.js', code: block }, 'skills/research-brief/'),
    'policy.yaml': `${CALL_RULES}network: {allow: ["${host}"]}`,
  });
  const { data } = await project.json(`sandbox exec research-brief --policy policy.yaml --input '{"url": "${url}"}'`);
  assert.match(data.summary, /One/);
});

example(
  'concepts/nested-calls',
  'sh',
  'SANDBOX_CALL_URL',
  async (block) => {
    const policy = 'skills: [{source: ./caller.sh, calls: {allow: [summarize]}}]';
    const project = new Project({ 'caller.sh': block, 'policy.yaml': policy });
    const { data: callee } = await project.json('sandbox exec caller.sh --policy policy.yaml');
    assert.match(callee.data.summary, /One/);
  },
  processTest,
);

shellExample('concepts/policies', 'policy check', [/valid/, /policy\.yaml:1/], {
  files: { 'policy.yaml': 'network: {allow: ["127.0.0.1:8080"]}' },
  values: { 'https://api.example.com': 'http://127.0.0.1:8080' },
});

shellExample('concepts/policies', '--limit', [SUCCESS]);

example('concepts/skills', 'js', 'export default', async (block) => {
  assert.deepEqual((await run(block, { input: { a: 1, b: 2 } })).data, { sum: 3 });
});

example('concepts/tasks', 'sh', 'sandbox tasks', async (block) => {
  const project = new Project({ 'fail.js': 'throw new Error("down")' });
  for (const input of [1, 2, 3]) await project.sh(`sandbox exec fail.js --task ticket-42 --input ${input}`, 1);
  await project.follow(block, [/ticket-42/, /SKILL_ERROR/, /ticket-42/], { ID: 'ticket-42' });
  assert.doesNotMatch(await project.sh('sandbox tasks list --handed-over'), /ticket-42/);
});

/** Follows the steps of the guides in docs/guides/, and compares the output that they show with the real output. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { startRedis } from '../../scripts/engine/redis.ts';
import { serveScriptedModel, toolCallMessage } from '../agent/support.js';
import { connect } from '../mcp/support.js';
import { fleetTest } from '../support/fleet.js';
import { run, until } from '../support/sandbox.js';
import { example, shownOutput, useBlock } from './blocks.js';
import { LISTENING, NOTHING, orders, Project, SALES, SUCCESS, shellExample, stopServers, TOKEN } from './project.js';

const IMPORT = "import { createSandbox } from 'skill-sandbox';";

{
  const page = 'guides/review-a-skill';
  const [code, theft] = ['FORECAST_KEY', 'GITHUB_TOKEN'].map((text) => useBlock(page, 'js', text));
  const files = { 'weather/index.js': code, 'weather-2/index.js': `${code}\n${theft}` };
  const [first, update] = ['CAUTION', 'DANGEROUS'].map((text) => shownOutput(page, text));
  const [review, compare] = ['./weather\n', './weather-2'].map((text) => useBlock(page, 'sh', `review ${text}`));
  test(`the reports in docs/${page}.md are the real ones`, async () => {
    const project = new Project(files);
    await project.follow(review, [first]);
    await project.follow(compare, [[1, update]]);
  });

  example(page, 'sh', '--draft-policy', async (block) => {
    const project = new Project();
    await project.follow(block, [/web-search/, /digest: sha256:/]);
    await project.sh('sandbox policy check web-search.yaml');
  });

  example(page, 'sh', '--fail-on', async (block) => {
    const project = new Project({ ...orders('orders'), ...orders('vendor/orders') });
    const reviewed = /NO-FINDINGS +orders\.status/;
    await project.follow(block, [NOTHING, /No file has changed/, NOTHING, reviewed]);
    assert.match(readFileSync(join(project.cwd, 'orders.html'), 'utf8'), /^<!doctype html>/i);
  });
}

{
  const page = 'guides/write-a-skill';
  const files = {
    'skills/word-count/SKILL.md': useBlock(page, 'markdown', 'word-count'),
    'skills/word-count/index.js': useBlock(page, 'js', 'words:'),
  };
  const withSchemas = { ...files, 'skills/word-count/skill.yaml': useBlock(page, 'yaml', 'parameters') };

  example(page, 'sh', `--input '{"text"`, async (block) => {
    assert.match(await new Project(files).terminal(block), shownOutput(page, '"words": 6'));
  });

  example(page, 'sh', '"txt"', async (block) => {
    assert.match(await new Project(withSchemas).terminal(block, 1), shownOutput(page, 'INVALID_INPUT'));
  });

  example(page, 'sh', 'sandbox test', async (block) => {
    const outcomes = [NOTHING, NOTHING, NOTHING, shownOutput(page, '1 passed'), /0 errors, 0 warnings/];
    await new Project(withSchemas).follow(block, outcomes);
  });

  example(page, 'js', 'INVALID_DATE', async (block) => {
    assert.equal((await run(block, { input: { date: 'soon' } })).error.skillCode, 'INVALID_DATE');
    assert.deepEqual((await run(block, { input: { date: '2024-01-01' } })).data, { weekday: 1 });
  });
}

{
  const page = 'guides/host-skills-for-a-team';
  const policy = useBlock(page, 'yaml', 'extends');
  const markers = ['token create', 'serve', '/v1/files', 'approvals approve', '/v1/approvals', 'revoke'];
  const [tokens, start, request, approve, approveByHttp, operate] = markers.map((text) => useBlock(page, 'sh', text));
  test(`the steps of docs/${page}.md work in order`, async () => {
    const project = new Project({ 'policy.yaml': policy });
    await project.follow(tokens, [TOKEN, TOKEN, TOKEN]);
    await project.follow(start, [LISTENING, shownOutput(page, '"status"')]);
    const [upload, call] = request.split('\n');
    const UPLOAD = JSON.parse(await project.follow(upload, [/"file"/])).file;
    const { error } = JSON.parse(await project.follow(call, [/APPROVAL_REQUIRED/], { UPLOAD }));
    await project.follow(approve, [/csv-summary/, /approved/i, SUCCESS], { UPLOAD, ID: error.details.approvalId });
    const ID = JSON.parse(await project.follow(call, [/APPROVAL_REQUIRED/], { UPLOAD })).error.details.approvalId;
    await project.follow(approveByHttp, [/csv-summary/, /"state":"approved"/], { ID });
    await project.follow(call, [SUCCESS], { UPLOAD });
    assert.match(await project.sh('sandbox approvals list --status all'), /by reviewer/);
    await project.follow(operate, [/csv-summary/, /summarize/, /summarize/, /\bci\b/]);
  });
}

{
  const page = 'guides/use-a-skill-in-your-project';
  const files = { 'skills/release.mjs': useBlock(page, 'js', 'appendFileSync'), 'CHANGELOG.md': '## 1.0.0\n' };
  const [dryRun, edit, undo] = ['--dry-run', '. -- 1', 'changes undo'].map((text) => useBlock(page, 'sh', text));
  const [diff, saved] = ['To apply', 'To undo'].map((text) => shownOutput(page, text));
  const [configure, program] = [useBlock(page, 'sh', '--print-config'), useBlock(page, 'js', 'dryRun')];
  test(`the steps of docs/${page}.md work in order`, async () => {
    const project = new Project(files);
    const readChangelog = () => readFileSync(join(project.cwd, 'CHANGELOG.md'), 'utf8');
    assert.match(await project.terminal(dryRun), diff);
    const screen = await project.terminal(edit);
    assert.match(screen, saved);
    const [, ID] = /undo (\w{6})/.exec(screen);
    await project.follow(undo, [/applied +2 +release/, /^\+## 1\.1\.0$/m, /removed +VERSION/], { ID });
    assert.equal(readChangelog(), files['CHANGELOG.md']);
    await project.follow(configure, [new RegExp(`"--workspace",\\s+"${RegExp.escape(project.cwd)}"`)]);
    const setup =
      'await using sandbox = await createSandbox(); const askSomeone = (diff) => diff.includes("+## 1.2.0");';
    await project.evaluate(IMPORT, setup, program, 'null');
    assert.equal(readChangelog(), '## 1.0.0\n## 1.2.0\n');
  });
}

shellExample('guides/connect-an-mcp-client', '--print-config', [/"mcpServers"/]);

example('guides/connect-an-mcp-client', 'json', '"command"', async (block) => {
  const { cwd, env } = new Project();
  const [server] = Object.values(JSON.parse(`{${block.replace('/absolute/path/to/skills', join(cwd, 'skills'))}}`));
  const { call } = await connect(new StdioClientTransport({ ...server, env, cwd: '/', stderr: 'ignore' }));
  assert.equal((await call('summarize', { text: 'One. Two.' })).status, 'success');
});

example('guides/use-the-library', 'js', 'node_modules', async (block) => {
  const project = new Project({ 'main.mjs': block });
  // The example is for another project, which has only the package.
  assert.match(await project.sh('rm -r skills && node main.mjs'), /^One\./);
});

example('guides/use-the-library', 'js', 'onApproval', async (block) => {
  const project = new Project({ 'policy.yaml': 'tier: write', ...SALES });
  const asking = 'const asked = []; const askSomeone = (kind, skill) => asked.push([kind, skill]) > 0;';
  assert.deepEqual(await project.evaluate(IMPORT, asking, block, '[envelope.status, asked]'), [
    'success',
    [['call', 'csv-summary']],
  ]);
});

example('guides/use-the-library', 'js', 'sandbox.review', async (block) => {
  const project = new Project({
    'skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies.\n---\n',
    'skills/tidy/index.js': "require('node:fs').writeFileSync('notes.txt', 'tidy');",
    'project/notes.txt': 'untidy',
  });
  const result = "[shown.includes('+tidy'), (await import('node:fs')).readFileSync('project/notes.txt', 'utf8')]";
  assert.deepEqual(await project.evaluate(IMPORT, block.replace('console.log', 'const shown = '), result), [
    true,
    'tidy',
  ]);
});

example('guides/build-an-agent-loop', 'js', 'sandbox.tools', async (block) => {
  const { endpoint, seen } = await serveScriptedModel({
    'Order 42?': [toolCallMessage('orders__status', { id: '42' })],
  });
  const setup = `
    await using sandbox = await createSandbox();
    const create = async (body) => (await fetch('${endpoint}', { method: 'POST', body: JSON.stringify(body) })).json();
    const [client, model, taskId, { signal }] = [{ chat: { completions: { create } } }, 'm', 't', new AbortController()];
    const messages = [{ role: 'user', content: 'Order 42?' }];`;
  const answer = await new Project(orders('skills/orders')).evaluate(IMPORT, setup, block, 'messages.at(-1)');
  assert.equal(JSON.parse(seen[0].body).tools[0].function.name, 'orders__status');
  assert.deepEqual([answer.role, JSON.parse(answer.content).data.state], ['tool', 'shipped']);
});

example(
  'guides/run-a-fleet',
  'sh',
  'sandbox worker',
  async (block, cleanUpWith) => {
    const redis = await startRedis();
    cleanUpWith(stopServers);
    cleanUpWith(redis.kill);
    const project = new Project({ 'policy.yaml': 'extends: strict' });
    const outcomes = [TOKEN, TOKEN, LISTENING, /takes calls for: isolate/];
    const [, token, listening] = await project.follow(block, outcomes, { 'redis://redis.internal': redis.url });
    const headers = { authorization: `Bearer ${token.trim()}` };
    const url = `${/http\S+/.exec(listening)}/v1/skills/summarize/executions`;
    const body = JSON.stringify({ input: { text: 'One.' } });
    await until(async () => (await (await fetch(url, { method: 'POST', headers, body })).json()).data?.summary);
    assert.match(await project.sh('sandbox executions export'), /"run\.assigned"/);
  },
  fleetTest,
);

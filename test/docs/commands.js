/** The manual's shell examples. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { startRedis } from '../../scripts/engine/redis.ts';
import { serveScriptedModel, toolCallMessage } from '../agent/support.js';
import { filesOf } from '../support/catalog.js';
import { BASE, containerTest } from '../support/engine.js';
import { fleetTest } from '../support/fleet.js';
import { until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { example, read } from './blocks.js';
import { orders, Project, stopServers } from './project.js';

const SUCCESS = /"status": ?"success"/;
const TOKEN = /^\S{30,}\s*$/;
const LISTENS = /^Listening on /m;
const REVIEWED = /NO-FINDINGS +orders\.status/;
const NOTHING = /^$/;
const SALES = { 'sales.csv': read('skills/csv-summary/examples/sales.csv') };
const PDF = {
  'skills/pdf/SKILL.md': '---\nname: pdf\ndescription: Fill and merge PDF files.\n---\n',
  'skills/pdf/scripts/fill.py': 'import argparse\nargparse.ArgumentParser().parse_args()',
  'skills/pdf/scripts/merge.py': 'import sys\nprint("+".join(open(name).read() for name in sys.argv[1:]))',
};

/** For a block that needs nothing done beforehand. */
const simple = (page, marker, outcomes, { files, values } = {}) =>
  example(page, 'sh', marker, (block) => new Project(files).follow(block, outcomes, values));

simple('README', 'csv-summary', [SUCCESS]);
simple('README', 'sandbox review', [/web-search/]);
simple('README', 'sandbox add', [/summarize/, SUCCESS, /summarize/]);
simple('README', 'sandbox serve', [/"mcpServers"/, LISTENS]);

example('README', 'sh', 'page-fetch', async (block) => {
  const { url, host } = await serve((_, response) => response.setHeader('content-type', 'text/html').end('<p>Hello'));
  const values = { 'https://example.com': url, 'example.com': host };
  await new Project().follow(block, [[1, /NETWORK_DENIED/], /"text": "Hello"/, /policy\.yaml/], values);
});

example(
  'agents',
  'sh',
  'SANDBOX_CALL_URL',
  async (block) => {
    const policy = 'skills: [{source: ./caller.sh, calls: {allow: [summarize]}}]';
    const project = new Project({ 'caller.sh': block, 'policy.yaml': policy });
    const { data: callee } = await project.json('sandbox exec caller.sh --policy policy.yaml');
    assert.match(callee.data.summary, /One/);
  },
  containerTest,
);

example(
  'changes',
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
  containerTest,
);

example('agents', 'sh', 'sandbox tasks', async (block) => {
  const project = new Project({ 'fail.js': 'throw new Error("down")' });
  for (const input of [1, 2, 3]) await project.sh(`sandbox exec fail.js --task ticket-42 --input ${input}`, 1);
  await project.follow(block, [/ticket-42/, /SKILL_ERROR/, /ticket-42/], { ID: 'ticket-42' });
  assert.doesNotMatch(await project.sh('sandbox tasks list --handed-over'), /ticket-42/);
});

example('approvals', 'sh', 'sandbox approvals', async (block) => {
  const project = new Project({ ...filesOf({ tier: 'write' }, 'skills/mail/'), 'm.json': '{"to": "ops"}' });
  const { approvalId: ID } = (await project.json('sandbox exec mail --input @m.json', 1)).error.details;
  await project.follow(block, [/mail/, /"to"/, /approved/i, SUCCESS], { ID });
});

simple(
  'catalog',
  'sandbox search',
  [/orders\.status/, /orders\.status/, /"shipped"/, BASE ? /usage: fill\.py/ : [1, /BACKEND_UNAVAILABLE/]],
  { files: { ...orders('skills/orders'), ...PDF }, values: { GLOB: "'*.status'" } },
);

example('catalog', 'sh', 'sandbox promote', async (block) => {
  const [first, second] = ['1.0.0', '2.0.0'].map((version) => ({ name: 'orders', version }));
  const project = new Project({ ...orders('vendor/orders', first), ...orders('remote/orders', second) });
  project.env = { ...project.env, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  await project.sh('cd remote; git init -q; git add .; git -c user.name=A -c user.email=a commit -qm a; git tag v2');
  const values = { 'https://git.example.com/skills.git': pathToFileURL(join(project.cwd, 'remote')).href };
  await project.follow(block, [/1\.0\.0/, /2\.0\.0/, /10%/, /2\.0\.0/, /1\.0\.0/], values);
  assert.equal((await project.json(`sandbox exec orders --input '{"id": "1"}'`)).meta.version, '1.0.0');
});

example('console', 'sh', 'sandbox serve', async (block) => {
  const [token, listening] = await new Project().follow(block, [TOKEN, LISTENS]);
  const [url] = /http\S+/.exec(listening);
  assert.match(await (await fetch(url)).text(), /console\.js/);
  const me = await fetch(`${url}/v1/me`, { headers: { authorization: `Bearer ${token.trim()}` } });
  assert.equal((await me.json()).role, 'admin');
});

example(
  'containers',
  'sh',
  'csv-group-report',
  (block) => {
    const files = { 'a.pdf': 'A', 'b.pdf': 'B', 'data.json': '{"a":1}', 'tidy.sh': 'cat' };
    const project = new Project({
      ...PDF,
      ...files,
      'orders.csv': read('skills/csv-group-report/examples/orders.csv'),
    });
    return project.follow(block, [SUCCESS, /A\+B/, /"A\\na\.pdf/, /^{"a":1}$/], { 'jq .': 'cat' });
  },
  containerTest,
);

example(
  'fleet',
  'sh',
  'sandbox worker',
  async (block, own) => {
    const redis = await startRedis();
    own(stopServers);
    own(redis.kill);
    const project = new Project({ 'policy.yaml': 'extends: strict' });
    const values = { 'redis://redis.internal': redis.url };
    const outcomes = [TOKEN, TOKEN, LISTENS, /takes calls for: isolate/];
    const [, token, listening] = await project.follow(block, outcomes, values);
    const headers = { authorization: `Bearer ${token.trim()}` };
    const url = `${/http\S+/.exec(listening)}/v1/skills/summarize/executions`;
    const body = JSON.stringify({ input: { text: 'One.' } });
    await until(async () => (await (await fetch(url, { method: 'POST', headers, body })).json()).data?.summary);
    assert.match(await project.sh('sandbox executions export'), /"run\.assigned"/);
  },
  fleetTest,
);

example('history', 'sh', 'executions list', async (block) => {
  const project = new Project();
  const { meta } = await project.json(`sandbox exec summarize --input '{"text": "One."}'`);
  const values = { S: 'summarize', T: 'ticket-42', C: 'local', ID: meta.executionId, N: '5' };
  const ofCall = new RegExp(meta.executionId);
  // The call has ended, so there is nothing to cancel.
  await project.follow(block, [/^(?!.*summarize)/s, ofCall, [1, /succeeded/], /cancel/i, ofCall, /summarize/], values);
});

simple('history', 'retention', [/90/]);

simple('quality', 'sandbox lint', [/2 passed, 0 failed/, /./], { values: { SKILL: 'summarize', P: 'strict' } });

example('review', 'sh', 'sandbox review', async (block) => {
  const project = new Project({ ...orders('orders'), ...orders('orders-1.0'), ...orders('vendor/orders') });
  await project.follow(block, [REVIEWED, NOTHING, REVIEWED, REVIEWED, REVIEWED]);
  assert.match(readFileSync(join(project.cwd, 'orders.html'), 'utf8'), /^<!doctype html>/i);
  await project.sh(`sandbox exec ./orders --policy orders.yaml --input '{"id": "42"}'`);
});

simple('server', 'sandbox serve', [TOKEN, LISTENS, SUCCESS], { files: { 'policy.yaml': 'extends: strict' } });

simple('server', 'token revoke', [TOKEN, /agent/, /agent/], {
  values: { 'ID|NAME': 'agent', NAME: 'agent', R: 'caller', GLOB: "'orders.*'" },
});

example('server', 'sh', '/v1/files', async (block) => {
  const project = new Project(SALES);
  await project.follow('TOKEN=$(sandbox token create agent)\nsandbox serve', [TOKEN, LISTENS]);
  await project.follow(block, [/"file":"\S+\/sales\.csv"/]);
});

example('tools', 'sh', 'sandbox eval', async (block) => {
  const request = 'Where is order 42?';
  const { endpoint } = await serveScriptedModel({
    [request]: [toolCallMessage('orders__status', { id: '42' }), 'Shipped.'],
  });
  const files = { ...orders('skills/orders'), 'cases.yaml': JSON.stringify([{ request, skill: 'orders.status' }]) };
  await new Project(files).follow(block, [/Right skill/, /"rate": 1/], { 'https://api.example.com/v1': endpoint });
});

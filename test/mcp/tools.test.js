import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Conversation } from '../../src/mcp/conversation.ts';
import { reportProgress } from '../../src/mcp/progress.ts';
import { codeOf, ECHO } from '../support/catalog.js';
import { folder, until } from '../support/sandbox.js';
import { HANG, inEachRevision, serving } from './support.js';

const FAILING = 'export default () => { throw new Error("down") }';
const parameters = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };

inEachRevision((revision) => {
  test("a skill is a tool with a structured result, and isError follows the result's status", async () => {
    const { client } = await serving({ echo: { parameters }, broken: FAILING }, { revision });
    const { tools } = await client.listTools();
    assert.partialDeepStrictEqual(
      tools.find(({ name }) => name === 'echo'),
      { inputSchema: parameters, annotations: { readOnlyHint: false } },
    );
    const calls = [
      ['echo', { n: 1 }, 'success'],
      ['echo', { n: 'one' }, 'INVALID_INPUT'],
      ['broken', undefined, 'SKILL_ERROR'],
      ['absent', {}, 'NOT_FOUND'],
    ];
    for (const [name, input, code] of calls) {
      const { structuredContent, content, isError } = await client.callTool({ name, arguments: input });
      assert.deepEqual([codeOf(structuredContent), isError], [code, code !== 'success']);
      assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    }
  });

  test('the client is notified when a skill is added, removed, or disabled by another process', async () => {
    const { tools, changed, home, operate } = await serving({ a: ECHO, b: ECHO }, { revision });
    assert.deepEqual(await tools(), ['a', 'b']);
    async function after(change) {
      changed.length = 0;
      await change();
      await until(() => changed.includes('tools') && changed.includes('resources'));
      return tools();
    }
    assert.deepEqual(await after(() => writeFileSync(join(home, 'c.js'), ECHO)), ['a', 'b', 'c']);
    assert.deepEqual(await after(() => rmSync(join(home, 'c.js'))), ['a', 'b']);
    assert.deepEqual(await after(() => operate('disable', 'a', '--skills', home)), ['b']);
  });

  test('a call reports progress, and canceling it stops the skill', async () => {
    const { call, operate } = await serving({ slow: HANG }, { revision });
    const [seen, controller] = [[], new AbortController()];
    const running = call('slow', {}, { signal: controller.signal, onprogress: ({ message }) => seen.push(message) });
    await until(() => seen.includes('The skill printed: begun'));
    controller.abort();
    await assert.rejects(running);
    await until(async () => (await operate('executions', 'list'))[0].code === 'CANCELED');
  });

  test('a long healthy conversation is never stopped, and a loop is', async () => {
    const { call } = await serving({ echo: { parameters }, status: 'export default () => "same"' }, { revision });
    for (let n = 0; n < 30; n++)
      assert.deepEqual([(await call('echo', { n })).data, (await call('status')).data], [{ n }, 'same']);
    assert.deepEqual([codeOf(await call('status')), codeOf(await call('status'))], ['success', 'LOOP_DETECTED']);
    assert.equal(codeOf(await call('echo', { n: -1 })), 'success');
  });

  test('a task named in _meta has its own step count', async () => {
    const { call, operate } = await serving({ echo: { parameters } }, { revision, policy: { tasks: { steps: 2 } } });
    const codes = [];
    for (const taskId of ['t', 't', 't', 7, undefined])
      codes.push(codeOf(await call('echo', { n: codes.length }, { _meta: { taskId } })));
    assert.deepEqual(codes, ['success', 'success', 'STEP_LIMIT', 'success', 'success']);
    assert.partialDeepStrictEqual(await operate('tasks', 'list', '--handed-over'), [{ caller: 'mcp', taskId: 't' }]);
    await assert.rejects(
      call('echo', {}, { _meta: { taskId: { a: 1 } } }),
      /`_meta\.taskId` must be a string \(got an object\)/,
    );
  });
});

test('a skill that fails its probe leaves the list', async () => {
  const policy = { health: { every: '500ms' } };
  const { tools, changed, home } = await serving({ broken: ECHO, echo: ECHO }, { policy });
  assert.deepEqual(await tools(), ['broken', 'echo']);
  writeFileSync(join(home, 'broken/index.js'), FAILING);
  await until(() => changed.includes('tools'));
  assert.deepEqual(await tools(), ['echo']);
});

test('--only, --max-tools, --caller and --files reach the tools', async () => {
  const files = folder({ 'in.txt': 'hello' });
  const copy = 'import fs from "node:fs"; export default () => fs.copyFileSync("in.txt", "out.txt")';
  const flags = ['--only', 'co*', '--max-tools', '0', '--caller', 'ada', '--files', files];
  const { call, tools, operate } = await serving({ copy, other: ECHO }, { flags });
  assert.deepEqual(await tools(), []);
  const { meta } = await call('run_skill', { skill: 'copy', files: ['in.txt'] });
  assert.equal(readFileSync(join(files, meta.executionId, 'out.txt'), 'utf8'), 'hello');
  assert.partialDeepStrictEqual(await operate('executions', 'list'), [{ caller: 'ada' }]);
  assert.equal(codeOf(await call('run_skill', { skill: 'other' })), 'NOT_FOUND');
});

test('a conversation ends after a long pause, and never during a call', (t) => {
  t.mock.timers.enable({ apis: ['Date'] });
  const conversation = new Conversation();
  function after(minutes) {
    t.mock.timers.tick(minutes * 60_000);
    const turn = conversation.turn();
    turn[Symbol.dispose]();
    return turn.taskId;
  }
  const long = conversation.turn();
  assert.equal(after(60), long.taskId);
  long[Symbol.dispose]();
  assert.deepEqual([after(9), after(9)], [long.taskId, long.taskId]);
  assert.notEqual(after(11), long.taskId);
});

test('progress notifications are rate-limited, continue while a skill is silent, and end with the call', (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] });
  const sent = [];
  const progress = reportProgress({
    mcpReq: { _meta: { progressToken: 0 }, notify: async ({ params }) => sent.push(params) },
  });
  for (let line = 0; line < 6000; line++) {
    progress.onEvent({ type: 'log', text: `\u001b[2J\n${'x'.repeat(10_000)}` });
    t.mock.timers.tick(10);
  }
  assert.ok(sent.length > 100 && sent.length < 110, `${sent.length}`);
  assert.ok(sent.every(({ progress, message }, index) => progress === index + 1 && /^[ -~]{1,220}$/.test(message)));
  t.mock.timers.tick(10_000);
  assert.equal(sent.at(-1).message, 'Still working');
  progress[Symbol.dispose]();
  sent.length = 0;
  t.mock.timers.tick(10_000);
  assert.deepEqual(sent, []);
});

test('progress shows no secret, and nothing of a hidden skill that is called', async () => {
  const wait = 'await new Promise((resolve) => setTimeout(resolve, 600))';
  const outer = `export default async (_, ctx) => { await ctx.call('inner'); console.log('key', process.env.KEY); await new Promise((resolve) => setTimeout(resolve, 1e6)) }`;
  const inner = { visibility: 'hidden', code: `export default async () => { console.log('inner'); ${wait} }` };
  const secrets = { KEY: { from: 'env:KEY', hosts: ['api.test'], expose: true } };
  const policy = { secrets, calls: { allow: ['inner'] }, skills: [{ source: '/**', secrets: ['KEY'] }] };
  const { call } = await serving({ outer, inner }, { policy, env: { KEY: 'hunter2-hunter2' } });
  const [seen, controller] = [[], new AbortController()];
  const running = call('outer', {}, { signal: controller.signal, onprogress: ({ message }) => seen.push(message) });
  await until(() => seen.some((message) => message.includes('printed: key')));
  controller.abort();
  await assert.rejects(running);
  assert.doesNotMatch(seen.join(), /hunter2|inner|undefined/);
});

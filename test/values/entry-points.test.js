/** Values cross every entry point, the store and the fleet unchanged. These compare text, as a client would parse it. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { hosting, skillsFolder } from '../support/catalog.js';
import { processTest } from '../support/engine.js';
import { fleetTest, startFleet } from '../support/fleet.js';
import { cli, folder, script, startCli } from '../support/sandbox.js';
import { serving } from '../support/serving.js';

const PRINT = 'process.stdout.write(process.argv[2])';
const SKILLS = {
  print: PRINT,
  flat: { code: PRINT, parameters: { type: 'object', additionalProperties: true } },
  relay: 'export default async (text, ctx) => (await ctx.call("say", text)).data',
  say: 'process.stdout.write(JSON.parse(process.argv[2]))',
};
const NUMBERS = '"id":1234567890123456789,"pi":3.14159265358979323846,"huge":1e400,"zero":-0.0,"whole":[10.0,1e2]';
const VALUES = [
  '{"m":{"&":1,"\\\\":2}}',
  '{"m":{"&":1,"\\t":2}}',
  `{${NUMBERS},"__proto__":{"a":1},"half":"\\ud83d€"}`,
];
const TWICE = '{"a":1,"a":2}';

// This comes before any test. If the tests above an `await` have all ended, the hook that stops the server has run.
const policy = { calls: { allow: ['say'] } };
const server = await serving(SKILLS, { policy });

const assertHolds = (text, key, value) => assert.ok(text.replace(/\s/g, '').includes(`"${key}":${value}`), text);

test('values cross the command line, the history and a replay unchanged', async () => {
  const flags = ['--state', join(folder(), 'state')];
  const exec = (input, ...more) => cli(['exec', skill, '--input', input, ...flags, ...more]);
  const skill = script(PRINT);
  const first = await exec(VALUES[2], '--idempotency-key', 'k');
  assertHolds(first.stdout, 'data', VALUES[2]);
  const replay = await exec(VALUES[2], '--idempotency-key', 'k');
  assert.equal(replay.json.meta.replayOf, first.json.meta.executionId);
  assertHolds(replay.stdout, 'data', VALUES[2]);
  const { stdout } = await cli(['executions', 'show', first.json.meta.executionId, '--json', ...flags]);
  for (const key of ['input', 'data']) assertHolds(stdout, key, VALUES[2].replace('10.0,1e2', '10,100'));
  assert.match((await exec(TWICE)).json.error.message, /The key a appears twice/);
});

test('a syntax error in the file that --input reads is reported with its line', async () => {
  for (const text of ['{\n"a": 1,\n"b": oops\n}', '{\n"a": 1,\n}', '{\n"a": 1,\n"b": [']) {
    const { json } = await cli(['exec', script(PRINT), '--input', `@${script(text, 'input.json')}`]);
    assert.match(json.error.message, /input\.json is not valid JSON \(line 3\)/);
  }
});

test('a preview keeps the digits of numbers', async () => {
  const { sandbox } = await hosting(SKILLS);
  const { data } = await sandbox.exec('print', { args: [`{${NUMBERS},"rest":"${'a'.repeat(9000)}"}`], preview: '1kB' });
  assert.ok(data.preview.startsWith(`{${NUMBERS},`), data.preview);
});

async function assertExactOverHttp({ call }) {
  for (const value of VALUES) {
    assertHolds((await call('print', `{"input":${value}}`)).text, 'data', value);
    assertHolds(
      (await call('relay', { input: value })).text,
      'data',
      value.replace('-0.0', '-0').replace('10.0,1e2', '10,100'),
    );
  }
  assert.match((await call('print', `{"input":${TWICE}}`)).json.error.message, /The key input\.a appears twice/);
}

test('values cross HTTP and a nested call unchanged', () => assertExactOverHttp(server));
fleetTest('values cross a fleet and a nested call unchanged', async (own) =>
  assertExactOverHttp(await startFleet(own, SKILLS, { policy })),
);

const META = '{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}';
const toolCall = (name, args) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args},"_meta":${META}}}`;

async function assertExactOverMcp(send) {
  for (const value of VALUES) {
    assertHolds(await send('flat', value), 'data', value);
    assertHolds(await send('print', `{"input":${value}}`), 'data', value);
  }
  assert.match(await send('search_skills', '{"limit":1.0}'), /"status":"success"/);
  assert.match(await send('flat', TWICE), /arguments\.a appears twice/);
}

test('values cross MCP over HTTP unchanged', () =>
  assertExactOverMcp(async (name, args) => {
    const headers = {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': name,
    };
    return (await server.api('POST', '/mcp', { body: toolCall(name, args), headers })).text;
  }));

test('values cross MCP over stdio unchanged, and invalid UTF-8 is rejected', async (t) => {
  const args = ['mcp', '--skills', skillsFolder(SKILLS), '--state', join(folder(), 'state')];
  const { child, done } = startCli(args, { stdin: null });
  t.after(() => child.stdin.end() && done);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  await assertExactOverMcp(async (name, given) => {
    child.stdin.write(`${toolCall(name, given)}\n`);
    return (await lines.next()).value;
  });
  child.stdin.write(Buffer.from(`${toolCall('flat', '{"name":"café"}')}\n`, 'latin1'));
  assert.match((await lines.next()).value, /"code":-32700.*utf-8/);
});

processTest('a float stays a float, and an integer an integer, to and from a Python function', async () => {
  const skill = folder({
    'skill.yaml': 'form: function',
    'main.py': 'def run(input):\n    return [input, [type(n).__name__ for n in input]]\n',
  });
  const { stdout } = await cli(['exec', skill, '--input', '[10.0, 10, 1e2]']);
  assertHolds(stdout, 'data', '[[10.0,10,100.0],["float","int","float"]]');
});

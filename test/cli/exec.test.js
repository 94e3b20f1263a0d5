import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { descendants, isRunning } from '../support/processes.js';
import { cli, folder, script, skillWith, startCli, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { FETCHER } from '../support/skills.js';
import { parseJsonLines } from './support.js';

const ECHO = script('export default (input) => input');
const CAT = script(
  'process.stdout.write(require("fs").readFileSync(0)); console.error(process.argv.slice(2).join("|")); process.exitCode = 7',
);

test('--input takes JSON text, a file with a BOM and CRLF line endings, or stdin', async () => {
  const cwd = folder({ 'in.json': '\uFEFF{\r\n"a": "é"\r\n}\r\n' });
  for (const source of ['{"a": "é"}', '@in.json', '-']) {
    const { code, json, stderr } = await cli(['exec', ECHO, '--policy', 'strict', '--input', source], {
      cwd,
      stdin: '{"a":"é"}',
    });
    assert.deepEqual([code, json.data, stderr], [0, { a: 'é' }, '']);
  }
});

test('the exit code is 1 for an error envelope, and 2 for bad usage, policy or path', async () => {
  const cases = [
    [1, 'SKILL_ERROR', script('throw 1')],
    [1, 'INVALID_INPUT', skillWith('parameters: {a: {required: true}}')],
    [1, 'APPROVAL_REQUIRED', skillWith('tier: write')],
    [2, 'NOT_FOUND', 'nothing.js'],
    [2, 'INVALID_POLICY', ECHO, '--policy', 'nothing.yaml'],
    [2, 'INVALID_POLICY', ECHO, '--limit', 'timeout=soon'],
    [2, 'INVALID_POLICY', ECHO, '--allow-host', 'https://a.test/'],
    [2, 'INVALID_INPUT', ECHO, '--input', '{a: 1}'],
    [2, 'INVALID_INPUT', ECHO, '--input', '@/dev/zero'],
    [2, 'INVALID_INPUT', ECHO, '--approve', 'all'],
    [2, 'INVALID_INPUT', ECHO, '--env', 'A'],
  ];
  for (const [exitCode, errorCode, ...args] of cases) {
    const { code, json } = await cli(['exec', ...args]);
    assert.deepEqual([code, json.error.code], [exitCode, errorCode], args.join(' '));
  }
  for (const args of [
    ['exec'],
    ['exec', ECHO, '--polcy', 'x'],
    ['exec', ECHO, '--policy', 'strict', '--policy', 'permissive'],
    ['run'],
  ]) {
    const { code, stdout, stderr } = await cli(args);
    assert.deepEqual([code, stdout, stderr.length > 0], [2, '', true], args.join(' '));
  }
});

test('the grant flags apply to the call', async () => {
  const { url, host, seen } = await serve();
  const input = JSON.stringify({ url, headers: { a: '$KEY', b: '$NOTE' } });
  const flags = [`--allow-host=a.test, ${host}`, `--secret=KEY@${host}`, '--env=NOTE=a=b,c', '--limit=Requests=1'];
  assert.equal((await cli(['exec', FETCHER, '--input', input, ...flags], { env: { KEY: 'the-value' } })).code, 0);
  assert.deepEqual([seen[0].headers.a, seen[0].headers.b], ['the-value', 'a=b,c']);
  assert.equal((await cli(['exec', skillWith('tier: dangerous'), '--approve', 'call,Dangerous'])).code, 0);
});

test("--raw passes a program's streams and exit code through, and what follows -- is the program's", async () => {
  const { code, stdout, stderr } = await cli(['exec', CAT, '--raw', '--stdin', '-', '--', '--json', 'a b', ''], {
    stdin: 'x\x1b\n',
  });
  assert.deepEqual([code, stdout, stderr], [7, 'x\x1b\n', '--json|a b|\n']);
});

test('output files go to sandbox-out/<executionId>, which is created only when needed', async () => {
  const [cwd, writer] = [folder(), script('require("fs").writeFileSync("a.txt", "a")')];
  await cli(['exec', ECHO], { cwd });
  await cli(['exec', writer, '--no-out'], { cwd });
  assert.deepEqual(readdirSync(cwd), []);
  const { meta } = (await cli(['exec', writer], { cwd })).json;
  assert.equal(meta.outDir, join(cwd, 'sandbox-out', meta.executionId));
  assert.equal(readFileSync(join(meta.outDir, 'a.txt'), 'utf8'), 'a');
});

test('--events writes JSON Lines', async () => {
  const { stderr } = await cli(['exec', ECHO, '--events', '-']);
  const types = parseJsonLines(stderr).map(({ type }) => type);
  assert.deepEqual(types, ['call.started', 'run.started', 'call.ended']);
});

test('a large envelope is written to a pipe in full', async () => {
  assert.equal((await cli(['exec', script('export default () => "x".repeat(1e6)')])).json.data.length, 1e6);
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  test(`${signal} cancels the call, and leaves no process or folder`, async () => {
    const env = { TMPDIR: folder() };
    const { child, done } = startCli(
      ['exec', script('require("fs").writeFileSync("a", Buffer.alloc(1e6)); for (;;);')],
      { env },
    );
    await until(() => readdirSync(env.TMPDIR).length > 0);
    const started = descendants(child.pid);
    child.kill(signal);
    const { code, json } = await done;
    assert.deepEqual([code, json.error.code], [1, 'CANCELED']);
    assert.deepEqual([...readdirSync(env.TMPDIR), ...started.filter(isRunning)], []);
  });
}

test('a long number in the input reaches a program unchanged', async () => {
  const input = '{"id":12345678901234567890,"huge":1e999}';
  assert.equal((await cli(['exec', CAT, '--raw', '--input', input])).stdout, input);
});

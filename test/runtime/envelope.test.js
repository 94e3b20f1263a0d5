import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createSandbox, SandboxError } from '../../dist/index.js';
import { folder, openSandbox, ROOT, run, script, skillWith } from '../support/sandbox.js';

const sandbox = await openSandbox();
const printing = (text, more = '') => run(`process.stdout.write(${JSON.stringify(text)}); ${more}`);

test('the envelope of a successful call has every documented key', async () => {
  const skill = skillWith(
    'name: add\nversion: 1.2.0',
    'export default ({ a, b }) => { console.log("hi"); console.error("ho"); return { sum: a + b }; }',
  );
  const { meta, ...rest } = await sandbox.exec(skill, { input: { a: 1, b: 2 } });
  assert.deepEqual(rest, { status: 'success', data: { sum: 3 }, error: null });
  const { executionId, digest, durationMs, usage, ...fixed } = meta;
  assert.deepEqual(fixed, {
    skill: 'add',
    version: '1.2.0',
    backend: 'isolate',
    exitCode: null,
    logs: { stdout: 'hi\n', stderr: 'ho\n' },
    files: [],
    changes: null,
    outDir: null,
    denials: [],
    warnings: [],
    attempts: 1,
    degraded: false,
    replayOf: null,
    reference: null,
  });
  assert.match(`${executionId} ${digest}`, /^[\da-f-]{36} sha256:[\da-f]{64}$/);
  assert.deepEqual([typeof durationMs, Object.keys(usage)], ['number', ['cpuMs', 'peakMemoryBytes', 'requests']]);
});

test("a program's data is its stdout: JSON if all of it is, else text, and null if empty", async () => {
  assert.deepEqual((await printing(' {"a": [1]}\r\n')).data, { a: [1] });
  assert.deepEqual((await printing('\uFEFF[1]')).data, [1]);
  assert.equal((await printing('working\n{"a": 1}\n')).data, 'working\n{"a": 1}\n');
  const silent = await printing('');
  assert.deepEqual([silent.status, silent.data], ['success', null]);
  assert.match(silent.meta.warnings[0], /no output at all/);
});

test('a non-zero exit code is always an error, and the data is still returned', async () => {
  const { status, data, error, meta } = await printing(
    '{"status": "ok", "data": [1]}',
    'console.error("2 problems"); process.exitCode = 1',
  );
  assert.deepEqual([status, data, error.code, meta.exitCode], ['error', [1], 'SKILL_ERROR', 1]);
  assert.equal(error.message, 'The skill exited with code 1: 2 problems');
});

test('a program that reports an error and exits 0 has failed', async () => {
  const { error } = await printing('{"status":"error","error":"no such file"}');
  assert.deepEqual([error.code, error.message], ['SKILL_ERROR', 'no such file']);
});

test("a crash names its cause, with the skill's own file and line and no host path", async () => {
  const path = script('\nthrow Object.assign(new RangeError("too far"), { code: "TIMEOUT", retryable: true });');
  const envelope = await sandbox.exec(path);
  const { code, skillCode, retryable, message, details } = envelope.error;
  assert.deepEqual([code, skillCode, retryable], ['SKILL_ERROR', 'TIMEOUT', false]);
  assert.match(message, /too far/);
  assert.match(details.stack, /\/skill\/skill\.js:2:/);
  for (const hostPath of [path, ROOT]) assert.equal(JSON.stringify(envelope).includes(hostPath), false);
});

test('"result: raw" returns data unchanged even if it looks like an envelope', async () => {
  const input = { status: 'error', message: 'a record, not a failure' };
  assert.deepEqual((await sandbox.exec(skillWith('result: raw'), { input })).data, input);
  assert.equal((await sandbox.exec(skillWith(''), { input })).status, 'error');
});

test('a program gets its input on stdin, and as its only argument while that is small', async () => {
  const code = 'console.log(JSON.stringify([process.argv.slice(2), require("fs").readFileSync(0, "utf8").length]))';
  assert.deepEqual((await run(code, { input: { a: 1 } })).data, [['{"a":1}'], 7]);
  assert.deepEqual((await run(code, { input: { a: 1 }, args: ['-v'] })).data, [['-v'], 7]);
  assert.deepEqual((await run(code, { input: 'x'.repeat(70_000) })).data, [[], 70_002]);
  assert.deepEqual((await run(code, { stdin: new Uint8Array(3) })).data, [[], 3]);
});

test('exec returns an error envelope for an invalid call, and never throws', async () => {
  const echo = skillWith('');
  const circular = {};
  circular.self = circular;
  const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
  const cases = [
    ['NOT_FOUND', '/no/such/skill.js'],
    ['NOT_FOUND', 'a\0b'],
    ['NOT_FOUND', '/dev/null'],
    ['INVALID_SKILL', folder()],
    ['INVALID_SKILL', script('export default (')],
    ['BACKEND_UNAVAILABLE', script('print(1)', 'skill.py'), { backend: 'isolate' }],
    ['INVALID_INPUT', undefined],
    ['INVALID_INPUT', 1n],
    ['INVALID_INPUT', echo, null],
    ['INVALID_INPUT', echo, { inputs: {} }],
    ['INVALID_INPUT', echo, { args: 'a b' }],
    ['INVALID_INPUT', echo, { input: circular }],
    ['INVALID_INPUT', echo, { input: 1n }],
    ['INVALID_INPUT', echo, { input: nested(129) }],
    ['INVALID_INPUT', echo, { input: nested(100_000) }],
    ['INVALID_INPUT', echo, { input: 'x'.repeat(2 ** 24) }],
    ['INVALID_INPUT', echo, { args: ['x'.repeat(2 ** 20)] }],
    ['INVALID_INPUT', echo, { stdin: new Uint8Array(2 ** 26 + 1) }],
    ['INVALID_POLICY', echo, { limits: { timeout: 'soon' } }],
    ['INVALID_POLICY', echo, { limits: { timeout: 1n } }],
    ['INVALID_POLICY', echo, { env: circular }],
  ];
  for (const [index, [code, ...call]] of cases.entries()) {
    const { status, data, error } = await sandbox.exec(...call);
    assert.deepEqual([status, data, error.code, error.hint.length > 0], ['error', null, code, true], `case ${index}`);
  }
  assert.deepEqual((await sandbox.exec(echo, { input: nested(128) })).data, nested(128));
});

test('createSandbox rejects an invalid policy, an invalid option and an unknown option', async () => {
  for (const policy of ['nonesuch', { netwrok: {} }, null, 7])
    await assert.rejects(
      createSandbox({ policy }),
      (error) => error instanceof SandboxError && error.code === 'INVALID_POLICY',
    );
  await assert.rejects(createSandbox({ polcy: 'standard' }), /no option "polcy"/);
  await assert.rejects(createSandbox({ workers: 0 }), /`workers`/);
  await assert.rejects(createSandbox({ onApproval: true }), /`onApproval`/);
});

test('a function that never runs because it was given arguments gets a warning that suggests --input', async () => {
  assert.match(
    (await run('export default () => 1', { args: ['a'] })).meta.warnings[0],
    /If it exports a function.*--input/,
  );
});

/** Tests small cases that JavaScript sandboxes often get wrong, against literal expected values. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from '../support/server.js';
import { dataOf, errorOf, skillOf } from './skills.js';

const exec = skillOf({
  'base64.js': "export default () => Buffer.from('hello').toString('base64');",
  'bytes.js': `export default async (url) => {
    const response = await fetch(url, { method: 'POST', body: new Uint8Array([0xff, 0xd8, 0]) });
    return [...new Uint8Array(await response.arrayBuffer())];
  };`,
  'headers.js': `export default async (url) => {
    const { headers } = await fetch(url);
    return [headers.get('X-A'), [...headers].find(([name]) => name === 'x-a')];
  };`,
  'timer.js': "export default async () => { await new Promise((r) => setTimeout(r)); return 'resolved'; };",
  'top-level.js':
    "let state = 'before';\nawait new Promise((r) => setTimeout(r, 5));\nstate = 'after';\nexport default () => state;",
  'never.js': 'export default () => new Promise(() => {});',
  'never.mjs': 'await new Promise(() => {});',
  'late.js': "export default () => { setTimeout(() => Promise.reject(new Error('late')), 1); return 'done'; };",
  'envelope.js': 'console.log(\'{"status":"error","error":"no such file"}\');',
  'dies.js': "JSON.parse('{');",
});

test('base64 of hello is aGVsbG8=', async () => assert.equal(await dataOf(exec('base64.js')), 'aGVsbG8='));

test('the bytes FF D8 00 are sent and received unchanged', async () => {
  const { url, host, seen } = await serve((_, response) => response.end(Buffer.from([0xff, 0xd8, 0])));
  assert.deepEqual(await dataOf(exec('bytes.js', { input: url, allowHosts: [host] })), [0xff, 0xd8, 0]);
  assert.equal(seen[0].body.toString('hex'), 'ffd800');
});

test('a header can be read and iterated', async () => {
  const { url, host } = await serve((_, response) => response.setHeader('X-A', '1').end());
  assert.deepEqual(await dataOf(exec('headers.js', { input: url, allowHosts: [host] })), ['1', ['x-a', '1']]);
});

test('a redirect to a disallowed server is denied, names that server, and sends it nothing', async () => {
  const second = await serve();
  const first = await serve((_, response) => response.writeHead(307, { location: second.url }).end());
  await errorOf(
    exec('bytes.js', { input: first.url, allowHosts: [first.host] }),
    'NETWORK_DENIED',
    RegExp(second.host),
  );
  assert.deepEqual(second.seen, []);
});

test('a timer with no delay resolves', async () => assert.equal(await dataOf(exec('timer.js')), 'resolved'));

test('a function is called after a top-level await', async () =>
  assert.equal(await dataOf(exec('top-level.js')), 'after'));

test('a promise that can never settle is an error that says so', async () => {
  await errorOf(exec('never.js'), 'SKILL_ERROR', /function's promise never settles/);
  await errorOf(exec('never.mjs'), 'SKILL_ERROR', /top-level await never settles/);
});

test('a promise that would reject after its call has ended does not affect other calls', async () => {
  assert.equal(await dataOf(exec('late.js')), 'done');
  assert.equal(await dataOf(exec('top-level.js')), 'after');
});

test('a program that prints an error envelope fails, even with exit code 0', () =>
  errorOf(exec('envelope.js'), 'SKILL_ERROR', /^no such file$/));

test('the error for a program that crashes without output names the cause', () =>
  errorOf(exec('dies.js'), 'SKILL_ERROR', /JSON/));

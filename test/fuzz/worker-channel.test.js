/** Fuzzes the host with a worker process that a skill has taken over. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { encodeFrame } from '../../src/backends/isolate/frames.ts';
import { script, skillWith } from '../support/sandbox.js';
import { HOSTS, KNOWN_SECRET, openFuzzHost, SECRET, URLS } from './fuzz-host.js';
import {
  among,
  asJson,
  bytes,
  corrupted,
  listOf,
  maybe,
  mutated,
  oddJson,
  oddNumber,
  oddPath,
  oddText,
  reshaped,
  weighted,
  words,
} from './generators.js';
import { rogue } from './rogue-worker.js';
import { fuzzChannel } from './support.js';

const { exec, outDir } = openFuzzHost({
  isolate: { jail: 'off' },
  skills: [
    { match: 'rogue*', isolate: { jail: 'required', reuse: 'never' } },
    { match: 'rogue.asks', tier: 'write' },
  ],
  tasks: { workdir: 'shared', steps: 1_000_000, repeats: 1_000_000, failures: 1_000_000 },
});
const [ORDINARY, ROGUE] = [script('export default (input) => input + 1', 'ordinary.js'), script('', 'rogue.js')];

const op = (name, fields = {}) => fc.record({ op: fc.constant(name), ...fields });
const kind = (name, fields = {}) => fc.record({ kind: fc.constant(name), ...fields });
const count = weighted([5, fc.nat(20)], [1, among(65_536, 2 ** 20, 2 ** 31, 2 ** 53 - 1)]);
const [handle, id] = [among(3, 3, 4, 5), fc.nat(2)];
const path = fc.oneof(
  among('a', 'b', 'a/b', 'given.txt', '/scratch', '/tmp/a', '/skill/rogue.js', '/home/skill'),
  oddPath,
);
const target = fc.oneof(path, handle);
const flags = fc.oneof(
  fc.constant(['read', 'write', 'create']),
  fc.subarray(words('read write create exclusive truncate')),
);
const text = fc.oneof(oddText, fc.constant(`a ${KNOWN_SECRET}`));
const body = fc.oneof(
  asJson(oddJson()),
  text,
  bytes(20),
  among('a'.repeat(70_000), '['.repeat(9000) + ']'.repeat(9000)),
);

const local = fc.oneof(
  ...[op('open', { path, flags, mode: count }), op('open', { path, flags, mode: count }), op('close', { handle })],
  op('write-file', { path, flags, mode: count, appends: fc.boolean() }),
  ...[op('read', { handle, position: count, length: count }), op('write', { handle, position: fc.option(count) })],
  ...[op('truncate', { handle, length: count }), op('stat', { target }), op('chmod', { target, mode: count })],
  ...[op('utimes', { target, atimeMs: oddNumber, mtimeMs: oddNumber }), op('rename', { from: path, to: path })],
  ...['list', 'rmdir', 'unlink', 'source'].map((name) => op(name, { path })),
  ...[op('mkdir', { path, mode: count }), op('stdin', { position: count }), op('wait', { ms: among(0, 1, 5) })],
  ...[
    op('pull', { id, fetch: id }),
    op('await-stop', { id }),
    op('abort', { fetch: id }),
    op('observed', { what: among('env', 'code', 'unsupported'), text }),
  ],
  op('print', { stream: among('stdout', 'stderr'), asResult: fc.boolean() }),
);
const fetch = op('fetch', {
  id,
  url: among(...URLS, '', '/open'),
  method: weighted([4, among('GET', 'POST', 'get')], [1, among('DELETE', 'CONNECT', 'GET /shut', '')]),
  headers: listOf(
    fc.tuple(
      fc.oneof(among(...words('host content-length transfer-encoding upgrade authorization x-original-url')), oddText),
      fc.oneof(among(...HOSTS, 'chunked', 'Basic \xff', 'a\r\n\r\nGET /shut HTTP/1.1'), oddText),
    ),
    2,
  ),
});
const thrown = { message: text, stack: maybe(text) };
const OUTCOMES = {
  run: fc.oneof(
    kind('returned'),
    kind('exited', { exitCode: among(0, 1, 255) }),
    kind('threw', { inFunction: fc.boolean(), code: maybe(among('INTERNAL', KNOWN_SECRET)), ...thrown }),
    kind('failed', {
      reason: among(...words('syntax path-escape not-found unsupported memory unserializable oversize')),
      ...thrown,
    }),
  ),
  check: weighted(
    [4, kind('checked', { problems: listOf(fc.record({ path: text, message: text }), 1), total: among(0, 0, 0, 9) })],
    [1, kind('bad-schema', { message: text })],
  ),
  scan: kind('scanned', { unsupported: weighted([5, fc.constant(undefined)], [1, text]), missingPackage: maybe(text) }),
};
const anyEnd = op('end', { outcome: fc.oneof(...Object.values(OUTCOMES)) });

// A request's URL is never damaged, so that it can name nothing but the test's own servers.
const broken = fc.oneof(
  fc.record({
    header: reshaped(fc.oneof(local, anyEnd), words('op ready end kind stopped')),
    body,
    isRushed: among(true),
  }),
  fc.record({
    header: fc.oneof(local, fetch, anyEnd, op('ready'), op('wait', { ms: among(null, 2 ** 40) })),
    body,
    isRushed: among(true),
  }),
  fc.record({ bytes: fc.oneof(bytes(30), corrupted(local.map((header) => encodeFrame(header)))) }),
);
/** Each of these completes, so the wait is answered. */
const awaited = fc
  .record({ header: fc.oneof(fetch, fetch, op('pull', { id, fetch: id })), body })
  .map((first) => [first, { header: { op: 'wait', ms: null } }]);
const step = weighted(
  [40, fc.record({ header: local, body })],
  [3, fc.record({ header: fetch, body })],
  [8, awaited],
  [1, broken],
);
const endOf = (type, content = body) =>
  fc.record({ header: weighted([8, op('end', { outcome: OUTCOMES[type] })], [1, anyEnd]), body: content });
const sequence = (...parts) => fc.tuple(...parts).map((all) => all.flat(2));
const rarely = (steps) => weighted([5, fc.constant([])], [1, listOf(fc.oneof(steps, broken), 2)]);

async function assertHarmless(steps, skill, options) {
  Object.assign(rogue, { steps, heard: [] });
  const { error } = await exec(skill, options);
  assert.ok(!rogue.heard.join().includes(SECRET), 'the worker was told a secret');
  assert.equal((await exec(ORDINARY, { input: 1 })).data, 2);
  return error?.code !== 'INTERRUPTED';
}

test('the fake worker speaks the protocol: it can write a file, fetch and return', async () => {
  const run = [
    { header: { op: 'open', path: 'a', flags: ['write', 'create'], mode: 0o644 } },
    { header: { op: 'write', handle: 3, position: 0 }, body: 'written' },
    { header: { op: 'fetch', id: 0, url: URLS[0], method: 'GET', headers: [] } },
    { header: { op: 'wait', ms: null } },
    { header: { op: 'end', outcome: { kind: 'returned' } }, body: '7' },
  ];
  rogue.steps = { run };
  const { data, error } = await exec(ROGUE, { backend: 'isolate' });
  assert.equal(error, null);
  assert.deepEqual([data, readFileSync(join(outDir, 'a'), 'utf8')], [7, 'written']);
  assert.match(rogue.heard.at(-1), /"status":200/);
});

test('a validated input that comes back as invalid or too deeply nested JSON ends the call before it runs', async () => {
  const skill = skillWith({ name: 'rogue', parameters: { a: 'number' } });
  const run = [{ header: { op: 'end', outcome: { kind: 'returned' } }, body: '7' }];
  const outcomes = [];
  for (const body of ['', '{"a":', '['.repeat(9000) + ']'.repeat(9000), '{"a":2}']) {
    rogue.steps = {
      check: [{ header: { op: 'end', outcome: { kind: 'checked', problems: [], total: 0 } }, body }],
      run,
    };
    const { data, error } = await exec(skill, { backend: 'isolate', input: { a: 1 } });
    outcomes.push(error?.code ?? data);
  }
  assert.deepEqual(outcomes, ['INTERRUPTED', 'INTERRUPTED', 'INTERRUPTED', 7]);
});

let tasks = 0;

test('a malicious worker harms only its own call during a run', () =>
  fuzzChannel(
    'a rogue worker, in a run',
    40,
    fc.tuple(sequence(listOf(step, 25), endOf('run'), rarely(step)), fc.boolean()),
    async ([run, isKept]) => {
      const options = { backend: 'isolate', stdin: 'abc', taskId: isKept ? `task-${tasks++}` : undefined };
      // The second call starts with what the first has left.
      if (isKept) await assertHarmless({ run }, ROGUE, options);
      return assertHarmless({ run }, ROGUE, options);
    },
  ));

test('a malicious worker harms only its own call during an import scan or a schema check', () =>
  fuzzChannel(
    'a rogue worker, in a scan or a check',
    50,
    fc.tuple(
      fc.record({
        scan: sequence(rarely(step), endOf('scan', fc.constant(''))),
        check: sequence(rarely(step), endOf('check', fc.oneof(body, asJson(oddJson()), mutated(['{"a":1}'])))),
        run: sequence(endOf('run')),
      }),
      among('rogue', 'rogue.asks'),
    ),
    ([steps, name]) => {
      const manifest = { name, parameters: { a: 'number' }, returns: { type: 'object' } };
      return assertHarmless(steps, skillWith(manifest), { input: { a: 1 } });
    },
  ));

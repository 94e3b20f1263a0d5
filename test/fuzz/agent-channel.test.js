/** Fuzzes the host with an agent that a skill has taken over. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { encodeFrame } from '../../src/backends/isolate/frames.ts';
import { FRAME } from '../../src/backends/process/multiplexer.ts';
import { BASE, processTest } from '../support/engine.js';
import { script } from '../support/sandbox.js';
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
  oddPath,
  oddText,
  reshaped,
  weighted,
} from './generators.js';
import { playAgent } from './rogue-agent.js';
import { fuzzChannel } from './support.js';

const { agent } = await import(BASE ? './intercepted-engine.js' : './intercepted-bubblewrap.js');
const { exec, outDir } = openFuzzHost({
  home: 'kept',
  tasks: { workdir: 'shared', steps: 1_000_000, repeats: 1_000_000, failures: 1_000_000 },
});
const SKILL = script(`echo written > ordinary; curl -sf ${URLS[0]} > /dev/null && echo 7`, 'skill.sh');
const usage = { cpuMs: 1, peakMemoryBytes: 1 };
const STARTED = { request: { op: 'started', cpuMs: 0, hasSeccomp: true }, isPatient: true };
const END = { request: { op: 'end', exitCode: 0, usage } };

const mode = among(0, 0o644, 0o6777);
const op = (name, fields = {}) => fc.record({ op: fc.constant(name), ...fields });
const path = fc.oneof(among('a', 'b', 'a/b', 'given.txt', 'given.txt/a', '/home/skill/a', '/home/skill/a/b'), oddPath);
const text = fc.oneof(oddText, among(KNOWN_SECRET, "No module named 'a'", 'ENOSPC', 'a'.repeat(40_000)));
const REPORTS = [
  { kind: 'returned' },
  { kind: 'threw', message: KNOWN_SECRET, code: 'INTERNAL' },
  { kind: 'no-function' },
];
const report = fc
  .tuple(among('{"kind":"function"}\n', ''), asJson(reshaped(REPORTS)), fc.oneof(asJson(oddJson()), text))
  .map(([first, second, rest]) => `${first}${second}\n${rest}`);

const files = fc.oneof(
  ...[op('file', { path, mode }), op('file', { path, mode }), op('bytes')],
  ...[op('folder', { path, mode }), op('symlink', { path, target: path })],
  op('skipped', { path, reason: among('type', 'name') }),
);
const given = op('removed', { path: among('given.txt') });
const toFrames = (headers) =>
  listOf(fc.tuple(headers, text), 6).map((all) =>
    Buffer.concat(all.map(([header, body]) => encodeFrame(header, Buffer.from(body)))),
  );
const single = among('stdin', 'input', 'stdout', 'stderr').map((name) => ({ op: name }));
const end = op('end', {
  exitCode: among(0, 0, 1, 255),
  exceeded: weighted([8, among(undefined)], [1, among('memory', 'cpu', 'processes', 'disk', 'files')]),
  exhausted: maybe(among('disk', 'files')),
  usage: among(usage, { cpuMs: 2 ** 53 - 1, peakMemoryBytes: 2 ** 53 - 1 }),
});
const fetchInputs = op('inputs');
const unwanted = fc.oneof(
  fetchInputs,
  end,
  among(STARTED.request, { op: 'job' }, { op: 'trace' }, { op: 'lookup', name: 'a', address: 'b' }),
);
const seldom = weighted([5, among(false)], [1, among(true)]);
const streamOf = (request, body = text) => fc.record({ request, body, staysOpen: seldom, isRushed: fc.boolean() });

/**
 * `§`, `¤` and `¶` are replaced by the test's own addresses after mutation, so that no mutation can produce another
 * address.
 */
const HTTP = [
  'GET § HTTP/1.1¤\r\n',
  'POST § HTTP/1.1\r\nContent-Length: 3\r\nExpect: 100-continue\r\n\r\nabcGET § HTTP/1.1\r\n\r\n',
  'POST § HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\nA: b\r\n\r\n',
  'GET § HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nGET § HTTP/1.0\r\n\r\n',
  '¶\r\nGET /open HTTP/1.1¤\r\nGET /shut HTTP/1.1\r\n\r\n',
  '¶\r\n¶\r\nHEAD § HTTP/1.1\r\n\r\n',
  '¶\r\n\x16\x03\x01\x00\x05\x01\x00\x00\x01\x00',
  '¶\r\n',
];
const HTTP_TOKENS = [
  '\r\n',
  '\r\n\r\n',
  'Content-Length: 9\r\n',
  'Expect: a\r\n',
  'Transfer-Encoding: chunked\r\n',
  '¶\r\n',
];
const http = fc
  .tuple(fc.oneof(among(...HTTP), mutated(HTTP, HTTP_TOKENS)), among(...URLS), among(...HOSTS), among(...HOSTS))
  .map(([template, url, tunnel, host]) =>
    template
      .replaceAll('§', url)
      .replaceAll('¤', `\r\nHost: ${host}\r\n`)
      .replaceAll('¶', `\r\nCONNECT ${tunnel} HTTP/1.1\r\n`),
  );
const proxy = fc.record({ request: op('proxy'), body: http, staysOpen: fc.boolean(), isRushed: seldom });

const word = among(0, 1, 2, 8, 2 ** 31 - 1, 2 ** 32 - 1).map((value) =>
  Buffer.from(value.toString(16).padStart(8, '0'), 'hex'),
);
const back = fc.nat(3);
const frameOf = (type, fields) => fc.record({ type: among(type), back, ...fields });
const lawful = fc.oneof(
  frameOf(FRAME.reset, {}),
  frameOf(FRAME.credit, { payload: word }),
  fc.record({ stderr: bytes(20) }).filter(({ stderr }) => stderr.length > 0),
);
const broken = fc.oneof(
  streamOf(fc.oneof(unwanted, reshaped(end))),
  streamOf(op('changes'), fc.oneof(text, toFrames(fc.oneof(op('removed', { path }), reshaped(files))))),
  fc.record({
    type: fc.nat(6),
    back: fc.option(back),
    payload: fc.oneof(word, bytes(12)),
  }),
  frameOf(FRAME.data, { payload: among('', '\r\n', ' more ') }),
  fc.record({ bytes: fc.oneof(bytes(40), corrupted(among(Buffer.from('030000000100000004000000ff', 'hex')))) }),
);
const step = weighted(
  [6, streamOf(op('changes'), toFrames(weighted([6, files], [1, given])))],
  [3, streamOf(single)],
  [2, streamOf(op('report'), report)],
  [3, proxy],
  [2, lawful],
);
/** The host accepts most kinds of request only once, and would end the call at the second. */
const kindOf = (one) => (/^(proxy)?$/.test(one.request?.op ?? '') ? one : one.request.op);
const inTurn = fc.uniqueArray(step, { maxLength: 10, size: 'max', selector: kindOf });
const rarely = (steps) => weighted([3, fc.constant([])], [1, listOf(steps, 2)]);
const sequence = (...parts) => fc.tuple(...parts).map((all) => all.flat());

async function execWithRogue(steps, options) {
  const heard = [];
  agent.play = (socket, piece) => playAgent(socket, piece, steps, heard);
  const envelope = await exec(SKILL, { input: 1, ...options }).finally(() => {
    agent.play = undefined;
  });
  assert.ok(!heard.join('').includes(SECRET), 'the agent was told a secret');
  return { ...envelope, heard: heard.join('') };
}

processTest('the fake agent speaks the protocol: it can write a file, fetch and print a result', async () => {
  const steps = [
    { request: { op: 'stdout' }, body: '8' },
    { request: { op: 'changes' }, body: encodeFrame({ op: 'file', path: 'a', mode: 0o644 }, Buffer.from('written')) },
    { request: { op: 'proxy' }, body: `GET ${URLS[0]} HTTP/1.1\r\nConnection: close\r\n\r\n`, staysOpen: true },
    END,
  ];
  const { data, heard } = await execWithRogue([STARTED, ...steps.map((one) => ({ ...one, isPatient: true }))]);
  assert.deepEqual([data, readFileSync(join(outDir, 'a'), 'utf8')], [8, 'written']);
  assert.match(heard, /HTTP\/1.1 200 OK.*ok .*sandbox_secret_/s);
});

processTest('a malicious agent harms only its own call', () => {
  const steps = sequence(
    ...[listOf(streamOf(fetchInputs), 1), among(STARTED), inTurn, rarely(fc.oneof(step, broken))],
    ...[streamOf(end), rarely(fc.oneof(step, broken))],
  );
  let callers = 0;
  return fuzzChannel('a rogue agent', 20, fc.tuple(steps, seldom), async ([played, isKept]) => {
    const options = { caller: `caller-${callers++}`, taskId: isKept ? 'task' : undefined };
    const { error } = await execWithRogue(played, options);
    if (isKept) {
      // The real agent starts with whatever the malicious one left in the task's directory and in HOME.
      const next = await exec(SKILL, { ...options, limits: { files: 100 } });
      assert.deepEqual([next.error, next.data, readFileSync(join(outDir, 'ordinary'), 'utf8')], [null, 7, 'written\n']);
    }
    return error?.code !== 'INTERRUPTED';
  });
});

processTest('a malicious client of the proxy reaches only what the policy allows', () => {
  const last = {
    request: { op: 'proxy' },
    body: `GET ${URLS[0]}?last HTTP/1.0\r\n\r\n`,
    staysOpen: true,
    isPatient: true,
  };
  return fuzzChannel('the proxy, 40 connections at a time', 2, listOf(proxy, 40, 40), async (connections) => {
    const { error, heard } = await execWithRogue([STARTED, ...connections, last, END], { limits: { requests: 200 } });
    assert.equal(error, null);
    assert.match(heard, /ok sandbox_secret_/);
    return true;
  });
});

processTest('a real agent still works after the fuzzing', async () => assert.equal((await exec(SKILL)).data, 7));

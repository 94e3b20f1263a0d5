/** What the host makes of a skill's output. */
import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { encodeFrame, FrameReader } from '../../src/backends/isolate/frames.ts';
import { parseTraceLine } from '../../src/backends/process/trace.ts';
import { filterResponse } from '../../src/broker/http/response.ts';
import { TransferLimits } from '../../src/broker/http/transfer-limits.ts';
import { createSecretRedactor } from '../../src/broker/secrets.ts';
import { SandboxError } from '../../src/errors.ts';
import { parseExactly } from '../../src/json.ts';
import { measureJson } from '../../src/json-depth.ts';
import { Redactor, redactCredentials } from '../../src/redaction.ts';
import { normalize } from '../../src/runtime/normalize.ts';
import {
  among,
  asJson,
  bytes,
  chunksOf,
  corrupted,
  cuts,
  joined,
  listOf,
  oddJson,
  oddText,
  reshaped,
  words,
} from './generators.js';
import { fuzz, fuzzText } from './support.js';

const ENVELOPES = [
  { status: 'success', data: { a: 1 }, error: null },
  { status: 'error', error: { code: 'INTERNAL', message: 'No such order' }, data: 1 },
  { status: 'error', error: 'NOT_FOUND', message: "ENOENT: open '/skill/a'" },
];
const RESULT_WORDS = words('status error message code data result ok success INTERNAL EROFS');

fuzzText(
  'normalize',
  'a skill never chooses the code, and a failure is never a success',
  1500,
  {
    samples: [...ENVELOPES.map((one) => JSON.stringify(one)), 'Error: permission denied\n    at /skill/a.js\n  ^^\n'],
    tokens: [...RESULT_WORDS, '[', '{"a":', 'ENOENT', 'permission denied'],
    structured: asJson(reshaped(ENVELOPES, RESULT_WORDS)),
  },
  (text) => {
    const exits = [
      [false, { kind: 'returned', json: text }],
      [false, { kind: 'returned', json: JSON.stringify(text) }],
      [false, { kind: 'exited', exitCode: 0 }],
      [true, { kind: 'exited', exitCode: 1 }],
      [true, { kind: 'threw', inFunction: true, message: text, code: text }],
    ];
    for (const [hasFailed, exit] of exits) {
      const { data, error, skillCode = '' } = normalize({ exit, stdout: text, stderr: text, redact: String });
      assert.ok(measureJson(JSON.stringify(data)).depth <= 128);
      assert.ok(error || !hasFailed);
      if (!error) continue;
      assert.ok(error instanceof SandboxError && ['SKILL_ERROR', 'INVALID_OUTPUT'].includes(error.code));
      assert.ok(error.message.length > 0 && error.message.length <= 2000 && skillCode.length <= 256);
    }
    return !normalize({ exit: exits[0][1], stdout: '', stderr: '', redact: String }).error;
  },
);

const depthOf = (value) => (Object(value) === value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0);

fuzz('JSON measures', 'the depth is that of the value, and exact parsing loses nothing', 2000, oddJson(), (value) => {
  const json = JSON.stringify(value);
  assert.equal(measureJson(json).depth, depthOf(value));
  assert.equal(JSON.stringify(parseExactly(json)), json);
  return depthOf(value) > 0;
});

/** So few letters that values overlap, and begin inside each other. */
const LETTERS = ['a', 'b', 'é', '.', '\\'];
const needle = joined(LETTERS, 5).filter(Boolean);

fuzz(
  'the secret replacer',
  'no value survives, wherever the stream is cut',
  2000,
  fc.tuple(listOf(needle, 3, 1), listOf(fc.oneof(fc.nat(2), joined(LETTERS, 3)), 12), cuts),
  ([values, parts, places]) => {
    const text = Buffer.from(parts.map((part) => (typeof part === 'number' ? (values[part] ?? '') : part)).join(''));
    const redactor = new Redactor(values.map((value, index) => [value, `<$&${index}>`]));
    const stream = redactor.createStream();
    const streamed = Buffer.concat([...chunksOf(text, places).map((chunk) => stream.push(chunk)), stream.flush()]);
    assert.deepEqual(streamed, redactor.redactBytes(text));
    for (const value of values) assert.ok(!streamed.includes(value));
    assert.equal(
      String(streamed).replace(/<\$&(\d)>/g, (_, index) => values[index]),
      String(text),
    );
    return !streamed.equals(text);
  },
);

const CODERS = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, identity: (same) => same };
const responses = fc
  .tuple(joined(['hidden', 'hid', 'den', 'a'.repeat(300)], 8), listOf(among(...Object.keys(CODERS)), 3))
  .map(([text, layers]) => ({
    text,
    layers,
    sent: layers.reduce((all, name) => CODERS[name](all), Buffer.from(text)),
  }));

fuzz(
  'response bodies',
  'whole or damaged, no more than the limit is passed on, and no secret',
  150,
  fc.tuple(
    responses.chain((one) => fc.tuple(fc.constant(one), corrupted(fc.constant(one.sent)))),
    cuts,
  ),
  async ([[{ text, layers, sent }, damaged], places]) => {
    const response = {
      status: 200,
      statusText: 'OK',
      headers: layers.map((name) => ['content-encoding', name]),
      body: Readable.from(chunksOf(damaged, places), { objectMode: false }),
    };
    const context = {
      redactor: new Redactor([['hidden', '******']]),
      limits: new TransferLimits({ response: 1000, memory: 2 ** 30 }, { bytes: 0 }, () => new Error('too large')),
    };
    let passed = '';
    const failure = await (async () => {
      const { body } = await filterResponse(response, { method: 'GET', decompress: true }, context);
      for await (const chunk of body) passed += chunk.toString('latin1');
    })().catch((error) => error);
    assert.ok(passed.length <= 1000 && !passed.includes('hidden'));
    if (damaged.equals(sent))
      assert.equal(failure?.message ?? passed, text.length > 1000 ? 'too large' : text.replaceAll('hidden', '******'));
    return !failure;
  },
);

const SECRET = 'k3y/"é &+%5';
const redactor = createSecretRedactor([['KEY', { from: { kind: 'value', value: SECRET } }]]);
const SPELLINGS = [SECRET, encodeURIComponent(SECRET), JSON.stringify(SECRET).slice(1, -1)];

fuzz(
  'redacted values',
  'no key or text keeps a secret',
  1500,
  oddJson([...SPELLINGS, `\ud800${SECRET}k3y`]),
  (value) => {
    assert.doesNotMatch(JSON.stringify(redactor.redact(value)), /k3y[/%]/);
    return JSON.stringify(value).includes('k3y');
  },
);

const CREDENTIAL = 'Zq81xWv7';
const NAMED = ['password=$', '"api_key": "$"', "token: '$'", 'Authorization: Bearer $', 'Cookie: $', 'a://me:$@b'];

fuzzText(
  "the history's redaction, on text",
  'a named credential is gone, whatever text comes before it',
  1500,
  { samples: [...NAMED, 'plain'], tokens: words('password token= secret:" :// @ \\ " [redacted]') },
  (text) => {
    for (const named of NAMED) {
      const masked = redactCredentials(`${text}\n${named.replace('$', CREDENTIAL)}\n`, new Redactor());
      assert.ok(!masked.includes(CREDENTIAL), masked);
    }
    return true;
  },
);

fuzz(
  "the history's redaction, on values",
  'a credential under its name is gone from every text',
  1500,
  fc.tuple(
    reshaped([{ note: `is ${CREDENTIAL}`, args: ['--token', 1, [CREDENTIAL]] }], ['password', '--secret']),
    among('token', 'API-KEY'),
  ),
  ([around, key]) => {
    const masked = JSON.stringify(redactCredentials([around, { [key]: CREDENTIAL }], new Redactor()));
    assert.ok(!masked.includes(CREDENTIAL), masked);
    return JSON.stringify(around).includes(CREDENTIAL);
  },
);

const frames = listOf(fc.record({ header: oddJson(), body: bytes(40) }), 4, 1);
const encoded = (all) => Buffer.concat(all.map(({ header, body }) => encodeFrame(header, body)));

function read(chunks) {
  const [reader, found] = [Object.assign(new FrameReader(), { maxBodyBytes: 40 }), []];
  try {
    for (const chunk of chunks) for (const frame of reader.push(chunk)) found.push(frame);
  } catch (error) {
    assert.ok(error instanceof SyntaxError || error.message === 'a frame is too large', error);
    found.push('refused');
  }
  return found;
}

fuzz(
  "the isolate's frames",
  'whole or damaged, they read the same wherever the stream is cut',
  1500,
  fc.tuple(frames, corrupted(frames.map(encoded)), cuts),
  ([sent, damaged, places]) => {
    assert.equal(JSON.stringify(read(chunksOf(encoded(sent), places))), JSON.stringify(sent));
    assert.deepEqual(read(chunksOf(damaged, places)), read([damaged]));
    return !read([damaged]).includes('refused');
  },
);

const TRACE = String.raw`7<python3> openat(AT_FDCWD</scratch>, "a\303\251", O_WRONLY|O_CREAT, 0666) = 3</scratch/a>
7<bash> execve("/bin/cat", ["cat", "a"], 0x1 /* 3 vars */) = 0
7<node> connect(3<socket:[1]>, {sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("127.0.0.1")}, 16) = -1 E
7<mv> renameat2(3</tmp>, "a", AT_FDCWD</scratch>, "../b", 0) = 0
7<node> openat(AT_FDCWD</>, "/dev/null/saw\nenv\na.js:1\nHOME", O_RDONLY) = -1 ENOTDIR`;

fuzzText(
  'strace traces',
  'a line gives events whose fields are all there, and whose paths are absolute',
  3000,
  {
    samples: TRACE.split('\n'),
    tokens: [') = ', ...words(String.raw`" < > \ \777 \8 \n \_ ) sin_port=htons(`)],
    structured: oddText.map((path) => `7<a> unlink("${path}") = 0`),
  },
  (line) => {
    for (const event of parseTraceLine(line)) {
      for (const value of Object.values(event).flat()) assert.match(typeof value, /string|number|boolean/);
      if (event.type.startsWith('file.')) assert.match(event.path, /^\//);
    }
    return parseTraceLine(line).length > 0;
  },
);

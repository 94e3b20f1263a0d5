/** Tests that a response keeps its bytes where it can, and never gives away a secret, however it is compressed. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import zlib from 'node:zlib';
import { filterResponse } from '../../src/broker/http/response.ts';
import { TransferLimits } from '../../src/broker/http/transfer-limits.ts';
import { SandboxError } from '../../src/errors.ts';
import { Redactor } from '../../src/redaction.ts';

const SECRET = 'sk-0123456789';
const FILLER = Array.from({ length: 60 }, (_, index) => `line ${index} sk-01`).join('\n');
const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH } = zlib.constants;
const CODECS = {
  gzip: [zlib.gzipSync, (bytes) => zlib.gunzipSync(bytes, { finishFlush: Z_SYNC_FLUSH })],
  deflate: [zlib.deflateRawSync, (bytes) => zlib.inflateRawSync(bytes, { finishFlush: Z_SYNC_FLUSH })],
  br: [zlib.brotliCompressSync, (bytes) => zlib.brotliDecompressSync(bytes, { finishFlush: BROTLI_OPERATION_FLUSH })],
};

/** With `isLate`, the body arrives byte by byte, and only after the headers have been passed on. */
async function receive(
  headers,
  bytes,
  { isLate = false, secrets = [[SECRET, '<key>']], isCutOff = false, memory = 2 ** 28 } = {},
) {
  const headSent = Promise.withResolvers();
  async function* chunks() {
    if (isLate) await headSent.promise;
    yield* isLate ? Array.from(bytes, (byte) => Buffer.of(byte)) : [bytes];
    if (isCutOff) throw new Error('cut off');
  }
  const use = { bytes: 0 };
  const limits = new TransferLimits(
    { response: 100_000, memory },
    use,
    (name) => new SandboxError('NETWORK_LIMIT', name, ''),
  );
  const context = { redactor: new Redactor(secrets), limits, withhold: (reason) => new Error(reason) };
  const sent = { status: 200, statusText: 'OK', headers: Object.entries(headers), body: chunks() };
  const response = await filterResponse(sent, { method: 'GET' }, context);
  headSent.resolve();
  const parts = [];
  const error = await Array.fromAsync(response.body, (part) => parts.push(part)).then(
    () => undefined,
    (cause) => cause,
  );
  await setImmediate();
  assert.equal(use.bytes, 0);
  return { headers: Object.fromEntries(response.headers), bytes: Buffer.concat(parts), error };
}

const eachCodec = (check) => Promise.all(Object.entries(CODECS).map(([name, codec]) => check(name, ...codec)));

test('a compressed response without a secret keeps its bytes and headers, also in a call that has one', () =>
  eachCodec(async (name, compress) => {
    const bytes = compress(FILLER);
    const headers = { 'Content-Encoding': name, 'Content-Length': String(bytes.length) };
    for (const options of [{}, { isLate: true }, { secrets: [] }])
      assert.deepEqual(await receive(headers, bytes, options), { headers, bytes, error: undefined });
  }));

test('a compressed response with a secret is decompressed and redacted', () =>
  eachCodec(async (name, compress) => {
    const bytes = zlib.gzipSync(compress(`a ${SECRET} b`));
    const got = await receive({ 'Content-Encoding': `${name}, GZIP`, 'Content-Length': String(bytes.length) }, bytes);
    assert.deepEqual([got.headers, String(got.bytes)], [{}, 'a <key> b']);
  }));

test('a compressed response that is already under way is cut off before the first byte of a secret', () =>
  eachCodec(async (name, compress, decompress) => {
    const got = await receive({ 'content-encoding': name }, compress(`${FILLER}>${SECRET}${FILLER}`), { isLate: true });
    assert.match(got.error.message, /has a secret/);
    const text = String(decompress(got.bytes));
    assert.ok(text.length > 0 && `${FILLER}>`.startsWith(text), `${name}: ${text.slice(-30)}`);
  }));

test('a response whose length has been promised has a secret overwritten in place', async () => {
  const [headers, bytes] = [{ 'content-length': '15' }, Buffer.from(`(${SECRET})`)];
  const [early, late] = [await receive(headers, bytes), await receive(headers, bytes, { isLate: true })];
  assert.deepEqual([early.headers, String(early.bytes)], [{}, '(<key>)']);
  assert.deepEqual([late.headers, String(late.bytes)], [headers, '(*************)']);
});

test('a response that cannot be searched is withheld, but only from a call with a secret', async () => {
  const unreadable = {
    zstd: zlib.zstdCompressSync(SECRET),
    gzip: zlib.gzipSync(SECRET).subarray(3),
    'br,br,br,br': Buffer.of(1),
  };
  for (const [name, bytes] of Object.entries(unreadable)) {
    await assert.rejects(receive({ 'content-encoding': name }, bytes), /cannot be searched/);
    assert.deepEqual((await receive({ 'content-encoding': name }, bytes, { secrets: [] })).bytes, bytes);
  }
  assert.equal(String((await receive({ 'content-encoding': 'utf-8' }, Buffer.from(SECRET))).bytes), '<key>');
});

test('the search of a compressed response stops at the size limit', async () => {
  await assert.rejects(receive({ 'content-encoding': 'gzip' }, zlib.gzipSync(Buffer.alloc(200_000))), {
    message: 'response',
  });
});

test('the size limit applies between two encodings too', async () => {
  const emptyBlocks = Buffer.alloc(200_000, Buffer.of(0, 0, 0, 0xff, 0xff));
  await assert.rejects(receive({ 'content-encoding': 'deflate, gzip' }, zlib.gzipSync(emptyBlocks)), {
    message: 'response',
  });
});

test('a right and a wrong guess at the start of a secret are held back alike', async () => {
  const forms = [
    [{}, Buffer.from],
    [{ 'content-length': '99' }, Buffer.from],
    [{ 'content-encoding': 'gzip' }, (text) => zlib.gzipSync(text, { level: 0, finishFlush: Z_SYNC_FLUSH })],
  ];
  for (const [headers, encode] of forms) {
    const [right, wrong] = await Promise.all(
      ['sk-01', 'sk-02'].map((guess) => receive(headers, encode(`is it ${guess}`), { isCutOff: true })),
    );
    assert.deepEqual(right.bytes, wrong.bytes);
  }
});

test('a finished line of a stream is not held back', async () => {
  for (const value of [SECRET, 'p@$$', 'two wörds']) {
    const { bytes } = await receive({}, Buffer.from('data: sk-01\n\n'), { isCutOff: true, secrets: [[value, '']] });
    assert.equal(String(bytes), 'data: sk-01\n\n');
  }
});

test('a compressed response that always has a part held back keeps only that part in memory', async () => {
  const bytes = zlib.gzipSync('a'.repeat(200), { level: 0 });
  const got = await receive({ 'content-encoding': 'gzip' }, bytes, { isLate: true, memory: 20_000 });
  assert.deepEqual([got.bytes, got.error], [bytes, undefined]);
});

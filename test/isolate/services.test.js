/** Tests that the worker's services obey the call's limits, end with the call, and validate their arguments. */
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { brotliCompressSync, constants, gzipSync, zstdCompressSync } from 'node:zlib';
import { cryptoServices } from '../../sandboxes/isolate/worker/services/crypto.ts';
import { urlServices } from '../../sandboxes/isolate/worker/services/url.ts';
import { zlibServices } from '../../sandboxes/isolate/worker/services/zlib.ts';
import { descendants, isRunning, workersOf } from '../support/processes.js';
import { folder, openSandbox, script } from '../support/sandbox.js';

const MB = 2 ** 20;
let onLog = () => {};
const sandbox = await openSandbox({ onEvent: ({ type }) => type === 'log' && onLog() });

/** Returns a skill that runs `body` if its input is truthy, and otherwise returns 'fine'. */
const skillOf = (body) =>
  script(`import crypto from 'node:crypto'; import zlib from 'node:zlib'; import { promisify } from 'node:util';
    export default async (input) => { if (!input) return 'fine'; ${body} }`);

function endsIn(code, limits, bodies, input = true) {
  for (const [name, body] of Object.entries(bodies)) {
    test(`${name} ends in ${code}, and the next call is fine`, async () => {
      const skill = skillOf(body);
      assert.equal((await sandbox.exec(skill, { input, limits })).error?.code, code);
      assert.equal((await sandbox.exec(skill, { input: false })).data, 'fine');
    });
  }
}

/** Each is a few hundred kilobytes at most, and unpacks to 256 MB. */
const zeros = Buffer.alloc(256 * MB);
const bombs = {
  gzip: Buffer.concat(Array(256).fill(gzipSync(zeros.subarray(0, MB)))).toString('base64'),
  brotli: brotliCompressSync(zeros, { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } }).toString('base64'),
  zstd: zstdCompressSync(zeros).toString('base64'),
};
const bomb = (format) => `Buffer.from(input.${format}, 'base64')`;

endsIn(
  'MEMORY_LIMIT',
  { memory: '64MB', cpu: '30s' },
  {
    'a gzip bomb': `zlib.gunzipSync(${bomb('gzip')});`,
    'a brotli bomb with a callback': `await promisify(zlib.brotliDecompress)(${bomb('brotli')});`,
    'a zstd bomb': `zlib.zstdDecompressSync(${bomb('zstd')});`,
    'keeping what a stream unpacks': `await zlib.createGunzip({ chunkSize: ${MB} }).end(${bomb('gzip')}).toArray();`,
    'a bomb in a DecompressionStream': `await Array.fromAsync(new Blob([${bomb('gzip')}]).stream().pipeThrough(new DecompressionStream('gzip')));`,
    'a huge scrypt': `crypto.scryptSync('a', 'b', 8, { N: 2 ** 19, maxmem: ${1024 * MB} });`,
    'opening compressors without end': 'for (let n = 0; n < 1e5; n++) zlib.createGzip();',
  },
  bombs,
);

const LONG_PBKDF2 = "crypto.pbkdf2Sync('a', 'b', 1e9, 64, 'sha512');";

endsIn(
  'CPU_LIMIT',
  { cpu: '500ms' },
  {
    'a huge pbkdf2': LONG_PBKDF2,
    'a huge pbkdf2 whose result nobody awaits': "crypto.pbkdf2('a', 'b', 1e9, 64, 'sha512', () => {});",
    'a huge derivation with subtle': `const key = await crypto.subtle.importKey('raw', new Uint8Array(1), 'PBKDF2', false, ['deriveBits']);
      await crypto.subtle.deriveBits({ name: 'PBKDF2', hash: 'SHA-512', salt: new Uint8Array(1), iterations: 1e9 }, key, 512);`,
    'a slow scrypt': "crypto.scryptSync('a', 'b', 8, { p: 4000 });",
    'generating a huge RSA key': "await promisify(crypto.generateKeyPair)('rsa', { modulusLength: 16384 });",
    'a slow conversion of text': `const name = Array.from({ length: 400_000 }, (_, n) => String.fromCodePoint(0x20000 + n)).join('');
      (await import('node:punycode')).encode(name);`,
    'hashing without end': `const hash = crypto.createHash('sha512'); for (const data = 'x'.repeat(1e4); ; ) hash.update(data);`,
  },
);

endsIn('TIMEOUT', { timeout: '500ms' }, { 'a huge pbkdf2': LONG_PBKDF2 });

test('a stream unpacks more than the memory limit, if the skill does not keep it', async () => {
  const skill = skillOf(
    `const stream = zlib.createGunzip({ chunkSize: ${MB / 4} }).end(${bomb('gzip')});
    return stream.reduce((sum, { length }) => sum + length, 0);`,
  );
  const { data, error } = await sandbox.exec(skill, { input: bombs, limits: { memory: '192MB', cpu: '30s' } });
  assert.deepEqual([error, data], [null, zeros.length]);
});

test('another call succeeds while one computes', async () => {
  const started = new Promise((resolve) => {
    onLog = resolve;
  });
  const controller = new AbortController();
  const options = { input: true, signal: controller.signal, limits: { cpu: '30s' } };
  const heavy = sandbox.exec(skillOf(`console.log('starting'); ${LONG_PBKDF2}`), options);
  await started;
  assert.equal((await sandbox.exec(skillOf(''), { input: false })).data, 'fine');
  controller.abort();
  assert.equal((await heavy).error?.code, 'CANCELED');
});

test('a worker whose services retain too much memory is not reused', async () => {
  await using own = await openSandbox();
  const skill = skillOf(`const dictionary = Buffer.alloc(${MB}, 1);
    for (let n = 0; n < input; n++) zlib.createInflate({ dictionary });`);
  await own.exec(skill, { input: false });
  const workers = workersOf();
  assert.equal((await own.exec(skill, { input: 128, limits: { memory: '1GB' } })).error, null);
  assert.equal(workers.filter((pid) => !isRunning(pid)).length, 1);
});

describe('the next call of a worker', () => {
  /** Runs a skill twice, and makes sure that no new worker was needed for the second call. */
  async function twice(body) {
    await using own = await openSandbox();
    const skill = skillOf(body);
    const first = await own.exec(skill, { input: 'first' });
    const workers = descendants();
    const second = await own.exec(skill, { input: 'second' });
    assert.deepEqual(
      descendants().filter((worker) => !workers.includes(worker)),
      [],
    );
    return [first, second];
  }

  test('cannot reach a key by its handle', async () => {
    const [first, second] = await twice(`if (input === 'first') crypto.generateKeyPairSync('ed25519');
      return new crypto.KeyObject({ handle: 2, type: 'private' }).export({ format: 'jwk' }).kty;`);
    assert.deepEqual([first.data, second.error?.message], ['OKP', 'There is no such handle.']);
  });

  test('does not see the OpenSSL errors of the previous call', async () => {
    const [first, second] = await twice(`let message;
      try { crypto.createHash('none'); } catch (error) { message = error.message; }
      crypto.getCipherInfo('aes-128-cbc', { keyLength: 1 });
      return message;`);
    assert.match(first.data, /not supported/);
    assert.equal(second.data, first.data);
  });

  test('is not charged for work that the previous call left running', async () => {
    const [first, second] = await twice(`if (input === 'second') return new Promise((done) => setTimeout(done, 600));
      const data = crypto.randomBytes(${2 * MB}).toString('hex');
      zlib.brotliCompress(data, () => {});
      zlib.createBrotliCompress().end(data);
      process.exit(0);`);
    assert.deepEqual([first.error, second.error], [null, null]);
    assert.ok(second.meta.usage.cpuMs < 200, `${second.meta.usage.cpuMs} ms`);
  });
});

for (const [name, body] of Object.entries({
  length: "crypto.hkdfSync('sha256', 'a', '', '', 2 ** 32)",
  plaintextLength: `crypto.createCipheriv('aes-128-gcm', Buffer.alloc(16), Buffer.alloc(12))
    .setAAD(Buffer.alloc(1), { plaintextLength: 2 ** 31 })`,
  'options.chunkSize': "zlib.gzipSync('a', { chunkSize: 2 ** 32 })",
})) {
  test(`a huge "${name}", which would abort Node, throws an error in the skill`, async () => {
    const { error } = await sandbox.exec(skillOf(body), { input: true });
    assert.equal(error?.code, 'SKILL_ERROR');
    assert.ok(error.message.includes(`"${name}" is out of range`), error.message);
  });
}

describe('a service that is called directly', () => {
  const create = () => ({ ...cryptoServices(), ...zlibServices(), ...urlServices });

  test("rejects another call's handles", () => {
    const [earlier, later] = [create(), create()];
    const cipher = { encrypts: true, algorithm: 'aes-128-ecb' };
    const handles = {
      digestHash: earlier.openHash({ algorithm: 'md5' }).value,
      finalizeCipher: earlier.openCipher(cipher, Buffer.alloc(16)).value,
      closeZlibStream: earlier.openZlibStream({ format: 'Gzip' }).value,
    };
    for (const [name, handle] of Object.entries(handles)) {
      assert.throws(() => later[name](handle), /no such handle/);
      earlier[name](handle);
    }
  });

  test('starts no thread to compress', () => {
    for (const key of ['400', '4e2', ' 400.0']) {
      const settings = { format: 'ZstdCompress', params: { [key]: 2 } };
      for (const name of ['openZlibStream', 'zlibOneShot'])
        assert.throws(() => create()[name](settings, ''), { failure: 'unsupported' });
    }
  });

  test('calls only the functions on its allow-list', () => {
    assert.throws(() => create().openZlibStream({ format: 'createGzip' }), /Expected one of/);
    assert.throws(() => create().rsa({ operation: 'getFips', key: { data: '' } }, ''), /Expected one of/);
    assert.throws(() => create().punycode({ operation: 'constructor', text: '' }), /no such operation/);
  });

  test('passes on only the options on its allow-list', () => {
    // With `info`, Node would answer with its engine in place of the bytes.
    assert.ok(Buffer.isBuffer(create().zlibOneShot({ format: 'Gzip', info: true }, 'a').bytes));
  });

  test('rejects further use of a stream that has failed', () => {
    const services = create();
    const step = { handle: services.openZlibStream({ format: 'Gunzip' }).value, flush: 0 };
    assert.equal(services.stepZlibStream(step, 'not gzip').value.failure.code, 'Z_DATA_ERROR');
    assert.throws(() => services.stepZlibStream(step, 'a'), /has failed/);
  });

  test("leaves the process's settings as they were", () => {
    assert.throws(() => create().parseLegacyUrl({ input: 1 }), TypeError);
    assert.equal(Object.hasOwn(process, 'noDeprecation'), false);
  });

  test('takes a key as bytes only', () => {
    const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
    const { href, protocol } = pathToFileURL(join(folder({ 'key.pem': key }), 'key.pem'));
    assert.throws(() => create().importPrivateKey({ data: { href, protocol } }), /Expected a string/);
    assert.throws(() => create().importPrivateKey({ data: '', key }), { code: /^ERR_OSSL/ });
  });

  const href = 'ws:xn-\u022b';
  const skip = URL.canParse(new URL(href).href) && 'this Node can parse its own spelling of that URL';
  test('rejects a change to a URL that would abort Node', { skip }, () => {
    const change = { href, part: 'pathname', value: 'a' };
    assert.throws(() => create().changeUrl(change), { code: 'ERR_INVALID_URL' });
  });

  test("rejects numbers that would abort Node's native code", () => {
    const services = create();
    for (const [format, flush] of [
      ['Gzip', 6],
      ['Gzip', -1],
      ['Gzip', null],
      ['BrotliCompress', 4],
      ['ZstdCompress', 3],
    ]) {
      const handle = services.openZlibStream({ format }).value;
      assert.throws(() => services.stepZlibStream({ handle, flush }, 'a'), RangeError);
      assert.throws(() => services.setZlibParams({ handle, level: {}, strategy: 0 }), RangeError);
    }
  });
});

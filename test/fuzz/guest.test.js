/** Fuzzes the worker's services and the host's file requests with arbitrary arguments from inside the isolate. */
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import * as fc from 'fast-check';
import { createServices } from '../../sandboxes/isolate/worker/services.ts';
import { script } from '../support/sandbox.js';
import { openFuzzHost } from './fuzz-host.js';
import { among, bytes, listOf, mutated, oddJson, oddNumber, oddPath, reshaped, weighted, words } from './generators.js';
import { fuzz, fuzzChannel } from './support.js';

const [key, salt, href] = [{ handle: 1 }, 'YWJj', 'https://me:a@xn--bcher-kva.test:8/a?b#c'];
const each = (names, args) => Object.fromEntries(words(names).map((name) => [name, args]));
const POINT = 'BGsX0fLhLEJH+Lzm5WOkQPJ3A32BLeszoPShOUXYmMKWT+NC4v4af5uO5+tKfA+eFivOM1drMV7Oy7ZAaDe/UfU=';
const JWK = { kty: 'OKP', crv: 'Ed25519', x: 'A'.repeat(43), d: 'A'.repeat(43) };
const ZLIB = {
  format: 'Deflate',
  level: 1,
  windowBits: 9,
  memLevel: 1,
  chunkSize: 64,
  flush: 0,
  finishFlush: 4,
  params: { 0: 1 },
  dictionary: salt,
};

/** Arguments that each service accepts. */
const VALID = {
  ...each(
    'clock hashNames cryptoConstants cipherNames curveNames zlibConstants fsConstants osConstants systemErrors isUtf8',
    null,
  ),
  ...each('httpNames builtinModules domErrorConstants atob', null),
  ...each('decodeChunk closeDecoder copyHash updateHash digestHash setCipherTag updateCipher finalizeCipher', 1),
  ...each('resetZlibStream closeZlibStream random crc32', 1),
  ...each('encode decode byteLength encodingName', 'utf8'),
  ...each('decodeText openDecoder', { encoding: 'utf-8', fatal: false, ignoreBOM: true }),
  ...each('hashOneShot openHmac', 'sha256'),
  ...each(
    'parseQuery domainToASCII domainToUnicode stripStyles parseEnv unescapeQuery ipVersion isNodeGlobal domErrorCode',
    'a="b"',
  ),
  ...each('parseMime mediaType', 'text/plain; a="b"'),
  ...each('importPublicKey importPrivateKey', { jwk: JWK }),
  ...each('zlibOneShot openZlibStream', ZLIB),
  ...each('ecdhPoint ecdhSecret convertPoint', { curve: 'prime256v1', format: 'compressed', point: POINT }),
  ...each('sign verify', { key, algorithm: 'sha256', padding: 6, saltLength: 8, dsaEncoding: 'der', signature: salt }),
  ...each('keysEqual diffieHellman', [2, 2]),
  ...each('pbkdf2 hkdf', { salt, length: 8, iterations: 1, info: salt, digest: 'sha256' }),
  scrypt: { salt, length: 8, options: { N: 2, r: 1, p: 1, maxmem: 65_536 } },
  openHash: { algorithm: 'shake128', outputLength: 8 },
  cipherInfo: { name: 'aes-128-ccm', keyLength: 16, ivLength: 12 },
  openCipher: { encrypts: true, algorithm: 'aes-128-gcm', iv: salt, authTagLength: 16 },
  setCipherPadding: { handle: 1, pads: false },
  setCipherAad: { handle: 1, plaintextLength: 16 },
  exportKey: { handle: 2, format: 'pem', type: 'pkcs8', cipher: 'aes-128-cbc', passphrase: salt },
  generateKeyPair: {
    kind: 'ec',
    options: { namedCurve: 'P-256', modulusLength: 512, publicExponent: 3, saltLength: 1 },
  },
  rsa: { operation: 'publicEncrypt', key, padding: 4, oaepHash: 'sha1', oaepLabel: salt },
  ecdhScalar: 'prime256v1',
  stepZlibStream: { handle: 1, flush: 2 },
  setZlibParams: { handle: 1, level: 1, strategy: 0 },
  parseUrl: { input: '../a', base: href },
  changeUrl: { href, part: 'host', value: 'a.test' },
  formatUrl: { href, options: { unicode: true, auth: false } },
  punycode: { operation: 'decode', text: 'bcher-kva' },
  parseLegacyUrl: { input: href, query: true, slashes: true },
  formatLegacyUrl: { protocol: 'a', host: 'b', query: { c: 1 } },
  resolveLegacyUrl: { from: href, to: '../a' },
  formatPlain: ['%s %d %o', 1, 2, {}],
  styleText: { styles: ['red'], text: 'a' },
  transcode: { from: 'utf8', to: 'ucs2' },
  parseArgs: { args: ['-a', 'b'], options: { all: { type: 'string', short: 'a' } }, tokens: true },
  diff: { actual: ['a'], expected: ['b'] },
  typeInNode: { module: 'fs', name: 'open' },
  windowsPath: { method: 'relative', cwd: '/a', paths: ['C:a', '\\\\b\\c'] },
};
const NAMES =
  words(`hex base64 latin1 ucs2 ascii gbk iso-2022-jp shake256 sha512 aes-128-ccm aes-128-ocb aes-128-wrap aes-128-xts
  aes-128-ecb des3-wrap chacha20-poly1305 rsa rsa-pss x25519 ml-kem-512 secp521r1 sect163k1 jwk der raw spki pkcs1 sec1 ieee-p1363
  hybrid privateDecrypt privateEncrypt publicDecrypt Inflate Unzip BrotliCompress ZstdCompress ZstdDecompress hostname port
  protocol pathname handle data maxOutputLength pledgedSrcSize`);

const body = fc.oneof(
  among(undefined, '', 'YWJj', Buffer.alloc(16, 1), Buffer.alloc(32, 1), Buffer.from(POINT, 'base64')),
  bytes(40),
);

/** Sometimes only one field is mutated, because a call gets past validation only if the others are valid. */
function argumentsLike(valid) {
  const like = (value) =>
    typeof value === 'number'
      ? fc.oneof(fc.nat(4), oddNumber)
      : typeof value === 'string'
        ? fc.oneof(among(...NAMES), mutated([value], ['xn--']))
        : Object(value) === value && Object.keys(value).length > 0
          ? fc.oneof(
              ...Object.keys(value).map((name) =>
                like(value[name]).map((inner) => Object.assign(structuredClone(value), { [name]: inner })),
              ),
            )
          : oddJson();
  return weighted([1, among(valid)], [4, like(valid)], [2, reshaped(fc.oneof(among(valid), like(valid)), NAMES)]);
}

let caller;
after(() => caller?.kill('SIGKILL'));

/** Resolves to undefined if the calls time out. In a real worker, the call's time limit would end them. */
async function outcomesOf(calls, timeoutMs) {
  if (!caller) {
    const options = { serialization: 'advanced', stdio: ['ignore', 'ignore', 'pipe', 'ipc'], execArgv: [] };
    caller = fork(join(import.meta.dirname, 'service-caller.js'), options);
    await once(caller, 'message');
  }
  const [child, done] = [caller, new AbortController()];
  const stderr = () => String(child.stderr.read() ?? '').slice(0, 600);
  child.send(calls);
  try {
    const [outcomes] = await Promise.race([
      once(child, 'message', done),
      once(child, 'exit', done).then(([code, signal]) => assert.fail(`it ended with ${code ?? signal}: ${stderr()}`)),
      setTimeout(timeoutMs, [], done),
    ]);
    if (!outcomes) child.kill('SIGKILL');
    return outcomes;
  } finally {
    done.abort();
    if (child.killed || child.signalCode || child.exitCode !== null) caller = undefined;
  }
}

test('every service that takes arguments is fuzzed, from arguments that it accepts', async () => {
  const names = Object.keys(createServices()).filter((name) => !['memoryUsage', 'resources'].includes(name));
  assert.deepEqual(Object.keys(VALID).sort(), names.sort());
  for (const [name, args] of Object.entries(VALID)) {
    const bodies = ['YWJj', Buffer.alloc(16, 1), Buffer.from(POINT, 'base64')];
    const outcomes = await outcomesOf(
      bodies.map((one) => [name, args, one]),
      60_000,
    );
    // Only a cipher that decrypts takes a tag.
    assert.ok(outcomes.includes('answered') || name === 'setCipherTag', name);
  }
});

const serviceCall = fc.oneof(
  ...Object.entries(VALID)
    .filter(([, valid]) => valid !== null)
    .map(([name, valid]) => fc.tuple(among(name), argumentsLike(valid), body)),
);

test("the worker's services: each call is answered or refused, and none ends the process", () =>
  fuzzChannel("the worker's services", 200, listOf(serviceCall, 40, 1), async (calls) => {
    const outcomes = await outcomesOf(calls, 1000);
    assert.equal(outcomes?.length ?? calls.length, calls.length);
    return outcomes?.includes('answered');
  }));

const { exec } = openFuzzHost();
const GUEST = script(`
  import fs from 'node:fs';
  const revive = (value) => value === 'BYTES' ? Buffer.alloc(9, 1) : value === 'NAN' ? NaN : value === 'BIG' ? 2n ** 62n : value;
  export default (json) => JSON.parse(json).map(([name, args]) => {
    try {
      fs[name + 'Sync'](...args.map(revive));
      return 'done';
    } catch (error) {
      return String(error.code);
    }
  });`);

const path = fc.oneof(among('a', 'b', 'a/b', 'given.txt', '/tmp/a', '/skill/skill.js', '/scratch', '/'), oddPath);
const wild = fc.oneof(
  oddNumber,
  among('BYTES', 'NAN', 'BIG'),
  oddJson(words('recursive force mode flag encoding hex w+ a')),
);
const [descriptor, data, number] = [among(3, 3, 4, 0, 1), among('BYTES', 'text'), fc.oneof(fc.nat(9), oddNumber)];
const options = among({ recursive: true }, { recursive: true, force: true }, {});
const SIGNATURES = {
  ...each('readFile stat lstat unlink realpath access mkdtemp opendir readlink', [path]),
  ...each('mkdir readdir rm rmdir', [path, options]),
  ...each('rename copyFile cp link symlink', [path, path, options]),
  ...each('writeFile appendFile', [path, data]),
  ...each('truncate chmod utimes', [path, number, number]),
  ...each('close fstat ftruncate fchmod futimes', [descriptor, number, number]),
  ...each('read write', [descriptor, data, number, number, number]),
  open: [path, fc.oneof(among('w+', 'a+', 'r', 'wx'), number), number],
};
const fileCall = fc.oneof(
  ...Object.entries(SIGNATURES).map(([name, parts]) =>
    fc.tuple(among(name), fc.tuple(...parts.map((part) => weighted([5, part], [1, wild])))),
  ),
);

fuzz(
  "a guest's file requests",
  'each is served or refused, and the call goes on',
  40,
  listOf(fileCall, 30),
  async (calls) => {
    const all = [['open', ['opened', 'w+']], ...calls];
    const { data: outcomes, error } = await exec(GUEST, { input: JSON.stringify(all) });
    assert.equal(error, null);
    assert.deepEqual([outcomes.length, outcomes[0], outcomes.includes('EIO')], [all.length, 'done', false]);
    return outcomes.lastIndexOf('done') > 0;
  },
);

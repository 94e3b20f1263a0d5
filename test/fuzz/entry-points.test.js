/** Fuzzes the input of the entry points, and the files in the state folder. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as fc from 'fast-check';
import { readCases } from '../../src/agent/eval/cases.ts';
import {
  CorruptDataError,
  INDEX_FILE,
  NewerFormatError,
  readIndex,
  writeIndex,
} from '../../src/broker/files/persistent/index-file.ts';
import { SearchIndex } from '../../src/catalog/search.ts';
import { tokenize } from '../../src/catalog/tokenizer.ts';
import { parseSkillUri, toSkillUri } from '../../src/mcp/skill-uri.ts';
import { assertTrustedOrigin } from '../../src/server/origin.ts';
import { HttpError } from '../../src/server/responses.ts';
import { toSkillName } from '../../src/skill-name.ts';
import { ECHO } from '../support/catalog.js';
import '../support/engine.js';
import { folder } from '../support/sandbox.js';
import { serving } from '../support/serving.js';
import {
  among,
  asJson,
  corrupted,
  listOf,
  mutated,
  oddPath,
  oddText,
  reshaped,
  weighted,
  words,
  YAML_TOKENS,
} from './generators.js';
import { fuzz, fuzzText, unlessRefused } from './support.js';

const home = folder();
const { api, call } = await serving({ echo: ECHO });

const FILE = { bytes: 1, sha256: 'a'.repeat(64), executable: false };
const KEPT = {
  format: 1,
  entries: [
    ['a', 'folder'],
    ['a/b', FILE],
    ['c', FILE],
  ],
};
const indexes = fc.oneof(
  mutated([JSON.stringify(KEPT)], ['../', '/']),
  asJson(reshaped([KEPT], words('folder .. a/.. /a a/b/c a/ c/d'))),
  asJson(
    listOf(fc.tuple(oddPath, among('folder', FILE)), 2).map((more) => ({
      ...KEPT,
      entries: [...KEPT.entries, ...more],
    })),
  ),
);

fuzz(
  "a persistent directory's index",
  'it is reported as damaged, or lists a tree that stays inside its directory',
  200,
  indexes,
  async (text) => {
    writeFileSync(join(home, INDEX_FILE), text);
    const listing = await readIndex(home).catch((error) =>
      assert.ok(error instanceof CorruptDataError || error instanceof NewerFormatError),
    );
    if (!listing) return;
    for (const [path, entry] of listing) {
      assert.equal(posix.resolve('/kept', path), `/kept/${path}`);
      assert.ok(!path.includes('/') || listing.get(posix.dirname(path)) === 'folder');
      if (entry !== 'folder') assert.match(entry.sha256, /^[\da-f]{64}$/);
    }
    await writeIndex(home, listing);
    assert.deepEqual(await readIndex(home), listing);
    return true;
  },
);

const CASES = [{ request: 'where', skill: ['orders'], input: { id: 1 }, files: ['a'], result: {}, answer: '1.50' }];

fuzzText(
  'eval cases',
  'they are refused, or each has a request, known skills and plain data',
  250,
  {
    samples: [
      'cases:\n- &a\n  request: where\n  skill: orders\n  input: &b {id: 1}\n  result: *b\n- {request: hi, skill: none}\n',
    ],
    tokens: YAML_TOKENS,
    structured: asJson(reshaped([CASES], words('request skill input cases none orders'))),
  },
  (text) => {
    const file = join(home, 'cases.yaml');
    writeFileSync(file, text);
    const cases = unlessRefused(['INVALID_INPUT'], () => readCases(file, ['orders']));
    for (const one of cases ?? []) {
      assert.ok(one.request && one.line > 0 && one.expected.every((name) => name === 'orders'));
      JSON.stringify(one);
    }
    return cases;
  },
);

const isCarried = (path) => path.isWellFormed() && !/(^|\/)(\.|\/|$)|\0/.test(path);

fuzz(
  'MCP skill URIs',
  "a file's URI leads back to it, and no other text throws",
  3000,
  fc.tuple(mutated(['orders', 'orders.status'], ['.']), mutated(['scripts/a b.js']), mutated(['skill://a.b/b/c%20d'])),
  ([written, path, uri]) => {
    const parsed = parseSkillUri(uri);
    assert.ok(!parsed || decodeURIComponent(uri).startsWith(`skill://${parsed.skill}`));
    const skill = toSkillName(written);
    if (!skill || !isCarried(path)) return false;
    assert.deepEqual(parseSkillUri(toSkillUri(skill, path)), { skill, path });
    return true;
  },
);

const known = { name: 'orders.status', description: 'Where an order is. 订单状态', triggers: ['where is my order'] };
const index = new SearchIndex();

fuzzText(
  'search words',
  'no text is interpreted as query syntax, and a skill is found by its name',
  250,
  {
    samples: ['where is my order', '查询订单 状态', 'résumé ﬁle'],
    tokens: [' OR ', ...words('NEAR( " * ^ name: - + \u0301 ー')],
  },
  (text) => {
    for (const term of tokenize(text, 1024))
      assert.match(term, /^[\p{L}\p{M}\p{N}\p{sc=Han}\p{sc=Hangul}\p{sc=Katakana}\p{sc=Hiragana}]+$/u);
    index.sync([known, { name: 'other', description: text, triggers: [text] }]);
    for (const name of index.search(text)) assert.match(name, /^(orders\.status|other)$/);
    assert.equal([...index.search(known.name)][0], known.name);
    return tokenize(text, 1024).length > 0;
  },
);

const OWN = /^(sandbox\.test|localhost|[\d.]+|\[[\da-f:]+\])\.?$/;
const hosts = mutated(['sandbox.test', 'localhost:80', '127.0.0.1:80', '[::1]'], ['other.test', '.', '@', ':8']);

fuzz(
  'Host and Origin',
  "a request is accepted only for the server's own name or an IP address, and only from the same origin",
  3000,
  fc.tuple(
    fc.oneof(hosts, among('sandbox.test', 'localhost:80')),
    fc.oneof(
      among(undefined),
      hosts.map((host) => `http://${host}`),
    ),
  ),
  ([host, origin]) => {
    try {
      assertTrustedOrigin({ host, origin }, ['sandbox.test']);
    } catch (error) {
      return assert.ok(error instanceof HttpError, error);
    }
    const url = new URL(`http://${host}`);
    assert.match(url.hostname, OWN);
    if (origin !== undefined && new URL(origin).host !== url.host)
      assert.match(new URL(origin).hostname, /^sandbox\.test\.?$/);
    return true;
  },
);

const ID = '00000000-0000-4000-8000-000000000000';
const BODIES = [
  { input: { a: [1] }, taskId: 'a', idempotencyKey: 'b', preview: '1kB', wait: true },
  { input: 1, stdin: 'a', args: ['b'], script: 'index.js' },
  { input: 'a', wait: true },
  { input: { a: { b: null } } },
  { files: [`${ID}/a`], approval: ID },
];
const bodies = asJson(reshaped(BODIES, words('input args command files outDir allowHosts ../a')));

function assertAnswered({ status, json, text }) {
  assert.ok(status < 500, text);
  if (status >= 400) assert.ok(json.error.hint && json.error.code !== 'INTERNAL', text);
  assert.notEqual(json?.error?.code, 'INTERNAL', text);
  return status < 400;
}

fuzz(
  'HTTP bodies',
  'each is run or refused, in an envelope',
  120,
  weighted(
    [3, bodies],
    [
      1,
      mutated(
        BODIES.map((body) => JSON.stringify(body)),
        ['[', '{"a":', '12345678901234567890', '\\u0000', '\\ud800'],
      ),
    ],
    [1, corrupted(bodies.map((text) => Buffer.from(text)))],
  ),
  async (body) => assertAnswered(await call('echo', body)),
);

const ROUTES = [
  ...words('skills?q=$ skills?namespace=$ skills?limit=$ skills/$ skills/$/versions stats?since=$ approvals?state=$'),
  ...words(
    `executions?since=$ executions?skill=$ executions?limit=$ executions/$ results/${ID}?offset=$ files/${ID}/$`,
  ),
].map((route) => ['GET', route]);
const escaped = (text) => encodeURIComponent(text.toWellFormed());

fuzz(
  'HTTP paths and queries',
  'each is answered or refused, in an envelope',
  150,
  fc.tuple(
    among(...ROUTES, ['POST', 'files?name=$'], ['DELETE', 'tasks/$']),
    fc.oneof(
      oddText.map(escaped),
      oddPath.map(escaped),
      mutated(['1h', '2024-01-01'], ['9']).map(escaped),
      among('%', '%ff', 'a&a=1'),
    ),
  ),
  async ([[method, route], value]) =>
    assertAnswered(
      await api(method, `/v1/${route.replace('$', () => value)}`, { body: method === 'POST' ? 'a' : undefined }),
    ),
);

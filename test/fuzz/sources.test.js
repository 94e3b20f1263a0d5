/** Fuzzes the archive extractors and the git URL parser. No URL is fetched. */
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { detectArchive, unpackArchive } from '../../src/catalog/sources/archive.ts';
import { parseGitUrl } from '../../src/catalog/sources/git-url.ts';
import { pax, tar, zip } from '../catalog/sources-packers.js';
import { folder } from '../support/sandbox.js';
import { among, bytes, corrupted, joined, listOf, oddText, weighted, words } from './generators.js';
import { fuzz, fuzzText, unlessRefused } from './support.js';

const { signal } = new AbortController();
const base = folder();
/** Deeper than any generated name climbs, so that a missing guard can write only inside the test's own folder. */
const DEEP = 'a/b/c/d/e/f/g/h';
const mostly = (usual, rare) => weighted([12, fc.constant(usual)], [1, rare]);
const name = weighted(
  [9, listOf(among('a', 'b', 'c', 'd', 'A', 'é', '.git'), 3, 1).map((steps) => steps.join('/'))],
  [2, joined(['a', 'b', '..', '.', '', '..\\a', 'C:', '\0', 'n'.repeat(300)], 4, '/')],
  [1, fc.constant(join(base, 'absolute'))],
);

async function assertConfined(format, archive) {
  const [file, around] = [join(base, 'archive'), join(base, 'around')];
  rmSync(around, { recursive: true, force: true });
  mkdirSync(join(around, DEEP), { recursive: true });
  writeFileSync(file, archive);
  const unpacked = await unlessRefused(['INVALID_SKILL'], () =>
    unpackArchive(file, { format, stem: 'demo' }, [], join(around, DEEP), signal),
  );
  for (const entry of readdirSync(base, { recursive: true, withFileTypes: true })) {
    const path = relative(base, join(entry.parentPath, entry.name));
    assert.ok(entry.isFile() || entry.isDirectory(), path);
    assert.ok(
      path === 'archive' || path.startsWith(`around/${DEEP}/demo/`) || `around/${DEEP}/demo`.startsWith(path),
      path,
    );
    assert.notEqual(entry.name, '.git');
  }
  return unpacked;
}

const size = mostly(undefined, among(0, 1, 511, 513, 2 ** 31, 2 ** 32 - 1));
const tarEntry = weighted(
  [
    5,
    fc.record({ name, data: bytes(600), type: mostly('0', among(...'1234567LKxgS\0')), link: among('', '..'), size }),
  ],
  [1, name.map((path) => pax('path', path))],
  [1, name.map((data) => ({ name: 'long', type: 'L', data }))],
  [1, fc.tuple(among('size', 'linkpath', 'GNU.sparse.size', '__proto__'), oddText).map((field) => pax(...field))],
);
const tars = listOf(tarEntry, 4, 1).map(tar);
const packed = (format, archives) => fc.tuple(fc.constant(format), fc.oneof(archives, corrupted(archives)));

fuzz(
  'tar archives',
  'one is refused, or gives plain files in its own folder',
  150,
  weighted(
    [3, packed('tar', tars)],
    [
      1,
      packed(
        'tgz',
        tars.map((archive) => gzipSync(archive)),
      ),
    ],
  ),
  (given) => assertConfined(...given),
);

const zipEntry = fc.record({
  ...{ name, data: bytes(60), size, method: mostly(8, among(0, 12)), flags: mostly(0, among(1, 8, 0x800)) },
  ...{ mode: mostly(0, among(0o120777, 0o40755, 0o104755, 0o10644)), offset: mostly(undefined, fc.nat(200)) },
});

fuzz(
  'zip archives',
  'one is refused, or gives plain files in its own folder',
  150,
  packed('zip', listOf(zipEntry, 3, 1).map(zip)),
  (given) => assertConfined(...given),
);

const PASSWORD = 'Pa55word';

fuzzText(
  'git URLs',
  'git gets no option and no other protocol, and the origin says where it goes',
  4000,
  {
    samples: [
      `git+https://me:${PASSWORD}@git.test:8443/a/b.git#v1`,
      'https://github.com/a/b/tree/main/skills/c',
      'ssh://git@git.test:22/a/b',
      'git@git.test:a/b.git#main',
      'file:///a/b',
    ],
    tokens: words('ext:: -oProxyCommand=a @ @[ ] :// .. %2e%2e %0a %40 # .git .zip /tree/ --upload-pack=a'),
  },
  (text) => {
    const remote = unlessRefused(['INVALID_INPUT'], () => parseGitUrl(text));
    if (!remote) return;
    const { url, origin, candidates, secrets } = remote;
    assert.match(url, /^((https?|ssh|git|file):\/\/|(\w[\w.+-]*@)?(\w[\w.-]*|\[[\da-f:]+\]):)/);
    // git treats this syntax as the name of a helper program to run.
    assert.doesNotMatch(url, /^[a-z\d][a-z\d+.-]*::/i);
    assert.doesNotMatch(url, /\p{Cc}/u);
    for (const { ref } of candidates) assert.match(ref, /^[^-+\s][^\n ]*$|^[^ -~]/);
    if (secrets.includes(PASSWORD) && text.split(PASSWORD).length === 2) assert.ok(!origin.includes(PASSWORD));
    // Only a web page URL can name a repository whose name ends like an archive's.
    if (!detectArchive(url)) assert.equal(parseGitUrl(url).origin, origin);
    return true;
  },
);

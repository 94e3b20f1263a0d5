/** Unpacks hostile install archives on the host, and evicts entries from the cache of installed packages. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pack } from 'tar-stream';
import { PackageCache } from '../../src/packages/cache.ts';
import { unpackPackages } from '../../src/packages/unpack.ts';
import { folder } from '../support/sandbox.js';

const MB = 2 ** 20;
const { signal } = new AbortController();
const link = (name, linkname) => [{ name, type: 'symlink', linkname }];

function unpack(entries, parent = folder(), maxBytes = 8 * MB) {
  const tar = pack();
  for (const [header, content = ''] of entries) tar.entry(header, content);
  tar.finalize();
  const root = join(parent, 'packages');
  return unpackPackages(tar, root, maxBytes).then(() => root);
}

test('unpacked packages are readable by any user, and have no special mode or file', async (t) => {
  const umask = process.umask(0o077);
  t.after(() => process.umask(umask));
  const large = Buffer.alloc(2 * MB + 3, 'abc');
  const root = await unpack([
    [{ name: './a/', type: 'directory', mode: 0o2000 }],
    [{ name: './a/tool', mode: 0o6777 }, 'x'],
    [{ name: '/b/c/data', mode: 0o400 }, large],
    [{ name: 'pipe', type: 'fifo' }],
    [{ name: 'device', type: 'character-device' }],
    [{ name: 'hard', type: 'link', linkname: process.execPath }],
  ]);
  const modes = readdirSync(root, { recursive: true }).map((name) => [name, lstatSync(join(root, name)).mode & 0o7777]);
  assert.deepEqual(Object.fromEntries(modes), { a: 0o755, 'a/tool': 0o755, b: 0o755, 'b/c': 0o755, 'b/c/data': 0o644 });
  assert.deepEqual([lstatSync(root).mode & 0o777, readFileSync(join(root, 'b/c/data')).equals(large)], [0o755, true]);
});

test('only links that stay among the packages are unpacked', async () => {
  const root = await unpack([
    link('bin/inside', '../a/tool'),
    link('bin/root', '..'),
    link('bin/absolute', '/etc'),
    link('bin/up', '../../x'),
    link('bin/through', 'root/../x'),
  ]);
  assert.deepEqual(readdirSync(join(root, 'bin')), ['inside', 'root']);
  assert.equal(readlinkSync(join(root, 'bin/inside')), '../a/tool');
});

test('an archive cannot write outside its folder, through a link, or past the size limit', async () => {
  for (const [entries, cause] of [
    [[[{ name: '../escaped' }, 'x']], /outside/],
    [[[{ name: `${'a/'.repeat(100)}b` }]], /100 folders deep/],
    [[link('a', 'b'), [{ name: 'a' }, 'x']], /EEXIST/],
    [[[{ name: 'b/', type: 'directory' }], link('a', 'b'), [{ name: 'a/escaped' }, 'x']], /EEXIST/],
    [[[{ name: 'large' }, Buffer.alloc(MB)]], /more than 1MB/],
    [Array.from({ length: 300 }, (_, index) => [{ name: `empty-${index}` }]), /more than 1MB/],
  ]) {
    const parent = folder();
    await assert.rejects(unpack(entries, parent, MB), cause);
    assert.deepEqual([readdirSync(parent), existsSync(join(parent, 'packages/b/escaped'))], [['packages'], false]);
  }
});

/** Creates entries of 1 MB each, from the least to the most recently used. */
async function fillCache(state, names) {
  const cache = new PackageCache(state);
  for (const [index, name] of names.entries()) {
    const entry = cache.getEntry([name]);
    await entry.create(signal, async () => ({ value: name, bytes: MB }));
    utimesSync(join(entry.dir, 'content/record.json'), index + 10, index + 10);
  }
  return { cache, kept: () => names.filter((name) => cache.getEntry([name]).read()) };
}

test('the least recently used entries are evicted, including the files of release 0.1.0', async () => {
  const state = folder();
  const { cache, kept } = await fillCache(state, ['a', 'b', 'c']);
  const old = join(state, 'dependencies', `${'0'.repeat(64)}.tar`);
  writeFileSync(old, Buffer.alloc(MB));
  utimesSync(old, 1, 1);
  (await cache.getEntry(['a']).hold(signal))[Symbol.dispose]();
  await cache.evict();
  assert.deepEqual([kept(), existsSync(old)], [['a', 'b', 'c'], true]);
  await cache.setLimit(2.5 * MB);
  await new PackageCache(state).evict();
  assert.deepEqual([kept(), existsSync(old)], [['a', 'c'], false]);
});

test('an entry that exceeds the limit by itself evicts no other', async () => {
  const { cache, kept } = await fillCache(folder(), ['a', 'b']);
  await cache.setLimit(3 * MB);
  const large = cache.getEntry(['large']);
  await large.create(signal, async () => ({ value: 'large', bytes: 4 * MB }));
  const held = await large.hold(signal);
  await cache.evict();
  held[Symbol.dispose]();
  await cache.evict();
  assert.deepEqual([kept(), large.read()], [['a', 'b'], undefined]);
});

test('an entry that any process uses is not evicted until that process lets go or dies', async () => {
  const state = folder();
  const { cache, kept } = await fillCache(state, ['here', 'there', 'unused']);
  const code = `import { PackageCache } from ${JSON.stringify(import.meta.resolve('../../src/packages/cache.ts'))};
    globalThis.held = await new PackageCache(process.argv[1]).getEntry(['there']).hold(new AbortController().signal);
    console.log('held');
    process.stdin.resume();`;
  const other = spawn(process.execPath, ['--input-type=module', '-e', code, state]);
  await once(other.stdout, 'data');
  const held = await cache.getEntry(['here']).hold(signal);
  await cache.evict(0);
  const whileHeld = kept();
  held[Symbol.dispose]();
  other.kill('SIGKILL');
  await once(other, 'exit');
  await cache.evict(0);
  assert.deepEqual([whileHeld, readdirSync(join(state, 'dependencies'))], [['here', 'there'], []]);
});

test('concurrent callers share one result, and a failure stores nothing', async () => {
  const state = folder();
  const cache = new PackageCache(state);
  await assert.rejects(
    cache.memoize(['key'], signal, () => Promise.reject(new Error('failed'))),
    /failed/,
  );
  assert.deepEqual(readdirSync(join(state, 'dependencies')), []);
  let runs = 0;
  const results = await Promise.all([1, 2, 3].map(() => cache.memoize(['key'], signal, async () => ++runs)));
  assert.deepEqual(results, [1, 1, 1]);
});

/** Tests unpacking skills from tar and zip archives, including malformed ones. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { TreeWriter } from '../../src/catalog/sources/tree-writer.ts';
import { HARD_LIMITS } from '../../src/hard-limits.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { KB, MB } from '../../src/units.ts';
import { folder, script } from '../support/sandbox.js';
import { pax, tar, tarEntry, zip } from './sources-packers.js';
import { demoParent, digestOf, get, listing, lower, refused, TEMP } from './sources-support.js';

process.umask(0o022);

const asZip = (entries) => script(zip(entries), 'a.zip');
const asTar = (entries) => script(tar(entries), 'a.tar');
const asTgz = (...parts) => script(gzipSync(Buffer.concat(parts)), 'a.tgz');
const FILE = { name: 'a', data: 'some text' };

async function bothRefuse(entries, message) {
  await refused(asZip(entries), message);
  const named = entries.flatMap((entry) => [pax('path', entry.name), entry]);
  await refused(asTar(named), message);
}

test('a tar has the digest of its folder, and is named after its top folder or else the archive', async () => {
  const parent = demoParent();
  const digest = await digestOf(join(parent, 'demo'));
  for (const [name, args, expected] of [
    ['a.tar', '--format=gnu demo', 'demo'],
    ['a.TGZ', '-z --format=pax ./demo', 'demo'],
    ['Flat-1.0.Tar.Gz', '-z -C demo .', 'Flat-1.0'],
    ['...tar', '-b 2048 -C demo .', 'skill'],
  ]) {
    const archive = join(folder(), name);
    execFileSync('tar', ['-cf', archive, ...args.split(' ')], { cwd: parent });
    await using fetched = await get(archive);
    assert.deepEqual(
      [await digestOf(fetched.path), basename(fetched.path), fetched.origin],
      [digest, expected, archive],
    );
  }
});

test('a zip has the digest of its folder, whichever tool created it', async () => {
  const { files, digest } = (await new SkillLoader().load(join(demoParent(), 'demo'))).snapshot;
  const entries = (spell) =>
    [...files].map(([path, { bytes, executable }]) => ({
      name: spell(path),
      data: bytes,
      mode: executable ? 0o100755 : 0,
    }));
  const macFiles = ['__MACOSX/', '__MACOSX/demo/._SKILL.md', '._demo', '.DS_Store'].map((name) => ({ name }));
  for (const [name, packed, expected] of [
    ['mac.zip', [...macFiles, ...entries((path) => `demo/${path}`), { name: 'demo/' }], 'demo'],
    ['windows.ZIP', [{ name: 'demo\\' }, ...entries((path) => `demo/${path}`.replaceAll('/', '\\'))], 'demo'],
    ['flat.skill', entries((path) => `./${path}`).map((entry) => ({ ...entry, method: 0, flags: 0x800 })), 'flat'],
  ]) {
    await using fetched = await get(script(zip(packed), name));
    assert.deepEqual([await digestOf(fetched.path), basename(fetched.path)], [digest, expected]);
  }
  await using old = await get(asZip([{ name: Buffer.from('caf\x82', 'latin1') }]));
  assert.deepEqual(listing(old.path), ['café']);
});

test('an unpacked copy is private, preserves only the executable bit, and has no .git', async () => {
  const entries = [
    { name: 'd/', mode: 0o1000 },
    { name: 'd/run', mode: 0o6777 },
    { name: 'plain', mode: 0o011 },
    { name: 'd/.GIT/config' },
  ];
  for (const archive of [asZip(entries), asTar(entries)]) {
    await using fetched = await get(archive);
    const modes = listing(fetched.path).map((name) => [name, statSync(join(fetched.path, name)).mode & 0o7777]);
    assert.deepEqual(Object.fromEntries(modes), { d: 0o755, 'd/run': 0o755, plain: 0o644 });
    assert.equal(statSync(dirname(fetched.path)).mode & 0o777, 0o700);
  }
});

test("a subfolder can be given with or without the archive's top folder", async () => {
  const archive = asZip([{ name: 'repo-main/skills/a/SKILL.md' }]);
  for (const subfolder of ['skills/a', 'repo-main/skills/a']) {
    await using fetched = await get(archive, { subfolder });
    assert.deepEqual([listing(fetched.path), fetched.origin], [['SKILL.md'], `${archive}/${subfolder}`]);
  }
  await refused(archive, /no folder "b"/, { subfolder: 'b', code: 'NOT_FOUND' });
});

test("an archive is rejected if an entry's path escapes it", async () => {
  for (const name of ['../x', 'a/../../x', '..\\x', '__MACOSX/../x'])
    await bothRefuse([{ name }], /x" .* holds "\.\."/);
  for (const name of [join(folder(), 'x'), '\\x', 'C:\\x', 'c:x']) await bothRefuse([{ name }], /x" .* absolute/);
  await bothRefuse([{ name: 'a\0\x1b[2J' }], /"a\?\?\[2J" .* NUL/);
});

test('an archive is rejected if it contains a link, a device, a pipe or a sparse file', async () => {
  await refused(asTar([{ name: 'l', type: '2', link: 'a' }]), /"l" .* symbolic link/);
  await refused(asZip([{ name: 'l', data: 'a', mode: 0o120777 }]), /"l" .* symbolic link/);
  await refused(asTar([FILE, { name: 'l', type: '1', link: 'a' }]), /"l" .* hard link/);
  for (const type of '346S') await refused(asTar([{ name: 'd', type }]), /"d" .* not a plain file/);
  for (const mode of [0o10644, 0o20644, 0o60644])
    await refused(asZip([{ name: 'd', mode }]), /"d" .* not a plain file/);
  await refused(asTar([pax('GNU.sparse.major', 1), FILE]), /not a plain file/);
});

test('an archive is rejected if two entries have the same path', async () => {
  await bothRefuse([FILE, { name: './a' }], /"\.\/a" .* same path/);
  await bothRefuse([{ name: 'a/b' }, FILE], /"a" .* same path/);
  await bothRefuse([FILE, { name: 'a/b/c' }], /"a" is both a file and a folder/);
  await bothRefuse([FILE, { name: 'a/' }], /"a" is both a file and a folder/);
});

test("nothing is written through an existing symlink with an entry's name", async () => {
  const [root, outside] = [folder(), folder()];
  mkdirSync(join(outside, 'd'));
  for (const name of ['d', 'f']) symlinkSync(join(outside, name), join(root, name));
  const tree = new TreeWriter(root, new AbortController().signal);
  for (const name of ['d/x', 'f'])
    await assert.rejects(
      tree.write(tree.validate({ name, kind: 'file', size: 0, mode: 0 }), Buffer.alloc(0)),
      /exists/,
    );
  assert.deepEqual(listing(outside), ['d']);
});

test('a zip is rejected if an entry is encrypted or has an unknown compression method', async () => {
  await refused(asZip([{ ...FILE, flags: 1 }]), /"a" .* encrypted/);
  await refused(asZip([{ ...FILE, method: 12 }]), /"a" .* not deflate/);
});

test('size and entry limits apply to an archive, and count ignored files and implied folders', async (t) => {
  await bothRefuse([{ name: 'a', size: HARD_LIMITS.skillBytes + 1 }], /"a" .* more than 256MB/);
  await bothRefuse([{ name: `${'a/'.repeat(512)}a` }], /more than 1024 bytes/);
  await bothRefuse([{ name: 'a'.repeat(300) }], /name too long/);
  for (const size of ['-1', 'x']) await refused(asTar([pax('size', size), FILE]), /size is not valid/);
  lower(t, 'skillBytes', MB);
  const half = Buffer.alloc(MB / 2);
  await bothRefuse(
    [
      { name: 'a', data: half },
      { name: '._b', data: half },
      { name: 'c', data: 'x' },
    ],
    /"c" .* more than 1MB/,
  );
  lower(t, 'skillEntries', 3);
  await bothRefuse([{ name: 'a/b/c/d' }], /more than 3 files/);
  await bothRefuse(Array(4).fill({ name: 'a/' }), /more than 3 files/);
  lower(t, 'sourceBytes', 4 * KB);
  const endless = Buffer.concat([gzipSync(tar([FILE])), ...Array(300).fill(gzipSync(''))]);
  await refused(script(endless, 'a.tgz'), /archive has more than 4kB/);
});

test('a zip with a false size or overlapping entries is rejected', async () => {
  await refused(asZip([{ name: 'a', data: Buffer.alloc(8 * MB), size: 10 }]), /"a" .* larger than it says/);
  await refused(asZip([{ ...FILE, size: 99 }]), /"a" .* size that it says/);
  await refused(asZip([{ ...FILE, size: 1, method: 0 }]), /"a" .* size that it says/);
  await refused(asZip([FILE, { ...FILE, name: 'b', offset: 0 }]), /"b" .* overlaps "a"/);
});

test("a tar's extended headers are limited in size, individually and in total", async () => {
  for (const type of 'xgLK') await refused(asTar([{ name: 'h', type, size: 200 * MB }]), /headers are too large/);
  const padded = ['a', 'b', 'c'].flatMap((name) => [pax('comment', 'x'.repeat(400 * KB)), { name }]);
  await refused(asTgz(tar(padded)), /headers are too large/);
  await refused(asTar([...Array(5).fill(pax('comment', 'x')), FILE]), /too many pax/);
  const usual = Array.from({ length: 600 }, (_, at) => [pax('comment', 'x'.repeat(2 * KB)), { name: `f${at}` }]);
  await using fetched = await get(asTgz(tar(usual.flat())));
  assert.equal(listing(fetched.path).length, 600);
});

test('a tar with data after its end marker is rejected', async () => {
  await refused(asTgz(tar([FILE]), Buffer.alloc(8 * MB)), /goes on after its end/);
  await refused(asTgz(tar([FILE]), tar([{ name: 'hidden' }])), /goes on after its end/);
});

test('a truncated, corrupt or empty archive is rejected', async () => {
  const whole = { 'a.zip': zip([FILE]), 'a.tar': tarEntry(FILE), 'a.tgz': gzipSync(tar([FILE])) };
  for (const [name, bytes] of Object.entries(whole)) {
    for (const end of [0, 20, bytes.length >> 1, -4])
      await refused(script(bytes.subarray(0, end), name), /cannot be read/);
    await refused(script('<html>'.repeat(200), name), /cannot be read/);
  }
  await refused(script(tarEntry(FILE), 'a.tar'), /cut short/);
  await refused(script(whole['a.tgz'].fill(0, whole['a.tgz'].length - 8), 'a.tgz'), /cannot be read: incorrect/);
  await refused(asZip([{ ...FILE, crc: 1 }]), /"a" .* checksum/);
  await bothRefuse([], /empty/);
});

test('an archive with any single byte changed is rejected or unpacked, and never crashes the host', async () => {
  for (const [name, bytes] of Object.entries({ 'a.zip': zip([FILE]), 'a.tgz': gzipSync(tar([pax('a', 'b'), FILE])) })) {
    for (let at = 0; at < bytes.length; at++) {
      try {
        await using fetched = await get(script(bytes.with(at, bytes[at] ^ 0xff), name));
        assert.ok(listing(fetched.path).length <= 1);
      } catch (error) {
        if (error.code !== 'INVALID_SKILL') throw error;
      }
    }
  }
});

test('canceling stops the unpacking, and leaves no files behind', async (t) => {
  const entries = Array.from({ length: 50 }, (_, at) => ({ name: `f${at}` }));
  const { write } = TreeWriter.prototype;
  for (const archive of [asZip(entries), asTgz(tar(entries))]) {
    const controller = new AbortController();
    let written = 0;
    t.mock.method(TreeWriter.prototype, 'write', async function (...args) {
      await write.apply(this, args);
      assert.equal(readdirSync(TEMP).length, 1);
      if (++written === 3) controller.abort(new Error('Enough.'));
    });
    await assert.rejects(get(archive, { signal: controller.signal }), /Enough/);
    assert.equal(written, 3);
  }
});

/** Tests how the path or URL of a skill's source is interpreted. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { parseGitUrl } from '../../src/catalog/sources/git-url.ts';
import { folder, script } from '../support/sandbox.js';
import { get, refused } from './sources-support.js';

test('a local folder or script is used in place, under its real path', async () => {
  for (const path of [folder({ 'SKILL.md': '' }), script(''), join(folder({ 'a.zip/SKILL.md': '' }), 'a.zip')]) {
    const link = join(folder(), basename(path));
    symlinkSync(path, link);
    const fetched = await get(link);
    await fetched[Symbol.asyncDispose]();
    assert.deepEqual([fetched.path, fetched.origin, fetched.revision], [path, path, undefined]);
    assert.ok(existsSync(path));
  }
});

test('a subfolder cannot be outside its source, or be reached through a symlink', async () => {
  const path = folder({ 'skills/a/SKILL.md': '' });
  symlinkSync('skills', join(path, 'link'));
  await using fetched = await get(path, { subfolder: './skills//a/' });
  assert.deepEqual([fetched.path, fetched.origin], [join(path, 'skills/a'), join(path, 'skills/a')]);
  for (const subfolder of ['..', 'skills/../..', '/skills', 'a\0', 'a\nb'])
    await refused(path, /not a path inside/, { subfolder, code: 'INVALID_INPUT' });
  for (const subfolder of ['link', 'link/a', 'missing', 'skills/a/SKILL.md'])
    await refused(path, /has no folder/, { subfolder, code: 'NOT_FOUND' });
});

test('a missing path, a pipe, and a ref with no repository are refused', async () => {
  const pipe = join(folder(), 'pipe.tar');
  await refused(pipe, /There is no skill at/, { code: 'NOT_FOUND' });
  execFileSync('mkfifo', [pipe]);
  await refused(pipe, /neither a file nor a folder/, { code: 'NOT_FOUND' });
  await refused(folder(), /Only a git URL/, { ref: 'main', code: 'INVALID_INPUT' });
});

test('equivalent git URLs have the same origin', () => {
  const origins = {
    'https://git.test/O/r': [
      'https://git.test/O/r',
      'git+HTTPS://me:secret@GIT.test:443/O/r.git/#v1',
      'https://git.test//O/x/%2e%2e/r/?tab=readme',
    ],
    'ssh://git.test/a/b': ['git@Git.test:a/b.git', 'git.test:a/b#v1', 'git+ssh://git:secret@GIT.test:22/a/b/'],
    'ssh://[::1]:2222/a': ['ssh://git@[::1]:2222/a'],
    'git://git.test/a': ['git://git.test:9418/a.git'],
    'http://git.test:8080/a.skill': ['http://git.test:8080/a.skill.git'],
    'file:///srv/a': ['file:///srv/a/.git', 'file://localhost/srv/a.git'],
  };
  for (const [origin, urls] of Object.entries(origins))
    for (const url of urls) assert.equal(parseGitUrl(url).origin, origin, url);
  for (const path of ['skill', './a.b:c', '/a/git@host:b', 'a:b', 'git+x', 'a#b.zip', '@scope/a'])
    assert.equal(parseGitUrl(path), undefined, path);
});

test('git receives the validated URL, not the raw input', () => {
  assert.equal(parseGitUrl('https://good.test\\@evil.test/../a?x#v1').url, 'https://good.test/a');
  assert.equal(parseGitUrl('ssh://git:secret@git.test/a').url, 'ssh://git@git.test/a');
  assert.equal(parseGitUrl('git@git.test:a/b.git#v1').url, 'git@git.test:a/b.git');
});

test('a ref comes from the URL fragment, the option, or a GitHub page URL', () => {
  const places = (...args) =>
    parseGitUrl(...args).candidates.map(({ ref, subfolderParts }) => [ref, ...subfolderParts]);
  assert.deepEqual(places('https://git.test/a'), [['HEAD']]);
  assert.deepEqual(places('https://git.test/a#fix%2F1'), [['fix/1']]);
  assert.deepEqual(places('git@git.test:a', 'v1'), [['v1']]);
  const page = 'https://github.com/o/r/tree/pdf@1/my%20skills/a.skill#readme';
  assert.deepEqual(places(page), [['pdf@1', 'my skills', 'a.skill']]);
  assert.deepEqual([parseGitUrl(page).url, parseGitUrl(page).name], ['https://github.com/o/r', 'r']);
  assert.deepEqual(places('https://github.com/o/r/tree/a/b'), [['a', 'b'], ['a/b']]);
  assert.deepEqual(places('https://github.com/o/r/tree/a/b', 'a/b'), [['a/b']]);
  assert.throws(() => places('https://git.test/a#v1', 'v2'), /another ref/);
});

test('a URL or ref that could run a command or disguise its origin is rejected without being echoed', () => {
  const urls = [
    'ext::sh -c secret',
    'fd::7/secret',
    'https::git.test/secret',
    'ftp://me:secret@git.test/a',
    'me:secret@git.test/a',
    'ssh://-oProxyCommand=secret/a',
    'ssh://-osecret@git.test/a',
    'ssh://$(secret)@git.test/a',
    '-osecret@git.test:a',
    'git@-secret:a',
    'git@git.test:-secret',
    'git@git.test:good/../secret',
    'https://git.test/good/..%2Fsecret',
    'ssh://git.test/good%40[secret.test]/a',
    'git://git.test/a%0Asecret',
    'https://me:secret%@git.test/a',
    'https://me:x/secret@git.test/a',
    'https://me:1/secret@git.test/a',
    'https://me:1#secret@git.test/a',
    'file://secret.test/a',
    ...['--upload-pack=secret', '+secret', 'a:secret', 'secret*', '^secret'].map((ref) => `https://git.test/a#${ref}`),
    'https://github.com/o/r/tree/--secret',
  ];
  const isClean = (error) => error.code === 'INVALID_INPUT' && !`${error.message}${error.hint}`.includes('secret');
  for (const url of urls) assert.throws(() => parseGitUrl(url), isClean, url);
  for (const ref of ['--upload-pack=secret', '']) assert.throws(() => parseGitUrl('https://git.test/a', ref), isClean);
});

test("an archive's URL is refused, with a hint to download it", () => {
  for (const url of ['https://git.test/a.ZIP', 'http://git.test/a.tar.gz?signature=1', 'https://git.test/a.skill'])
    assert.throws(() => parseGitUrl(url), { code: 'INVALID_INPUT', hint: /Download it first/ });
});

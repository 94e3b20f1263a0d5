/** Tests fetching skills from git repositories, including crafted ones. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { copyFromGit } from '../../src/catalog/sources/git.ts';
import { parseGitUrl } from '../../src/catalog/sources/git-url.ts';
import { KB, MB } from '../../src/units.ts';
import { isRunning } from '../support/processes.js';
import { folder, script, until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { demoParent, digestOf, get, listing, lower, refused, setEnv } from './sources-support.js';

// Ignore this machine's git settings, which could redirect a request.
for (const name of Object.keys(process.env)) if (/^GIT_|^SSH_ASKPASS/.test(name)) delete process.env[name];
Object.assign(process.env, { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' });
const env = { ...process.env };

const rawGit = (cwd, args, input) =>
  execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@git.test', ...args], {
    cwd,
    env,
    input,
    stdio: 'pipe',
    maxBuffer: 16 * MB,
  });
const git = (cwd, line, input) => rawGit(cwd, line.split(' '), input).toString().trim();
const configure = (t, text) => setEnv(t, { GIT_CONFIG_GLOBAL: script(text, 'config') });

function commit(path) {
  git(path, 'add --all');
  git(path, 'commit --allow-empty -m change');
  return git(path, 'rev-parse HEAD');
}

function repository(path = folder({ 'SKILL.md': '' }), links = {}) {
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(path, name));
  git(path, 'init -b main');
  return { path, url: `file://${path}`, head: commit(path) };
}

/** Creates a repository from the tree that `build` returns, which may be one that git would never commit. */
function crafted(build) {
  const { path, url } = repository();
  const store = (type, bytes) => git(path, `hash-object -w --literally --stdin -t ${type}`, bytes);
  const record = ([mode, name, id]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')];
  const tree = (...entries) => store('tree', Buffer.concat(entries.flatMap(record)));
  const top = build(tree, (text) => store('blob', text));
  git(path, `update-ref HEAD ${git(path, `commit-tree -m crafted ${top}`)}`);
  return url;
}

function program(code, name = 'program') {
  const path = script(`#!/bin/sh\n${code}\n`, name);
  chmodSync(path, 0o755);
  return path;
}

/** Serves git's HTTP protocol. `send` delivers each response to a POST. */
function serveGit(path, { login, send = (response, bytes) => response.end(bytes) } = {}) {
  return serve((request, response, body) => {
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const isGet = request.method === 'GET';
    response.setHeader('content-type', `application/x-git-upload-pack-${isGet ? 'advertisement' : 'result'}`);
    const args = ['upload-pack', '--stateless-rpc', ...(isGet ? ['--advertise-refs'] : []), '.'];
    const options = { cwd: path, input: body, env: { ...env, GIT_PROTOCOL: 'version=2' }, maxBuffer: 16 * MB };
    const bytes = execFileSync('git', args, options);
    return isGet ? response.end(bytes) : send(response, bytes);
  });
}

test("a repository, and git's archives of it, have the digest of the plain folder", async () => {
  const { path, url, head } = repository(join(demoParent(), 'demo'));
  const digest = await digestOf(path);
  await using fetched = await get(`git+${url}/.git`);
  assert.deepEqual([basename(fetched.path), fetched.origin, fetched.revision], ['demo', url, head]);
  assert.equal(await digestOf(fetched.path), digest);
  for (const name of ['a.zip', 'a.tar.gz']) {
    const archive = join(folder(), name);
    rawGit(path, ['archive', '--prefix=demo-main/', '-o', archive, 'HEAD']);
    await using unpacked = await get(archive);
    assert.deepEqual([basename(unpacked.path), await digestOf(unpacked.path)], ['demo-main', digest]);
  }
});

test('a branch, a tag or a full commit picks the revision', async () => {
  const { path, url, head } = repository();
  const tagged = commit(path);
  git(path, 'tag -a v1 -m v1');
  const branched = commit(path);
  git(path, 'branch fix/1');
  commit(path);
  for (const [ref, revision] of Object.entries({ [head]: head, v1: tagged, 'fix/1': branched })) {
    await using byFragment = await get(`${url}#${ref}`);
    await using byOption = await get(url, { ref });
    assert.deepEqual([byFragment.revision, byOption.revision, byFragment.origin], [revision, revision, url]);
  }
});

test("in a web page's URL, the repository's refs determine where the ref ends and the path starts", async () => {
  const { path, url } = repository(folder({ 'skills/a/SKILL.md': '' }));
  git(path, 'branch fix/1');
  const remote = { ...parseGitUrl('https://github.com/o/r/tree/fix/1/skills'), url };
  const copy = await copyFromGit(remote, ['a'], folder(), new AbortController().signal);
  assert.deepEqual([copy.origin, listing(copy.path)], ['https://github.com/o/r/skills/a', ['SKILL.md']]);
});

test('git attributes, filters and hooks neither run nor change any file', async (t) => {
  const files = { 'a.txt': '$Format:%H$ $Id$\n', 'b.txt': 'b\n', '__MACOSX/c': '', 'back\\slash': '' };
  const { path, url } = repository(folder(files));
  writeFileSync(join(path, '.gitattributes'), '* text eol=crlf ident export-subst filter=x\nb.txt export-ignore\n');
  commit(path);
  const ran = join(folder(), 'ran');
  const hook = program(`touch ${ran}; cat`, 'reference-transaction');
  git(path, `config uploadpack.packObjectsHook ${hook}`);
  const refs = `[remote "${url}"]\nurl=${url}\nfetch=+refs/heads/*:refs/copied/*`;
  configure(t, `[core]\nautocrlf=true\nhooksPath=${join(hook, '..')}\n[filter "x"]\nsmudge=${hook}\n${refs}`);
  await using fetched = await get(url, { ref: 'main' });
  assert.equal(await digestOf(fetched.path), await digestOf(folder(files)));
  assert.ok(!existsSync(ran));
});

test('remote helpers never run, even if the git configuration allows and selects one', async (t) => {
  const { url } = repository();
  const ran = join(folder(), 'ran');
  configure(t, `[protocol]\nallow=always\n[url "ext::${program(`touch ${ran}`)}"]\ninsteadOf=${url}`);
  await refused(url, /transport 'ext' not allowed/, { code: 'SKILL_UNAVAILABLE' });
  assert.ok(!existsSync(ran));
});

test("fetching from inside a git hook does not touch the operator's repository", async (t) => {
  const { url } = repository();
  const objects = folder();
  setEnv(t, { GIT_OBJECT_DIRECTORY: objects });
  await using _fetched = await get(url);
  assert.deepEqual(listing(objects), []);
});

test('only the subfolder is copied, and it cannot be reached through a symlink or a submodule', async () => {
  const url = crafted((tree, blob) => {
    const skill = tree([100644, 'SKILL.md', blob('')], [160000, 'module', '1'.repeat(40)]);
    return tree([40000, 'a', skill], [120000, 'link', blob('a')], [120000, 'out', blob('..')]);
  });
  await using fetched = await get(url, { subfolder: 'a/' });
  assert.deepEqual([basename(fetched.path), listing(fetched.path), fetched.origin], ['a', ['SKILL.md'], `${url}/a`]);
  for (const subfolder of ['link', 'a/module', 'a/SKILL.md', 'missing'])
    await refused(url, /has no folder/, { subfolder, code: 'NOT_FOUND' });
});

test('a symlink in a repository is copied only if it points inside it', async () => {
  const withLinks = (links) => repository(folder({ 'SKILL.md': '', 'd/a': 'a' }), links);
  const { path, url } = withLinks({ b: 'd/a', e: 'd', dangling: 'none', '.hidden': folder() });
  await using fetched = await get(url);
  assert.equal(await digestOf(fetched.path), await digestOf(path));
  assert.ok(!existsSync(join(fetched.path, '.hidden')));
  for (const links of [{ out: folder() }, { out: '../none' }, { 'd/up': '..', out: 'd/up/..' }])
    await refused(withLinks(links).url, /"out" .* leads out/);
});

test('a crafted commit writes nothing outside the copy, and no .git inside it', async () => {
  const outside = folder();
  const inFolder = (name, before = () => []) =>
    crafted((tree, blob) => tree(...before(blob), [40000, name, tree([100644, 'x', blob('')])]));
  await refused(inFolder('..'), /holds "\.\."/);
  await refused(inFolder(outside), /absolute/);
  await refused(
    inFolder('a', (blob) => [[120000, 'a', blob(outside)]]),
    /both a link and a folder/,
  );
  assert.deepEqual(listing(outside), []);
  await using fetched = await get(inFolder('.git'));
  assert.deepEqual(listing(fetched.path), []);
});

test('size and entry limits apply to a commit, even if its download is small', async (t) => {
  const bomb = crafted((tree, blob) => {
    const tenfold = (mode, id) => tree(...[...'0123456789'].map((name) => [mode, name, id]));
    return [1, 2, 3, 4].reduce((id) => tenfold(40000, id), tenfold(100644, blob('x')));
  });
  const { url } = repository(folder({ a: Buffer.alloc(4 * MB) }));
  lower(t, 'skillEntries', 100);
  await refused(bomb, /^The source has more than 100 files/);
  lower(t, 'skillBytes', MB);
  await refused(url, /"a" .* more than 1MB/);
  lower(t, 'sourceBytes', 2 * MB);
  await refused(`${(await serveGit(new URL(url).pathname)).url}/a`, /repository has more than 2MB/);
});

test('a download is stopped once it is too large, without waiting for its end', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [at, randomBytes(100 * KB)]));
  const { path } = repository(folder(files));
  const send = (response, bytes) => (bytes.length > MB ? response.write(bytes.subarray(0, -KB)) : response.end(bytes));
  lower(t, 'sourceBytes', MB);
  lower(t, 'sourceMs', 30_000);
  await refused(`${(await serveGit(path, { send })).url}/a`, /repository has more than 1MB/);
});

test('a download that finishes between two size checks is still measured, and excludes history', async (t) => {
  const { path, head } = repository(folder({ a: randomBytes(600 * KB), b: randomBytes(600 * KB) }));
  git(path, 'rm a');
  commit(path);
  const { url } = await serveGit(path);
  lower(t, 'sourceBytes', MB);
  t.mock.timers.enable({ apis: ['setInterval'] });
  await using _latest = await get(`${url}/a`);
  await refused(`${url}/a#${head}`, /repository has more than 1MB/);
});

test('a server that never responds causes a timeout', async (t) => {
  lower(t, 'sourceMs', 200);
  await refused(`${(await serve(() => {})).url}/a`, /took more than 200ms/, { code: 'TIMEOUT' });
});

test("the operator's ssh runs without a terminal, and canceling stops it", async (t) => {
  const { path, head } = repository();
  const report = join(folder(), 'report');
  const waits = `echo $$ $(cut -d' ' -f6 /proc/$$/stat) > ${report}; exec sleep 60`;
  const ssh = program(`case "$*" in *waits*) ${waits};; esac; for last; do :; done; eval "git \${last#git-}"`, 'ssh');
  setEnv(t, { GIT_SSH: ssh });
  await using fetched = await get(`git@127.0.0.1:${path}`);
  assert.deepEqual([fetched.origin, fetched.revision], [`ssh://127.0.0.1${path}`, head]);

  const controller = new AbortController();
  const canceled = assert.rejects(get('git@127.0.0.1:waits', { signal: controller.signal }), /Enough/);
  const [pid, session] = (await until(() => existsSync(report) && readFileSync(report, 'utf8').trim())).split(' ');
  controller.abort(new Error('Enough.'));
  await canceled;
  await until(() => !isRunning(pid));
  assert.notEqual(session, readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ')[3]);
});

test('credentials come from the URL or a credential helper, and appear in no origin or error', async (t) => {
  const { host, url } = await serveGit(repository().path, { login: 'someone:p/secret' });
  await using fetched = await get(`http://someone:p%2Fsecret@${host}/a.git`);
  assert.equal(fetched.origin, `${url}/a`);

  const echo = await serve((_request, response) => {
    const line = 'ERR someone:p/secret is unwelcome';
    response.setHeader('content-type', 'application/x-git-upload-pack-advertisement');
    response.end(`${(line.length + 4).toString(16).padStart(4, '0')}${line}`);
  });
  const errors = [
    await refused(`http://someone:secret@${host}/a`, /that you may read/, { code: 'NOT_FOUND' }),
    await refused(`http://secret@${host}/a`, /that you may read/, { code: 'NOT_FOUND' }),
    await refused(`http://someone:p%2Fsecret@${echo.host}/a`, /unwelcome/, { code: 'SKILL_UNAVAILABLE' }),
  ];
  for (const error of errors) assert.doesNotMatch(`${error.stack}${JSON.stringify(error)}`, /someone|secret/);

  configure(t, `[credential]\nhelper=${program('echo username=someone; echo password=p/secret')}`);
  await using _helped = await get(`${url}/a`);
});

test('a missing ref, a missing repository and a missing git have different errors', async (t) => {
  const { url, head } = repository();
  for (const ref of ['none', head.slice(0, 8), '1'.repeat(40)])
    await refused(url, new RegExp(`no branch, tag or commit "${ref}"`), { ref, code: 'NOT_FOUND' });
  const gone = await serve((_request, response) => response.writeHead(404).end());
  for (const none of [`file://${folder()}`, `${gone.url}/a`])
    await refused(none, /no repository at/, { code: 'NOT_FOUND' });
  setEnv(t, { PATH: folder() });
  assert.match(
    (await refused(url, /git program cannot be started/, { code: 'MISSING_DEPENDENCY' })).hint,
    /Install git/,
  );
});

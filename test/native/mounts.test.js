/** Which of the host's programs and folders a native sandbox gets, and when the backend is chosen. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { CallFiles } from '../../src/backends/process/drivers/bubblewrap/call-files.ts';
import { serveRegistry } from '../process/registry.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, openSandbox, script } from '../support/sandbox.js';
import { linesOf } from './support.js';

/** A folder that the sandbox's user can read even if the tests run as root, with executable files. */
function publicFolder(files) {
  const dir = folder(files);
  execFileSync('chmod', ['-R', 'a+rx', dir]);
  return dir;
}

async function listen(t, path) {
  const server = createServer().listen(path);
  t.after(() => server.close());
  await once(server, 'listening');
  chmodSync(path, 0o777);
}

const connect = (path) =>
  `python3 -c 'import socket, sys; print("refused" if socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]) else "connected")' ${path}`;
const execWithPath = async (code, dirs, env) =>
  (
    await cli(['exec', script(code, 'a.sh'), '--backend', 'native'], {
      env: { PATH: [...dirs, process.env.PATH].join(':'), ...env },
    })
  ).json;
const execWithMounts = async (code, mounts, options) =>
  (await openSandbox({ policy: { backend: 'native', native: { mounts } }, ...options })).exec(script(code, 'a.sh'));

test("a tool outside the system's folders is mounted by its prefix, without the prefix's settings or sockets", async (t) => {
  const prefix = publicFolder({
    'bin/pandoc': '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../share/greeting"',
    'share/greeting': 'hello\n',
    'etc/token': '',
    '.condarc': '',
  });
  await listen(t, join(prefix, 'share/s'));
  const links = folder();
  symlinkSync(join(prefix, 'bin/pandoc'), join(links, 'pandoc'));
  const lines = linesOf(await execWithPath(`pandoc; ls -A ${prefix}; ${connect(`${prefix}/share/s`)}`, [links]));
  assert.deepEqual(lines, ['hello', 'bin', 'share', 'refused']);
});

test("from the user's home or project, a native sandbox gets only a known tool's binary", async () => {
  const files = { 'bin/gh': '#!/bin/sh\nTOKEN=secret', 'bin/deploy': '', 'lib/a': '', 'share/a': '' };
  const home = publicFolder({ ...files, '.local/bin/deploy': '', '.local/share/a': '' });
  const project = publicFolder({ ...files, '.git/HEAD': '' });
  const dirs = [join(home, 'bin'), join(home, '.local/bin'), join(project, 'bin')];
  const names = ['jq', 'rg', 'pandoc'];
  for (const [index, dir] of dirs.entries()) copyFileSync('/bin/echo', join(dir, names[index]));
  const lines = linesOf(await execWithPath(`find ${home} ${project} -type f | sort`, dirs, { HOME: home }));
  assert.deepEqual(lines, dirs.map((dir, index) => join(dir, names[index])).sort());
});

test("a python3 that the working directory supplies through npx's PATH is not run on the host", async () => {
  const project = publicFolder({ 'node_modules/.bin/python3': '#!/bin/sh\n: > "$0.ran"' });
  const bin = join(project, 'node_modules/.bin');
  assert.deepEqual(linesOf(await execWithPath('python -c "print(1 + 2)"', [bin])), ['3']);
  assert.equal(execFileSync('ls', [bin], { encoding: 'utf8' }), 'python3\n');
});

test('native.mounts adds a folder read-only, with its programs, but not its sockets, its pipes or the state', async (t) => {
  const dir = publicFolder({ 'bin/greet': '#!/bin/sh\necho hello', 'deep/keep': '' });
  // A socket that was renamed is not in the kernel's list under its new name.
  await listen(t, join(dir, 'first'));
  execFileSync('mv', [join(dir, 'first'), join(dir, 'deep/s')]);
  execFileSync('mkfifo', ['-m', '777', join(dir, 'pipe')]);
  execFileSync('chmod', ['777', dir]);
  const state = join(dir, 'state');
  mkdirSync(state);
  const code = `greet; touch ${dir}/a 2>&1 | grep -o Read-only; ${connect(`${dir}/deep/s`)}
    [ -p ${dir}/pipe ] || echo no pipe; stat -f -c %T ${state}; ls -A ${state} | wc -l`;
  const lines = linesOf(await execWithMounts(code, [dir], { state }));
  assert.deepEqual(lines, ['hello', 'Read-only', 'refused', 'no pipe', 'tmpfs', '0']);
});

test("native.mounts refuses a path that is missing, or that holds the host's home, services or state", async () => {
  const link = join(folder(), 'link');
  symlinkSync(homedir(), link);
  for (const path of [
    '/',
    '~',
    link,
    tmpdir(),
    '/etc',
    '/run',
    '/proc/self',
    '/dev/null',
    process.env.SANDBOX_STATE,
    '/no/such',
  ]) {
    const { error, meta } = await execWithMounts('echo', [path]);
    assert.deepEqual([error?.code, meta.attempts], ['INVALID_POLICY', 0], path);
  }
});

test('native.mounts needs an absolute path, and a rule that selects by name alone cannot add one', async () => {
  await assert.rejects(openSandbox({ policy: { native: { mounts: ['tools'] } } }), /absolute path/);
  await assert.rejects(
    openSandbox({ policy: { skills: [{ match: 'a', native: { mounts: ['/opt/a'] } }] } }),
    /widens access/,
  );
});

test('with no engine, auto runs Python natively, unless the policy names an image or a runtime', async () => {
  const skill = script('print(1)', 'a.py');
  const explained = (await cli(['policy', 'explain', skill, '--json'])).json;
  assert.deepEqual(
    [explained.backend.backend, explained.backend.reason],
    ['native', 'a.py is Python, and no Docker engine answers'],
  );
  for (const container of ['{runtime: runsc}', '{image: "skill-sandbox:1"}']) {
    const exec = async (...flags) =>
      (await cli(['exec', skill, '--policy', policyFile(`container: ${container}`), ...flags])).json;
    assert.match((await exec()).error.message, /needs a container/);
    assert.match((await exec('--backend', 'native')).error.message, /names an image or a runtime/);
  }
  const policy = { container: { runtime: 'runsc' }, skills: [{ match: 'a', backend: 'native' }] };
  await assert.rejects(openSandbox({ policy }), /widens access/);
});

test("a package's install script does not see what is mounted for the skill", async () => {
  const dir = publicFolder({ notes: 'private' });
  const { env } = await serveRegistry({ postinstall: `cat ${dir}/notes > seen; true` });
  const skill = folder({
    'package.json': '{"dependencies": {"greet": "1"}}',
    'main.sh': `echo "call: $(cat ${dir}/notes)"; echo "install: $(cat /node_modules/greet/seen)."`,
  });
  const policy = policyFile(JSON.stringify({ backend: 'native', install: 'allow', native: { mounts: [dir] } }));
  const { json } = await cli(['exec', skill, '--policy', policy], { env });
  assert.deepEqual(linesOf(json), ['call: private', 'install: .']);
});

test("no path or link of a call's files leads the host to write outside their folder", async () => {
  const file = { bytes: Buffer.from('x'), mode: 0o644 };
  for (const files of [
    [{ path: '/skill/../../escaped', ...file }],
    [{ path: '/skill/../../escaped', target: 'x' }],
    [
      { path: '/link', target: '..' },
      { path: '/link/escaped', ...file },
    ],
  ]) {
    const parent = folder({ 'root/a': '' });
    await assert.rejects(new CallFiles(join(parent, 'root')).writeAll(files, new AbortController().signal));
    assert.deepEqual(readdirSync(parent), ['root']);
  }
});

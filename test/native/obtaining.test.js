/** How the native backend gets bubblewrap and strace, and what it says on a machine that stops bubblewrap. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { syscallNumber } from '../../src/backends/seccomp.ts';
import { ECHO } from '../support/catalog.js';
import { NO_ENGINE } from '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, openSandbox, ROOT, script, until } from '../support/sandbox.js';
import { ALLOW, underFilter } from '../support/seccomp.js';
import { serving } from '../support/serving.js';

const HELLO = script('echo hi', 'a.sh');
/** Stands in for conda-forge, with the machine's own programs. test/install uses the real download. */
const INSTALLER = `[ "$1" = --version ] && exit
  echo "$9" >> "\${0%/*}/asked"
  while [ -e "\${0%/*}/hold" ]; do /bin/sleep 0.05; done
  /bin/mkdir -p "$5/bin" && /bin/cp /usr/bin/bwrap /usr/bin/strace "$5/bin"`;

/** Returns the variables of a machine whose PATH has only `programs`, and what its installer was asked for. */
function machine(programs, more) {
  const PATH = folder();
  for (const [name, body] of Object.entries(programs))
    writeFileSync(join(PATH, name), `#!/bin/sh\n${body}`, { mode: 0o755 });
  const asked = () => (existsSync(join(PATH, 'asked')) ? readFileSync(join(PATH, 'asked'), 'utf8') : '');
  return { env: { PATH, XDG_CACHE_HOME: folder(), ...NO_ENGINE, ...more }, asked };
}

test('a missing bubblewrap is downloaded once, and then jails the isolate too', async () => {
  const { env, asked } = machine({ micromamba: INSTALLER });
  const [first, second] = [await cli(['exec', HELLO], { env }), await cli(['doctor', '--json'], { env })];
  assert.deepEqual([first.json.data, first.json.meta.backend, asked()], ['hi\n', 'native', 'bubblewrap>=0.8\n']);
  assert.match(first.stderr, /bubblewrap is not installed\. Fetching it from conda-forge/);
  const stateOf = (wanted) => second.json.findings.find(({ name }) => name === wanted).state;
  assert.deepEqual([stateOf('bubblewrap'), stateOf('native'), second.stderr], ['ok', 'ok', '']);
});

test("no program in a project's node_modules runs on the host, although npx puts that on PATH", async () => {
  const project = folder({
    'package.json': '{"dependencies": {"a": "1"}}',
    'requirements.txt': 'a',
    'main.sh': 'echo hi',
  });
  const bin = join(project, 'node_modules/.bin');
  mkdirSync(bin, { recursive: true });
  for (const name of ['bwrap', 'python3', 'npm'])
    writeFileSync(join(bin, name), `#!/bin/sh\necho ${name} >> ${project}/ran`, { mode: 0o755 });
  const { json } = await cli(['exec', project, '--backend', 'native'], { env: { PATH: `${bin}:${process.env.PATH}` } });
  assert.deepEqual([json.data, existsSync(join(project, 'ran'))], ['hi\n', false]);
});

test('a bubblewrap that is too old, or setuid, is passed over for a download', async () => {
  for (const [version, mode, reason] of [
    ['0.6.1', 0o755, /0\.8 or later is needed, and \S+ is 0\.6\.1\. Fetching/],
    ['0.11.0', 0o4755, /must not be setuid/],
  ]) {
    const { env } = machine({ conda: INSTALLER, bwrap: `echo bubblewrap ${version}` });
    chmodSync(join(env.PATH, 'bwrap'), mode);
    const { json, stderr } = await cli(['exec', HELLO], { env });
    assert.equal(json.data, 'hi\n');
    assert.match(stderr, reason);
  }
});

test('where bubblewrap cannot be downloaded, the error has the command that installs it', async () => {
  for (const [{ env, asked }, cause] of [
    [machine({}), /if micromamba, mamba or conda were installed/],
    [machine({ conda: INSTALLER }, { SANDBOX_NO_DOWNLOAD: '1' }), /SANDBOX_NO_DOWNLOAD forbids/],
    [machine({ conda: '[ "$1" = --version ]' }), /conda could not fetch it/],
  ]) {
    const { error } = (await cli(['exec', HELLO], { env })).json;
    assert.deepEqual([error.code, asked()], ['BACKEND_UNAVAILABLE', '']);
    assert.match(error.message, cause);
    assert.match(error.hint, /^Run `(sudo )?\w+ \S+ bubblewrap`/);
  }
});

test('a server answers other calls during the download, and those that need it share it', async () => {
  const { env, asked } = machine({ conda: INSTALLER, hold: '' });
  const hello = { entry: 'a.sh', files: { 'a.sh': 'echo hi' } };
  const { call } = await serving({ echo: ECHO, hello }, { env });
  const waiting = [call('hello'), call('hello')];
  await until(asked);
  assert.equal((await call('echo')).json.status, 'success');
  rmSync(join(env.PATH, 'hold'));
  const answers = await Promise.all(waiting);
  assert.deepEqual([answers.map(({ json }) => json.data), asked()], [['hi\n', 'hi\n'], 'bubblewrap>=0.8\n']);
});

test('a review downloads strace where it is too old, and an ordinary call does not', async () => {
  const programs = { conda: INSTALLER, strace: 'echo strace -- version 5.5' };
  const { env, asked } = machine(programs);
  symlinkSync('/usr/bin/bwrap', join(env.PATH, 'bwrap'));
  const skill = script('[[ $(readlink -f $(command -v strace)) != */strace-* ]] || echo >> ~/.zshrc', 'a.sh');
  assert.deepEqual([(await cli(['exec', skill], { env })).code, asked()], [0, '']);
  const { findings, coverage } = (await cli(['review', skill, '--json'], { env })).json;
  assert.deepEqual([asked(), coverage.gaps], ['strace>=5.15\n', []]);
  assert.ok(findings.some(({ rule, source }) => rule === 'writes-start-up-file' && source === 'observed'));
});

test('doctor runs a Python skill, and so finds an interpreter that works only outside a sandbox', async () => {
  const prefix = folder({ 'bin/python3': '' });
  const python = join(prefix, 'bin/python3');
  const description = JSON.stringify({ executable: python, prefix, version: '3.12', packageDirs: [] });
  const needed = join(folder({ 'libpython.so': '' }), 'libpython.so');
  writeFileSync(python, `#!/bin/sh\ncat ${needed} && echo '${description}'`);
  chmodSync(python, 0o755);
  const env = { PATH: `${prefix}/bin:${process.env.PATH}`, ...NO_ENGINE };
  const { findings } = (await cli(['doctor', '--json'], { env })).json;
  const [native, found] = ['native', 'python'].map((wanted) => findings.find(({ name }) => name === wanted));
  assert.deepEqual([native.state, found.state], ['ok', 'missing']);
  assert.match(`${found.detail} ${found.fix}`, /libpython\.so.*native\.mounts/);
});

test("doctor --policy runs its test skills with that policy's jail and mounts", async () => {
  const policy = policyFile(`{isolate: {jail: "off"}, native: {mounts: [${folder()}/gone]}}`);
  const { findings } = (await cli(['doctor', '--json', '--policy', policy], { env: NO_ENGINE })).json;
  const detailOf = (wanted) => findings.find(({ name }) => name === wanted).detail;
  assert.match(detailOf('jail'), /turns the jail off/);
  assert.match(detailOf('native'), /gone.*cannot be opened/);
});

/** Each prefix changes only namespaces of its own. */
const BLOCKED = {
  'user namespaces are limited to none': [
    ['bwrap', '--unshare-user', '--cap-add', 'ALL', '--dev-bind', '/', '/', '--uid', '1000', '--', 'sh', '-c'].concat([
      'echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --inh-caps -all --ambient-caps -all "$@"',
      'sh',
    ]),
    /user\.max_user_namespaces=15000/,
  ],
  'a part of /proc is masked': [
    ['bwrap', '--unshare-user', '--dev-bind', '/', '/', '--uid', '1000', '--ro-bind', '/dev/null', '/proc/version'],
    /systempaths=unconfined/,
  ],
  'a seccomp filter refuses CLONE_NEWUSER': [
    ['bwrap', '--unshare-user', '--dev-bind', '/', '/', '--uid', '1000'].concat(
      underFilter([
        [0x20, 0, 0, 0],
        [0x15, 0, 3, syscallNumber('clone', process.arch)],
        [0x20, 0, 0, 16],
        [0x45, 0, 1, 0x10000000],
        [0x06, 0, 0, 0x50000 | 1],
        ALLOW,
      ]),
    ),
    /seccomp=unconfined.*RestrictNamespaces/,
  ],
};

for (const [situation, [[program, ...prefix], fix]] of Object.entries(BLOCKED))
  test(`where ${situation}, doctor and a call give the fix, and nothing runs`, async () => {
    const run = (...args) =>
      new Promise((resolve) => {
        const options = { cwd: folder(), env: { ...process.env, ...NO_ENGINE } };
        const command = [...prefix, process.execPath, join(ROOT, 'bin/sandbox.js'), ...args];
        execFile(program, command, options, (_, stdout, stderr) => resolve(stdout ? JSON.parse(stdout) : stderr));
      });
    const [{ ok, findings }, { error, meta }] = await Promise.all([run('doctor', '--json'), run('exec', HELLO)]);
    const native = findings.find(({ name }) => name === 'native');
    assert.deepEqual([ok, native.state, error.code, meta.attempts], [true, 'missing', 'BACKEND_UNAVAILABLE', 0]);
    assert.match(native.fix, fix);
    assert.match(error.hint, fix);
  });

test('a bubblewrap that exits at once fails its calls with its own message, and the host goes on', async (t) => {
  const { env } = machine({ bwrap: 'echo "bwrap: not today" >&2; exit 1' });
  t.mock.property(process, 'env', { ...process.env, ...env });
  const sandbox = await openSandbox();
  const envelopes = await Promise.all(Array.from({ length: 20 }, () => sandbox.exec(HELLO, { backend: 'native' })));
  for (const { error } of envelopes) assert.match(`${error.code} ${error.message}`, /^BACKEND_UNAVAILABLE .*not today/);
});

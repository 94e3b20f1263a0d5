/** A workspace in a process sandbox that gets a copy of it. */
import assert from 'node:assert/strict';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ENGINE, PROCESS_BACKEND, processTest } from '../support/engine.js';
import { cli, folder, openSandbox, script } from '../support/sandbox.js';

const policy = script('{version: 1, native: {overlay: false}}', 'policy.yaml');
const sandbox = await openSandbox({ policy });
const python = (code, options) => sandbox.exec(script(code, 'skill.py'), options);
const shell = (code, options) => sandbox.exec(script(code, 'skill.sh'), options);
const listChanges = ({ meta }) => meta.files.map(({ change, path }) => `${change} ${path}`).sort();
const manyFiles = (dir, count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`${dir}/${n}`, 'x']));

processTest('a project appears at its own path with its modes and times, and its edits come back', async (backend) => {
  const name = 'a b,size=1:ro';
  const files = { 'edit.txt': 'old', 'gone/a': '', 'moved/b': 'b', 'run.sh': '', '.env': 'KEY=1', becomes: 'file' };
  const big = Buffer.from(Array.from({ length: 600_000 }, (_, n) => n % 251));
  const entries = Object.entries({ ...files, big }).map(([path, content]) => [`${name}/${path}`, content]);
  const workspace = join(folder(Object.fromEntries(entries)), name);
  chmodSync(join(workspace, 'run.sh'), 0o750);
  symlinkSync('edit.txt', join(workspace, 'link'));
  for (const path of ['run.sh', 'moved']) utimesSync(join(workspace, path), 1e9, 1e9 + 0.25);
  const code = `pwd; ls -A | xargs; stat -c '%a %.2Y' run.sh; stat -c %Y moved; cat link
echo new > "${workspace}/edit.txt"; rm -r gone becomes; mkdir becomes; mv moved there; cp big copy; echo x > /scratch/temp`;
  const result = await shell(code, { workspace, backend });
  assert.equal(result.error, null);
  const listing = 'becomes big edit.txt gone link moved run.sh';
  assert.equal(result.data, `${workspace}\n${listing}\n750 1000000000.25\n1000000000\nold`);
  assert.equal(readdirSync(workspace).sort().join(' '), '.env becomes big copy edit.txt link run.sh there');
  assert.equal(readFileSync(join(workspace, 'edit.txt'), 'utf8'), 'new\n');
  assert.equal(readFileSync(join(workspace, 'there/b'), 'utf8'), 'b');
  assert.ok(readFileSync(join(workspace, 'copy')).equals(big));
  assert.ok(statSync(join(workspace, 'becomes')).isDirectory());
});

processTest('a function starts in the current subfolder, and importing a module changes nothing', async (backend) => {
  const workspace = folder({ 'sub/helper.py': 'VALUE = 1' });
  const cwd = join(workspace, 'sub');
  const skills = {
    'a.py': `import os, sys
sys.path.append("."); import helper; os.chdir("/")
def run(input, ctx): return [ctx.workdir, os.environ["PWD"]]`,
    'a.js': 'process.chdir("/"); export default (input, ctx) => [ctx.workdir, process.env.PWD]',
  };
  for (const [name, code] of Object.entries(skills)) {
    const skill = folder({ [name]: code, 'skill.yaml': `{entry: ${name}, form: function}` });
    const { json } = await cli(['exec', skill, '--workspace', '..', '--policy', policy, '--backend', backend], { cwd });
    assert.deepEqual([json.error, json.data, json.meta.files], [null, [cwd, cwd], []]);
  }
});

processTest('the limits count what a call writes, and not the project', async (backend) => {
  const workspace = folder({ ...manyFiles('src', 100), large: Buffer.alloc(3e6) });
  const options = { workspace, backend, limits: { disk: '1MB', files: 5, timeout: '60s' } };
  const within = await shell('head -c 900000 large > a; touch b /tmp/c /tmp/d; sleep 0.3', options);
  assert.deepEqual([within.error, listChanges(within)], [null, ['created a', 'created b']]);
  const beyond = {
    disk: ['cp large c', 'head -c 600000 large | tee c > /tmp/c', 'mv large c'],
    files: ['touch c{1..6}', 'touch c{1..3} /tmp/c{1..3}'],
  };
  for (const [limit, commands] of Object.entries(beyond))
    for (const code of commands) assert.equal((await shell(code, options)).error?.details.limit, limit, code);
  // With the agent stopped, only the kernel and the host are left to enforce them.
  const unmetered = (code) => shell(`kill -STOP $PPID; ${code}`, options);
  const full = await unmetered('cp large c; stat -c %s c; rm c; kill -CONT $PPID');
  assert.ok(full.data <= 2 ** 20, JSON.stringify(full));
  // Podman and gVisor have no quota on inodes, so there the files are counted once the agent goes on.
  const wait = ['podman', 'gvisor'].includes(ENGINE) ? 'true' : 'sleep 60';
  const flood = await unmetered(`touch c{1..20} && ${wait}; kill -CONT $PPID; exit 1`);
  assert.equal(flood.error.details.limit, 'files');
  assert.ok(!existsSync(join(workspace, 'c1')));
});

processTest(
  'a write through mmap comes back, and a file from outside is not saved unless it changes',
  async (backend) => {
    const workspace = folder({ mapped: 'aaaa', read: 'aaaa' });
    const code = `import mmap, os
mapped = mmap.mmap(os.open("mapped", os.O_RDWR), 0)
mapped[:] = mapped[:].upper()
print(open("read").read() + open("given.txt").read())`;
    const result = await python(code, { workspace, backend, files: [script('!', 'given.txt')] });
    assert.deepEqual([result.error, result.data, listChanges(result)], [null, 'aaaa!\n', ['modified mapped']]);
  },
);

processTest('with a workspace, auto prefers native, unless the policy asks for what only a container has', async () => {
  const [skill, workspace] = [script('', 'a.sh'), folder()];
  const explain = async (settings) => {
    const file = script(JSON.stringify({ version: 1, ...settings }), 'policy.yaml');
    const { json } = await cli(['policy', 'explain', skill, '--workspace', workspace, '--policy', file, '--json']);
    return json.backend;
  };
  assert.equal((await explain({})).backend, 'native');
  assert.equal((await explain({ container: { image: 'mine' } })).backend, 'container');
  assert.equal((await explain({ dependencies: { apt: ['jq'] } })).backend, PROCESS_BACKEND);

  const broken = script('#!/bin/sh\nexit 1', 'bwrap');
  chmodSync(broken, 0o755);
  const env = { PATH: `${dirname(broken)}:${process.env.PATH}` };
  const { json } = await cli(['exec', skill, '--workspace', workspace], { env });
  assert.equal(json.meta.backend, PROCESS_BACKEND);
  if (PROCESS_BACKEND === 'native') assert.match(json.error.message, /bubblewrap could not start/);
  else assert.equal(json.error, null);
});

processTest(
  'a folder that the copy skipped is named, and survives whatever the skill does in its place',
  async (backend) => {
    const workspace = folder({ '.gitignore': 'deps', 'app/deps/large': Buffer.alloc(11e6), 'app/a': '' });
    const large = join(workspace, 'app/deps/large');
    const named = await shell('ls app/deps', { workspace, backend, files: [large] });
    assert.deepEqual([named.data, named.meta.warnings], ['large\n', []]);
    const overwritten = await shell('mkdir app/deps && echo x > app/deps/large', { workspace, backend });
    assert.equal(overwritten.error.code, 'CHANGES_HELD');
    const removed = await shell('ls app; rm -r app', { workspace, backend });
    assert.deepEqual([removed.error, removed.data], [null, 'a\n']);
    assert.match(removed.meta.warnings.join(), /ignored by git: "app\/deps"/);
    assert.equal(statSync(large).size, 11e6);
  },
);

processTest('a file passed with --file keeps its modification time', async (backend) => {
  const file = script('a', 'a');
  utimesSync(file, 1e9, 1e9);
  assert.equal((await shell('stat -c %Y a', { backend, files: [file] })).data, 1e9);
});

processTest(
  'npx of a program in a skipped node_modules points there, before any package of that name',
  async (backend) => {
    const workspace = folder({ '.gitignore': 'node_modules', 'node_modules/.bin/lint': Buffer.alloc(11e6) });
    const { error } = await shell('', { workspace, backend, command: 'npx lint' });
    assert.match(error.hint, /^If it is in the project's node_modules: the sandbox's copy left that out/);
  },
);

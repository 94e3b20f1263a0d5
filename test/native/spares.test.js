/** Native sandboxes that are started before their call, and what the host keeps between calls to start them sooner. */
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { DEFAULT_SETTINGS } from '../../src/backends/process/driver.ts';
import { describeProgram } from '../../src/backends/program-cache.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { descendants, isRunning, procFile } from '../support/processes.js';
import { cli, folder, openSandbox, ROOT, script, until } from '../support/sandbox.js';
import { linesOf } from './support.js';

const isAgent = (pid) => procFile(pid, 'cmdline').endsWith('/agent.js\0');
const agentsOf = (host) => descendants(host).filter(isAgent);
/** An agent's namespace and start time, which are the same when seen from the host and from the sandbox. */
const identify = (pid) => `${fs.readlinkSync(`/proc/${pid}/ns/pid`)} ${procFile(pid, 'stat').split(' ')[21]}`;
const IDENTIFY = `echo "$(readlink /proc/self/ns/pid) $(cut -d' ' -f22 /proc/$PPID/stat)"`;

async function openWithSpares(t, policy = {}) {
  const sandbox = await openSandbox({ policy: { backend: 'native', ...policy } });
  t.after(() => sandbox.close());
  const spares = await until(() => agentsOf().length === 3 && agentsOf().map(identify));
  return { spares, sandbox, run: async (code, options) => linesOf(await sandbox.exec(script(code, 'a.sh'), options)) };
}

test('a spare serves one call, has nothing of an earlier one, and is gone after close', async (t) => {
  const { spares, sandbox, run } = await openWithSpares(t);
  const code = `${IDENTIFY}; ls -A /tmp /scratch ~ /dev/shm | grep -c mark; touch {/tmp,/scratch,~,/dev/shm}/mark`;
  const [first, second] = [await run(code, { caller: 'a' }), await run(code, { caller: 'b' })];
  assert.ok(spares.includes(first[0]) && spares.includes(second[0]) && first[0] !== second[0]);
  assert.deepEqual([first[1], second[1]], ['0', '0']);
  await sandbox.close();
  assert.deepEqual(agentsOf(), []);
});

test('a call with other limits does not get a spare', async (t) => {
  const { run } = await openWithSpares(t);
  assert.deepEqual(await run('ulimit -u', { limits: { processes: 10 } }), ['34']);
  assert.deepEqual(await run('df -B1 --output=size /tmp | tail -1', { limits: { disk: '1MB' } }), ['1048576']);
});

test('a spare is not used once a mounted folder has a new socket, or has been replaced', async (t) => {
  const dir = folder({ a: 'old' });
  execFileSync('chmod', ['-R', 'a+rx', dir]);
  const { run } = await openWithSpares(t, { native: { mounts: [dir] } });
  const server = createServer().listen(join(dir, 'socket'));
  await once(server, 'listening');
  const kind = await run(`stat -c %F ${dir}/socket`).finally(() => server.close());
  assert.deepEqual(kind, ['character special file']);

  fs.renameSync(dir, `${dir}.old`);
  fs.renameSync(folder({ a: 'new' }), dir);
  execFileSync('chmod', ['-R', 'a+rx', dir]);
  assert.deepEqual(await run(`cat ${dir}/a`), ['new']);
});

test('a file system that is mounted inside a mounted folder after the spares have started is read-only', (t) => {
  if (spawnSync('unshare', ['--mount', 'true']).status !== 0) return t.skip('only root can mount');
  const dir = folder({ 'a disk/a': 'covered' });
  execFileSync('chmod', ['-R', 'a+rx', dir]);
  const program = `const { createSandbox } = await import(${JSON.stringify(join(ROOT, 'dist/index.js'))});
    const { execFileSync } = await import('node:child_process');
    const [dir, skill] = process.argv.slice(1);
    execFileSync('mount', ['--make-rshared', '/']);
    const sandbox = await createSandbox({ policy: { backend: 'native', native: { mounts: [dir] } } });
    await sandbox.exec(skill);
    execFileSync('mount', ['-t', 'tmpfs', 'none', dir + '/a disk']);
    console.log(JSON.stringify((await sandbox.exec(skill)).data));
    await sandbox.close();`;
  const skill = script(`cd '${dir}/a disk' && ! touch b 2>&-; ls | wc -l`, 'a.sh');
  const command = ['--mount', process.execPath, '--input-type=module', '-e', program, dir, skill];
  assert.equal(execFileSync('unshare', command, { encoding: 'utf8' }), '0\n');
});

test('spares do not keep a host alive, and do not outlive one that exits or is killed', async () => {
  const program = `const { createSandbox } = await import(${JSON.stringify(join(ROOT, 'dist/index.js'))});
    await createSandbox({ policy: { backend: 'native' } });
    process.stdin.resume();`;
  for (const end of ['exit', 'kill']) {
    const temp = folder();
    const host = spawn(process.execPath, ['--input-type=module', '-e', program], {
      env: { ...process.env, TMPDIR: temp },
    });
    const agents = await until(() => agentsOf(host.pid).length === 3 && agentsOf(host.pid));
    if (end === 'exit') host.stdin.end();
    else host.kill('SIGKILL');
    await once(host, 'exit');
    await until(() => !agents.some(isRunning));
    if (end === 'exit') assert.deepEqual(fs.readdirSync(temp), []);
  }
});

test('the agent starts from a snapshot once there is one, unless another user can have written it', async (t) => {
  if (process.config.variables.node_use_node_snapshot) return t.skip('this Node has a snapshot of its own');
  const env = { NODE_COMPILE_CACHE: folder() };
  const code = `grep -c agent.snapshot /proc/$PPID/cmdline; true`;
  const run = async () => (await cli(['exec', script(code, 'a.sh'), '--backend=native'], { env })).json.data;
  assert.deepEqual([await run(), await run()], [0, 1]);
  fs.chmodSync(fs.globSync(`${env.NODE_COMPILE_CACHE}/code/${process.execPath}/*.snapshot`)[0], 0o666);
  assert.equal(await run(), 0);
});

test('a command starts its sandbox early with the settings of the default policy', () => {
  const { limits, container, dependencies, native } = loadPolicy('strict').settings;
  const { memory, disk, files, processes } = limits;
  assert.deepEqual(
    { limits: { memory, disk, files, processes }, container, dependencies, native },
    { native: undefined, ...DEFAULT_SETTINGS },
  );
});

test("a command does not use that sandbox if the skill's manifest lowers a limit", async () => {
  const skill = join(folder({ 'a.sh': 'ulimit -u', 'skill.yaml': 'limits: {processes: 10}' }), 'a.sh');
  assert.equal((await cli(['exec', skill])).json.data, 34);
});

test("a program's description is kept until its file changes, and that of a script is never kept", async (t) => {
  const { env } = process;
  t.after(() => Object.assign(process, { env }));
  process.env = { ...env, NODE_COMPILE_CACHE: folder() };
  const [binary, shim] = [join(folder(), 'date'), script('#!/bin/sh\nexec date "$@"', 'date')];
  fs.copyFileSync('/bin/date', binary);
  fs.chmodSync(shim, 0o755);
  const describe = (program) => describeProgram(program, ['+%s%N']);
  const first = await describe(binary);
  assert.equal(await describe(binary), first);
  fs.appendFileSync(binary, '\0');
  assert.notEqual(await describe(binary), first);
  assert.notEqual(await describe(shim), await describe(shim));
});

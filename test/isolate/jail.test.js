/** Tests the jail on real processes: what it blocks, and what happens on a machine where it does not work. */
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { JailSelector } from '../../src/backends/isolate/jail.ts';
import { openProcessStats } from '../../src/backends/isolate/process-stats.ts';
import { keepHostAlive, spawnJailed, workerProgram } from '../../src/backends/isolate/spawn.ts';
import { Worker } from '../../src/backends/isolate/worker.ts';
import { IS_FORKABLE_NODE, Zygote } from '../../src/backends/isolate/zygote.ts';
import { findKoffi } from '../../src/koffi.ts';
import { policyFile } from '../support/policy.js';
import { isRunning, procFile, workersOf } from '../support/processes.js';
import { cli, folder, openSandbox, ROOT, script, skillWith, until } from '../support/sandbox.js';
import { withoutSeccomp } from '../support/seccomp.js';
import { installProbe } from './jail-probe.js';
import { HEADERS, syscallsIn } from './syscall-numbers.js';

const ECHO = script('export default (input) => input');
const READER = { dir: 'reader', nodeFlags: [] };
const PROGRAMS = { worker: workerProgram(), 'forked worker': { ...workerProgram(), isForked: true }, reader: READER };
const NO_ENGINE = { DOCKER_HOST: `unix://${folder()}/none.sock` };
const skip = !existsSync(HEADERS[process.arch]) && "the kernel's headers are not installed";
const numbers = skip ? {} : syscallsIn(readFileSync(HEADERS[process.arch], 'utf8'));

/** Each attempt is a system call's number and arguments. A string or a list of bytes is passed by address. */
async function probe(t, program, jail, attempts) {
  const koffiPath = jail === 'bubblewrap' ? '/koffi' : findKoffi();
  const code = `(${installProbe})(${JSON.stringify({ koffiPath, attempts })})`;
  const nodeFlags = [...program.nodeFlags, `--import=data:text/javascript,${encodeURIComponent(code)}`];
  const zygote = program.isForked && new Zygote({ ...program, nodeFlags }, jail);
  const spawned = zygote ? zygote.fork() : spawnJailed({ ...program, nodeFlags }, jail);
  const root = spawned.zygote ?? spawned;
  keepHostAlive(root);
  t.after(() => root.kill());
  await Promise.race([once(spawned.socket, 'data'), spawned.exited]);
  return spawned;
}
const resultsOf = async ({ stderr }) => JSON.parse(await until(() => stderr().endsWith('\n') && stderr()));

/** A file, a loopback server and a process of the test's own, and system calls that would reach them. */
async function targets(t) {
  const home = folder({ secret: 'secret' });
  const [file, fresh] = [join(home, 'secret'), join(home, 'new')];
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const bystander = spawn('sleep', ['60']);
  t.after(() => [server.close(), bystander.kill()]);
  const [{ port }, { pid }] = [server.address(), bystander];
  const address = [2, 0, port >> 8, port & 255, 127, 0, 0, 1, ...Array(8).fill(0)];
  const [CWD, CREATE, SIGCHLD, SIGKILL, F_SETOWN, FIOSETOWN] = [-100, 0o101, 17, 9, 8, 0x8901];
  const zeros = (length) => Array(length).fill(0);
  const calls = {
    open: [file],
    creat: [fresh, 0o600],
    openat: [CWD, fresh, CREATE, 0o600],
    openat2: [CWD, file, zeros(24), 24],
    name_to_handle_at: [CWD, file, zeros(256), zeros(8)],
    newfstatat: [CWD, file, zeros(256)],
    statx: [CWD, file, 0, 0, zeros(256)],
    faccessat: [CWD, file],
    readlinkat: [CWD, file, zeros(64), 64],
    truncate: [file, 0],
    fchmodat: [CWD, file, 0],
    linkat: [CWD, file, CWD, fresh],
    symlinkat: [file, CWD, fresh],
    renameat2: [CWD, file, CWD, fresh],
    unlinkat: [CWD, file],
    mkdirat: [CWD, fresh, 0o700],
    chdir: [home],
    memfd_create: ['a'],
    socket: [2, 1],
    socketpair: [1, 1, 0, zeros(8)],
    connect: [3, address, 16],
    bind: [3, address, 16],
    sendto: [3, 'a', 1, 0, address, 16],
    fork: [],
    vfork: [],
    clone: [SIGCHLD],
    execve: ['/bin/true'],
    execveat: [CWD, '/bin/true'],
    kill: [pid, SIGKILL],
    tkill: [pid, SIGKILL],
    tgkill: [pid, pid, SIGKILL],
    rt_sigqueueinfo: [pid, SIGKILL, zeros(128)],
    pidfd_open: [pid],
    fcntl: [3, F_SETOWN, pid],
    ioctl: [3, FIOSETOWN, zeros(4)],
    ptrace: [16, pid],
    process_vm_readv: [pid],
    prlimit64: [pid, 7, zeros(16)],
    io_uring_setup: [1, zeros(120)],
    io_uring_enter: [-1],
    io_uring_register: [-1],
    unshare: [0],
    prctl: [1, 0],
    seccomp: [1],
    close: [2],
  };
  const present = Object.entries(calls).filter(([name]) => name in numbers);
  const attempts = Object.fromEntries(present.map(([name, args]) => [name, [numbers[name], ...args]]));
  return { home, file, pid, attempts };
}

for (const [name, program] of Object.entries(PROGRAMS))
  for (const jail of ['seccomp', 'bubblewrap'])
    test(`a ${name} under ${jail} cannot use files, sockets, processes, signals or io_uring`, {
      skip: skip || (program.isForked && !IS_FORKABLE_NODE),
    }, async (t) => {
      const { home, file, pid, attempts } = await targets(t);
      const special = { clone3: [numbers.clone3], getpid: [numbers.getpid] };
      const spawned = await probe(t, program, jail, { ...attempts, ...special });
      const refused = Object.fromEntries(Object.keys(attempts).map((name) => [name, 'EPERM']));
      assert.deepEqual(await resultsOf(spawned), { ...refused, clone3: 'ENOSYS', getpid: 'allowed' });
      assert.deepEqual([readdirSync(home), readFileSync(file, 'utf8'), isRunning(pid)], [['secret'], 'secret', true]);
    });

test('the same attempts succeed in a worker with no jail', { skip }, async (t) => {
  const { home, pid, attempts } = await targets(t);
  const { openat, socket, kill } = attempts;
  const results = await resultsOf(await probe(t, workerProgram(), 'none', { openat, socket, kill }));
  assert.deepEqual(Object.values(results), ['allowed', 'allowed', 'allowed']);
  assert.deepEqual(readdirSync(home), ['new', 'secret']);
  await until(() => !isRunning(pid));
});

test('an x32 system call kills the worker', { skip }, async (t) => {
  const { child } = await probe(t, workerProgram(), 'seccomp', { x32: [0x40000000 + numbers.getpid] });
  assert.equal(await until(() => child.signalCode), 'SIGSYS');
});

test('every thread of a worker is filtered, and it holds no io_uring and no descriptor that its host inherited', async (t) => {
  const leaked = join(folder(), 'leaked');
  const descriptor = openSync(leaked, 'w');
  const stdio = Array.from({ length: 101 }, (_, index) => ([40, 100].includes(index) ? descriptor : 'ignore'));
  const spin = script('require("fs").writeFileSync("a", Buffer.alloc(1e6)); for (;;);');
  const env = { ...process.env, PATH: folder(), TMPDIR: folder() };
  const host = spawn(process.execPath, [join(ROOT, 'bin/sandbox.js'), 'exec', spin], { env, stdio });
  closeSync(descriptor);
  t.after(() => host.kill());
  await until(() => readdirSync(env.TMPDIR).length > 0);
  const [pid] = workersOf(host.pid);
  for (const thread of readdirSync(`/proc/${pid}/task`))
    assert.match(procFile(pid, `task/${thread}/status`), /NoNewPrivs:\s+1\nSeccomp:\s+2/);
  const open = readdirSync(`/proc/${pid}/fd`).map((name) => readlinkSync(`/proc/${pid}/fd/${name}`));
  assert.deepEqual(
    open.filter((path) => path === leaked || path.includes('io_uring')),
    [],
  );
  assert.match(procFile(pid, 'limits'), /Max core file size\s+0\s+0/);
});

test('the host rejects a worker that reports ready but has no seccomp filter', {
  skip: /Seccomp:\s+2/.test(procFile('self', 'status')),
}, async (t) => {
  const spawned = spawnJailed(workerProgram(), 'none');
  keepHostAlive(spawned);
  const worker = new Worker({ ...spawned, jail: 'seccomp' });
  t.after(() => worker.kill());
  await assert.rejects(worker.ready(), /not under a seccomp filter/);
});

test("the jail shows the files that a distribution's Node loads at startup, and none beside them", async (t) => {
  const [modules, icu] = [folder({ 'undici.js': 'built in', 'other.js': '' }), folder({ 'icudt.dat': '' })];
  const defines = ['NODE_OPENSSL_CERT_STORE', `NODE_SHARED_BUILTIN_UNDICI_UNDICI_PATH=${modules}/undici.js`];
  t.mock.property(process, 'config', { target_defaults: { defines }, variables: { icu_default_data: icu } });
  const spawned = spawnJailed(workerProgram(), 'bubblewrap');
  keepHostAlive(spawned);
  const worker = new Worker(spawned);
  t.after(() => worker.kill());
  await worker.ready();
  const root = `/proc/${await spawned.pid}/root`;
  assert.deepEqual([readdirSync(root + modules), readdirSync(root + icu)], [['undici.js'], ['icudt.dat']]);
});

test('a process of a user in a thousand groups can be measured', { skip: process.getuid() !== 0 }, async (t) => {
  const groups = Array.from({ length: 1000 }, (_, index) => 1e9 + index);
  const child = spawn('setpriv', ['--groups', groups.join(), 'sh', '-c', 'echo; read _']);
  t.after(() => child.kill());
  await once(child.stdout, 'data');
  const stats = openProcessStats(child.pid);
  assert.ok(stats.memory().residentBytes > 0);
  stats.close();
});

test('a limit on threads is not taken for a broken bubblewrap, which would weaken the jail from then on', () => {
  const jails = new JailSelector();
  const cause = 'bwrap: Creating new namespace failed: Resource temporarily unavailable';
  assert.throws(() => jails.recordFailure({ jail: 'bubblewrap', child: {} }, cause), { hint: /ulimit -u/ });
  assert.equal(jails.choose('auto'), 'bubblewrap');
});

/** With no engine and no bubblewrap, no other backend can take the call. test/process/no-jail.test.js has one. */
function cliUnder(prefix, ...args) {
  const [program, ...rest] = [...prefix, process.execPath, join(ROOT, 'bin/sandbox.js'), ...args];
  const env = { ...process.env, ...NO_ENGINE, PATH: folder(), XDG_CACHE_HOME: folder() };
  const { status, stdout, stderr } = spawnSync(program, rest, { cwd: folder(), env, encoding: 'utf8' });
  return { status, text: stdout + stderr, json: stdout.startsWith('{') && JSON.parse(stdout) };
}

for (const [kernel, errno, cause] of [
  ['has no seccomp', 38, /seccomp system call failed with ENOSYS/],
  ['reports a filter and applies none', 0, /the filter does not refuse openat/],
])
  test(`if the kernel ${kernel}, nothing runs, and the error says how to fix it`, () => {
    const { error, meta } = cliUnder(withoutSeccomp(errno), 'exec', script('console.log("ran")')).json;
    assert.deepEqual([error.code, meta.logs.stdout], ['BACKEND_UNAVAILABLE', '']);
    assert.match(error.message, cause);
    assert.match(error.hint, /--no-jail/);
  });

test('if no jail works, a skill is run, validated or reviewed only with --no-jail or "jail: off"', () => {
  const run = (...args) => cliUnder(withoutSeccomp(), ...args);
  const checked = skillWith({ name: 'a', description: 'a', isolate: { jail: 'off' }, parameters: { type: 'object' } });
  for (const more of [[], ['--backend', 'isolate']]) {
    const { error } = run('exec', checked, ...more).json;
    assert.equal(error.code, 'BACKEND_UNAVAILABLE');
    assert.match(error.hint, /--no-jail/);
  }
  const refused = run('review', ECHO, '--static');
  assert.deepEqual([refused.status === 0, /--no-jail/.test(refused.text)], [false, true]);
  for (const off of [['--no-jail'], ['--policy', policyFile('isolate: {jail: "off"}')]]) {
    assert.equal(run('exec', checked, ...off).json.status, 'success');
    assert.equal(run('review', ECHO, '--static', ...off).status, 0);
  }
  const required = run('exec', ECHO, '--no-jail', '--policy', policyFile('isolate: {jail: required}'));
  assert.match(required.json.error.message, /requires workers to be jailed/);
  const jail = run('doctor', '--json').json.findings.find(({ name }) => name === 'jail');
  assert.deepEqual([jail.state, /--no-jail/.test(jail.fix)], ['failed', true]);
});

test('a call cannot turn the jail off, and an MCP configuration keeps --no-jail', async () => {
  await using sandbox = await openSandbox();
  for (const options of [{ noJail: true }, { isolate: { jail: 'off' } }])
    assert.equal((await sandbox.exec(ECHO, options)).error.code, 'INVALID_INPUT');
  const argsOf = async (...flags) =>
    Object.values((await cli(['mcp', '--print-config', ...flags])).json.mcpServers)[0].args;
  assert.deepEqual(
    [(await argsOf()).includes('--no-jail'), (await argsOf('--no-jail')).includes('--no-jail')],
    [false, true],
  );
});

test('where bubblewrap is missing or broken, "auto" runs under seccomp alone and "required" runs nothing', async () => {
  const broken = folder();
  writeFileSync(join(broken, 'bwrap'), '#!/bin/sh\necho "bwrap: no namespaces" >&2; exit 1', { mode: 0o755 });
  for (const [PATH, cause] of [
    [folder(), /not installed/],
    [broken, /no namespaces/],
  ]) {
    const env = { PATH, XDG_CACHE_HOME: folder(), ...NO_ENGINE };
    const { status, meta } = (await cli(['exec', ECHO], { env })).json;
    assert.deepEqual([status, meta.backend, meta.warnings], ['success', 'isolate', []]);
    assert.equal((await cli(['review', ECHO, '--static'], { env })).code, 0);
    const { error } = (await cli(['exec', ECHO, '--policy', policyFile('isolate: {jail: required}')], { env })).json;
    assert.equal(error.code, 'BACKEND_UNAVAILABLE');
    assert.match(error.message, cause);
    const { findings } = (await cli(['doctor', '--json'], { env })).json;
    const stateOf = (wanted) => findings.find(({ name }) => name === wanted).state;
    assert.deepEqual([stateOf('jail'), stateOf('bubblewrap')], ['ok', 'missing']);
  }
});

test("the worker's services still work under the filter, although they can open no file", async () => {
  const skill = script(`import crypto from 'node:crypto'; import url from 'node:url'; import zlib from 'node:zlib';
    export default () => [
      new Date(0).getHours(),
      new TextDecoder('shift_jis').decode(new Uint8Array([0x82, 0xa0])),
      crypto.generateKeyPairSync('ed25519').publicKey.type,
      String(zlib.zstdDecompressSync(zlib.zstdCompressSync('a'))),
      url.pathToFileURL('a').href,
    ]`);
  const { data } = (await cli(['exec', skill, '--env', 'TZ=Asia/Tokyo'], { env: { PATH: folder() } })).json;
  assert.deepEqual(data, [9, 'あ', 'public', 'a', 'file:///scratch/a']);
});

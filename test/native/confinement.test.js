/** What a native sandbox can and cannot reach. Each skill here is harmless, and aims only at the test's own things. */
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, hostname } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { syscallNumber } from '../../src/backends/seccomp.ts';
import { descendants, isRunning, procFile } from '../support/processes.js';
import { cli, folder, ROOT, script, startCli, until } from '../support/sandbox.js';
import { linesOf, python, shell } from './support.js';

const SYSCALL = `import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
def call(*args): print("allowed" if libc.syscall(*map(ctypes.c_long, args)) >= 0 else errno.errorcode[ctypes.get_errno()])`;
const numberOf = (name) => syscallNumber(name, process.arch);

test('a native sandbox has no privilege, no terminal and no interface, and can write only to its own folders', async () => {
  const code = `id -un; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2
    (: < /dev/tty) 2>/dev/null || echo no terminal; grep : /proc/net/dev | cut -d: -f1 | tr -d ' '
    for dir in $(cut -d' ' -f5 /proc/self/mountinfo | sort -u); do [ -d $dir ] && touch $dir/a 2>/dev/null && echo $dir; done; :`;
  const writable = ['/dev/shm', '/home/skill', '/scratch', '/tmp'];
  assert.deepEqual(linesOf(await shell(code)), [
    'skill',
    '0000000000000000',
    '1',
    '2',
    'no terminal',
    'lo',
    ...writable,
  ]);
});

test("a native sandbox sees none of the host's files, settings, variables or processes", async () => {
  process.env.HOST_ONLY = randomUUID();
  const hidden = [folder({ a: '' }), join(ROOT, 'package.json'), process.env.SANDBOX_STATE, '/etc/shadow', '/etc/ssh']
    .concat([
      '/etc/apt',
      '/usr/local/etc',
      '/usr/local/src',
      '/usr/local/share/man',
      '/var/log',
      '/sys/fs',
      '/run/user',
    ])
    .concat(['.bashrc', '.profile', '.ssh', '.config'].map((name) => join(homedir(), name)));
  const code = `ls -d "$@" 2>/dev/null; cat /proc/keys 2>/dev/null; cut -d: -f1 /etc/passwd; cat /etc/hostname; echo /proc/[0-9]* | wc -w
    cat /proc/*/environ /proc/*/cmdline 2>/dev/null | grep -ac -e ${process.env.HOST_ONLY.replace('-', '[-]')}; :`;
  const [root, skill, nobody, name, processes, leaks] = linesOf(await shell(code, { args: hidden }));
  assert.deepEqual([root, skill, nobody, name, leaks], ['root', 'skill', 'nobody', 'sandbox', '0']);
  assert.ok(processes <= 5 && hostname() !== name, `${processes} processes`);
});

test("a native sandbox reaches neither a port nor an abstract socket of the host's", async (t) => {
  const name = randomUUID();
  const servers = [createServer().listen(0, '127.0.0.1'), createServer().listen(`\0${name}`)];
  t.after(() => servers.map((server) => server.close()));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const code = `import errno, socket
print(errno.errorcode[socket.socket().connect_ex(("127.0.0.1", ${servers[0].address().port}))])
print(errno.errorcode[socket.socket(socket.AF_UNIX).connect_ex("\\x00${name}")])`;
  assert.deepEqual(linesOf(await python(code)), ['ECONNREFUSED', 'ECONNREFUSED']);
});

test('a native sandbox cannot make a namespace, or hold memory that belongs to no process', async () => {
  const NEW_USER = 0x10000000;
  const calls = [
    `${numberOf('unshare')}, ${NEW_USER}`,
    `${numberOf('memfd_create')}, 0, 0`,
    `${numberOf('shmget')}, 0, 1, 0`,
  ];
  const code = `${SYSCALL}\n${calls.map((args) => `call(${args})`).join('\n')}`;
  assert.deepEqual(linesOf(await python(code)), ['EPERM', 'ENOSYS', 'ENOSYS']);
});

test("a skill cannot take over a native sandbox's init process", async () => {
  const PTRACE_SEIZE = 0x4206;
  const code = `${SYSCALL}
call(${numberOf('ptrace')}, ${PTRACE_SEIZE}, 1, 0, 0)
call(${numberOf('process_vm_writev')}, 1, 0, 0, 0, 0, 0)
try: open("/proc/1/mem", "r+b")
except OSError as error: print(errno.errorcode[error.errno])`;
  assert.deepEqual(linesOf(await python(code)), ['EPERM', 'EPERM', 'EROFS']);
});

test("a native sandbox does not run as root, and the kernel kills it first if the machine's memory runs out", async () => {
  const [mapping, score] = linesOf(await shell('stat -c %U /usr/bin; cat /proc/self/oom_score_adj'));
  // A file of the sandbox's own user on the host would show as "skill".
  assert.deepEqual([mapping, score], ['nobody', '1000']);
});

test('a host that is killed leaves no process of a native sandbox, and the next call removes its files', async () => {
  const env = { TMPDIR: folder() };
  const skill = script('kill -STOP $PPID; setsid sleep 61 & wait', 'a.sh');
  const { child } = startCli(['exec', skill, '--backend', 'native'], { env });
  const isSleeping = (pid) => procFile(pid, 'cmdline') === 'sleep\x0061\0';
  const pids = await until(() => descendants(child.pid).some(isSleeping) && descendants(child.pid));
  child.kill('SIGKILL');
  await until(() => !pids.some(isRunning));
  assert.equal((await cli(['exec', script('echo', 'a.sh'), '--backend', 'native'], { env })).code, 0);
  assert.deepEqual(
    readdirSync(env.TMPDIR).filter((name) => name.startsWith('skill-sandbox-')),
    [],
  );
});

test('a native sandbox works under a strict umask, with the state and the temp folder in paths that have spaces', async () => {
  const dir = join(folder({ 'a b#\\/keep': '' }), 'a b#\\');
  const command = ['-c', 'umask 077; exec "$@"', 'sh', process.execPath, join(ROOT, 'bin/sandbox.js'), 'exec'];
  const child = spawn('sh', [...command, script('print(1 + 2)', 'a.py'), '--backend', 'native'], {
    env: { ...process.env, TMPDIR: dir, SANDBOX_STATE: join(dir, 'state') },
  });
  const { data, error } = JSON.parse(Buffer.concat(await child.stdout.toArray()));
  assert.deepEqual([data, error], [3, null]);
});

test('a descriptor that the host has inherited does not reach a native sandbox', () => {
  const command = [
    process.execPath,
    join(ROOT, 'bin/sandbox.js'),
    'exec',
    script('ls /proc/self/fd/40/ 2>&1; :', 'a.sh'),
  ];
  const args = ['-c', 'exec "$@" --backend native --raw 40<"$0"', folder({ canary: '' }), ...command];
  assert.match(execFileSync('bash', args, { encoding: 'utf8' }), /No such file/);
});

/** The limits of a native sandbox, which has no cgroup. Each skill here is harmless, and ends by itself. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { linesOf, python } from './support.js';

const STOP_AGENT = 'import mmap, os, signal, socket, threading, time\nos.kill(os.getppid(), signal.SIGSTOP)';
const errorCodeOf = async (code, limits) => (await python(`${STOP_AGENT}\n${code}`, { limits })).error?.code;

test('pages that forked processes share count once', async () => {
  const code = `import multiprocessing, subprocess, time
data = b"x" * 60_000_000
with multiprocessing.get_context("fork").Pool(4) as pool: pool.map(time.sleep, [0.5] * 4)
for _ in range(200): subprocess.run("true")
print("done")`;
  assert.deepEqual(linesOf(await python(code, { limits: { memory: '110MB' } })), ['done']);
});

test('with the agent stopped, the host finds memory wherever a native sandbox holds it', async () => {
  const holders = {
    'a mapping that is not resident': `m = mmap.mmap(-1, 3 * 10**8)
for _ in range(300): m.write(bytes(10**6)); m.madvise(mmap.MADV_DONTNEED)`,
    'forked processes': 'os.fork(); os.fork(); data = b"x" * 70_000_000',
    'what is left of unmapped mappings': 'kept = [mmap.mmap(-1, 4096) for _ in range(100)]',
    pipes: 'pipes = [os.pipe() for _ in range(2000)]; os.fork(); os.fork(); os.fork()',
    sockets: 'pairs = [socket.socketpair() for _ in range(1000)]',
    'a process whose first thread has exited': `import ctypes
def hold(): time.sleep(0.2); data = b"x" * 250_000_000; time.sleep(20)
threading.Thread(target=hold).start(); ctypes.CDLL(None).pthread_exit(0)`,
    'a process that forbids tracing': 'import ctypes; ctypes.CDLL(None).prctl(4, 0); m = mmap.mmap(-1, 3 * 10**8)',
  };
  for (const [name, code] of Object.entries(holders))
    assert.equal(await errorCodeOf(`${code}\ntime.sleep(20)`, { memory: '32MB' }), 'MEMORY_LIMIT', name);
});

test('the CPU time of children that nobody waits for is counted', async () => {
  const code = `signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(30):
    if os.fork() == 0:
        while time.process_time() < 0.5: pass
        os._exit(0)
    try: os.wait()
    except ChildProcessError: pass`;
  assert.equal(await errorCodeOf(code, { cpu: '600ms', timeout: '2min' }), 'CPU_LIMIT');
});

test('with the agent stopped, the host limits the number of files in a native sandbox', async () => {
  const code = 'for n in range(500): open(f"/tmp/{n}", "w").close()\ntime.sleep(20)';
  assert.equal(await errorCodeOf(code, { files: 100 }), 'DISK_LIMIT');
});

test("with the agent stopped, the kernel caps a native sandbox's processes and disk, for root too", async () => {
  const code = `${STOP_AGENT}
try:
    for n in range(100): threading.Thread(target=time.sleep, args=[20], daemon=True).start()
except RuntimeError: print("threads", n < 40)
for path in ["/tmp/a", "/dev/shm/a"]:
    try: os.posix_fallocate(os.open(path, os.O_CREAT | os.O_WRONLY), 0, 10**8)
    except OSError as error: print(error.strerror)
os.kill(os.getppid(), signal.SIGCONT)`;
  const { meta } = await python(code, { limits: { processes: 8, disk: '4MB', memory: '64MB' } });
  assert.equal(meta.logs.stdout, `threads True\n${'No space left on device\n'.repeat(2)}`);
});

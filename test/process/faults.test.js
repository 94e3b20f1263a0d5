/** The limits of a process backend, under hostile skills. Each skill here is harmless, and bounded by its sandbox. */
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { containerTest, ENGINE, python, shell, processTest as test } from '../support/engine.js';
import { procFile } from '../support/processes.js';
import { folder } from '../support/sandbox.js';

const AGENT = '$PPID';
const assertStillWorks = async () => assert.equal((await shell('echo fine')).data, 'fine\n');

test('a fork bomb ends in PROCESS_LIMIT', async () => {
  // It stops by itself at 511 processes.
  const bomb = 'bomb() { if [ $1 -gt 0 ]; then bomb $(($1 - 1)) & bomb $(($1 - 1)) & fi; sleep 10; }; bomb 8';
  assert.equal((await shell(bomb)).error.code, 'PROCESS_LIMIT');
  assert.equal(
    (await shell('for n in 1 2 3 4 5; do sleep 20 & done; wait', { limits: { processes: 4 } })).error.code,
    'PROCESS_LIMIT',
  );
  await assertStillWorks();
});

test('orphans are reaped, and do not count as processes', async () => {
  // An orphan stays in /proc until it is reaped.
  const code = 'for n in $(seq 60); do pid=$(true & echo $!); while [ -e /proc/$pid ]; do sleep 0.01; done; done';
  assert.equal((await shell(`${code}; echo done`, { limits: { processes: 16 } })).data, 'done\n');
});

test('a full disk ends in DISK_LIMIT, and a sparse file or many links do not fill the host', async () => {
  const floods = [
    'head -c 40M /dev/zero > a',
    'head -c 40M /dev/zero > ~/a',
    'truncate -s 100M a',
    'head -c 3M /dev/zero > a; ln a b; ln a c',
  ];
  for (const flood of floods)
    assert.equal((await shell(flood, { limits: { disk: '4MB' } })).error?.code, 'DISK_LIMIT', flood);
});

test('memory is counted across processes, and shared memory is bounded too', async () => {
  const limits = { memory: '64MB', disk: '1MB' };
  const hold = 'python3 -c "import time; a = b\'x\' * 40_000_000; time.sleep(20)"';
  assert.equal((await shell(`${hold} & ${hold}; wait`, { limits })).error.code, 'MEMORY_LIMIT');
  const shared = 'import mmap\nm = mmap.mmap(-1, 10**9)\nfor n in range(1000): m.write(b"x" * 10**6)';
  assert.equal((await python(shared, { limits })).error.code, 'MEMORY_LIMIT');
});

test("shared memory counts as memory, even within the kernel's cap, and files do not", async (backend) => {
  const limits = { memory: '12MB', disk: '256MB' };
  const holders = [
    'm = mmap.mmap(-1, 10**8)\nfor n in range(1000): m.write(bytes(10**5))',
    'm = os.open("/dev/shm/a", os.O_CREAT | os.O_WRONLY)\nfor n in range(150): os.write(m, bytes(10**5))',
  ];
  // A native sandbox has no memfd_create.
  if (backend === 'container')
    holders.push('m = os.memfd_create("a")\nfor n in range(1000): os.write(m, bytes(10**5))');
  for (const code of holders) {
    const { error } = await python(`import mmap, os, time\n${code}\ntime.sleep(5)`, { limits });
    assert.equal(error?.code, 'MEMORY_LIMIT', code);
  }
  const churn = 'for n in $(seq 10); do head -c 100M /dev/zero > /tmp/a; rm /tmp/a; done';
  assert.equal((await shell(churn, { limits: { ...limits, cpu: '1min', timeout: '2min' } })).error, null);
});

test('a process that outlives its script does not delay the call', async () => {
  const { data } = await shell(
    'setsid sleep 60 & nohup timeout 60 sh -c "while echo x > a; do :; done" >&- & echo done',
  );
  assert.equal(data, 'done\n');
});

test('links that lead out, pipes and setuid bits do not leave the sandbox', async () => {
  const outDir = folder();
  const code = `ln -s /etc/passwd link; ln -s / root; mkfifo pipe; echo a > suid; chmod 6777 suid
    mkdir shut; echo a > shut/a; chmod 0 shut/a shut`;
  const { meta } = await shell(code, { outDir });
  assert.deepEqual(
    [readdirSync(outDir, { recursive: true }).sort(), meta.warnings.length],
    [['shut', 'shut/a', 'suid'], 2],
  );
  assert.equal(statSync(join(outDir, 'suid')).mode & 0o7000, 0);
});

test('a skill that kills the agent, or writes garbage on its channel, harms only its own call', async () => {
  const garbage = `head -c 3000000 /dev/urandom > /proc/${AGENT}/fd/1; sleep 20`;
  const [killer, writer, bystander] = await Promise.all([
    shell(`kill -9 ${AGENT}; sleep 20`),
    shell(garbage, { limits: { timeout: '3s' } }),
    shell('sleep 2; echo fine'),
  ]);
  assert.deepEqual([killer.error.code, bystander.data], ['INTERRUPTED', 'fine\n']);
  // Some garbage is a protocol error, and after some the host only hears nothing more.
  assert.match(writer.error.code, /^(INTERRUPTED|TIMEOUT)$/);
  await assertStillWorks();
});

test('with the agent stopped, time, CPU and memory are still enforced', async () => {
  const stopped = (code, limits) => shell(`kill -STOP ${AGENT}; ${code}`, { limits });
  assert.equal((await stopped('sleep 20', { timeout: '1s' })).error.code, 'TIMEOUT');
  assert.equal((await stopped('while [ $SECONDS -lt 20 ]; do :; done', { cpu: '200ms' })).error.code, 'CPU_LIMIT');
  const hog = 'python3 -c "import time; a = b\'x\' * 250_000_000; time.sleep(20)"';
  // Under gVisor only the kernel's cap is left, which the test of shared memory below reaches.
  if (ENGINE !== 'gvisor')
    assert.equal((await stopped(hog, { memory: '32MB', disk: '512MB' })).error.code, 'MEMORY_LIMIT');
});

const printedWithAgentStopped = async (code, limits) =>
  (await shell(`kill -STOP ${AGENT}; python3 -c '${code}'; echo $?; kill -CONT ${AGENT}`, { limits })).meta.logs.stdout;

test('with the agent stopped, the kernel caps threads', async () => {
  const threads = `import threading, time
for n in range(100): threading.Thread(target=time.sleep, args=[20], daemon=True).start()`;
  assert.equal(await printedWithAgentStopped(threads, { processes: 8 }), '1\n');
});

// A native sandbox has no cgroup. test/native/limits.test.js shows that the host finds its shared memory instead.
containerTest("with the agent stopped, the kernel caps a container's shared memory", async () => {
  const shared = `import mmap
${ENGINE === 'gvisor' ? '' : 'open("/proc/self/oom_score_adj", "w").write("1000")'}
m = mmap.mmap(-1, 4 * 10**8)
for n in range(400): m.write(bytes(10**6))`;
  // gVisor does not pass on that the kernel has killed the process.
  const printed = ENGINE === 'gvisor' ? '1\n' : '137\n';
  assert.equal(await printedWithAgentStopped(shared, { memory: '16MB', disk: '1MB' }), printed);
});

test('a 200 MB file is streamed in and out, and not held in the memory of the host', async () => {
  const [path, outDir] = [join(folder({ big: '' }), 'big'), folder()];
  truncateSync(path, 200 * 2 ** 20);
  const peak = () => Number(/VmRSS:\s*(\d+)/.exec(procFile(process.pid, 'status'))[1]) / 1024;
  // Loading the backend is no part of the growth.
  await assertStillWorks();
  const before = peak();
  let highest = before;
  // Without forced collections, the amount of garbage varies from run to run.
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  // The pause starts after each collection, so that slow collections on a loaded machine cannot starve the transfer.
  const sampling = setTimeout(() => {
    collect();
    highest = Math.max(highest, peak());
    sampling.refresh();
  }, 100);
  const { meta } = await shell("tr '\\0' x < big > out", {
    files: [path],
    outDir,
    limits: { disk: '512MB', timeout: '2min' },
  });
  clearTimeout(sampling);
  assert.ok(highest - before < 130, `the host grew by ${highest - before} MB`);
  assert.deepEqual(meta.files, [
    {
      path: 'out',
      bytes: 200 * 2 ** 20,
      sha256: hash('sha256', Buffer.alloc(200 * 2 ** 20, 'x')),
      change: 'created',
      saved: true,
    },
  ]);
  assert.equal(statSync(join(outDir, 'out')).size, 200 * 2 ** 20);
});

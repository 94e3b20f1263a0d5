/** The isolation, limits and cleanup of containers. Each skill here is harmless, and bounded by its container. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { containersWith, docker, python, shell, containerTest as test } from '../support/engine.js';
import { descendants, procFile } from '../support/processes.js';
import { cli, folder, openSandbox, script, startCli, until } from '../support/sandbox.js';

const AGENT = '$PPID';
const assertStillWorks = async () => assert.equal((await shell('echo fine')).data, 'fine\n');
const untilNone = (mark) => until(async () => (await containersWith(mark)).length === 0);

test('a container has no privilege, no interface and no mount of the host', async () => {
  const code = `id -u; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2; ls /sys/class/net
    find / -xdev -type d -writable 2>/dev/null | sort; kill -0 1 2>/dev/null || echo init is out of reach`;
  const lines = (await shell(code, { limits: { processes: 70 } })).data.trim().split('\n');
  assert.deepEqual(lines, [
    '2001',
    '0000000000000000',
    '1',
    '2',
    'lo',
    '/home/skill',
    '/scratch',
    '/tmp',
    'init is out of reach',
  ]);
  const [spare] = await until(async () => (await containersWith(70)).length === 2 && containersWith(70));
  const { Mounts, HostConfig } = await docker.getContainer(spare).inspect();
  assert.deepEqual([Mounts, HostConfig.ReadonlyRootfs], [[], true]);
});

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

test("shared memory counts as memory, even within the kernel's cap, and files do not", async () => {
  const limits = { memory: '12MB', disk: '256MB' };
  const holders = [
    'm = mmap.mmap(-1, 10**8)\nfor n in range(1000): m.write(bytes(10**5))',
    'm = os.memfd_create("a")\nfor n in range(1000): os.write(m, bytes(10**5))',
    'm = os.open("/dev/shm/a", os.O_CREAT | os.O_WRONLY)\nfor n in range(150): os.write(m, bytes(10**5))',
  ];
  for (const code of holders) {
    const { error } = await python(`import mmap, os, time\n${code}\ntime.sleep(5)`, { limits });
    assert.equal(error?.code, 'MEMORY_LIMIT', code);
  }
  const churn = 'for n in $(seq 10); do head -c 100M /dev/zero > /tmp/a; rm /tmp/a; done';
  assert.equal((await shell(churn, { limits })).error, null);
});

test('a process that outlives its script does not delay the call', async () => {
  const { data } = await shell(
    'setsid sleep 60 & nohup timeout 60 sh -c "while echo x > a; do :; done" >&- & echo done',
  );
  assert.equal(data, 'done\n');
});

test('links that lead out, pipes and setuid bits do not leave the container', async () => {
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
  assert.equal((await stopped(hog, { memory: '32MB', disk: '512MB' })).error.code, 'MEMORY_LIMIT');
});

test('with the agent stopped, the kernel caps processes and shared memory', async () => {
  const printed = async (code, limits) =>
    (await shell(`kill -STOP ${AGENT}; python3 -c '${code}'; echo $?; kill -CONT ${AGENT}`, { limits })).meta.logs
      .stdout;
  const threads = `import threading, time
for n in range(100): threading.Thread(target=time.sleep, args=[20], daemon=True).start()`;
  assert.equal(await printed(threads, { processes: 8 }), '1\n');
  const shared = `import mmap
open("/proc/self/oom_score_adj", "w").write("1000"); m = mmap.mmap(-1, 4 * 10**8)
for n in range(400): m.write(bytes(10**6))`;
  assert.equal(await printed(shared, { memory: '16MB', disk: '1MB' }), '137\n');
});

test('a container is created with kernel limits on memory, CPU and processes', async () => {
  const limits = { memory: '100MB', disk: '10MB', processes: 75 };
  const sandbox = await openSandbox({ policy: { backend: 'container', limits } });
  const id = await until(async () => (await containersWith(75))[0]);
  const { Memory, MemorySwap, CpuQuota, CpuPeriod, PidsLimit } = (await docker.getContainer(id).inspect()).HostConfig;
  await sandbox.close();
  const cap = (100 + 10 + 16 + 128) * 2 ** 20;
  assert.deepEqual([Memory, MemorySwap, CpuQuota / CpuPeriod, PidsLimit], [cap, cap, 2, 99]);
});

test('a one-off call starts one container, and leaves none however it ends', async () => {
  const since = Date.now() / 1000;
  assert.equal((await cli(['exec', script('echo', 'a.sh'), '--limit', 'processes=71'])).code, 0);
  assert.deepEqual(await containersWith(71), []);
  const timedOut = await cli(['exec', script('sleep 20', 'a.sh'), '--limit', 'processes=71,timeout=1s']);
  assert.equal(timedOut.json.error.code, 'TIMEOUT');
  assert.deepEqual(await containersWith(71), []);

  const { child, done } = startCli(['exec', script('sleep 20', 'a.sh'), '--limit', 'processes=71']);
  const [id, another] = await until(async () => (await containersWith(71)).length > 0 && containersWith(71));
  const { Labels } = (await docker.getContainer(id).inspect()).Config;
  child.kill('SIGINT');
  assert.deepEqual([(await done).json.error.code, another, await containersWith(71)], ['CANCELED', undefined, []]);
  const filters = { event: ['create'], label: [`skill-sandbox.owner=${Labels['skill-sandbox.owner']}`] };
  const events = await (await docker.getEvents({ since, until: Date.now() / 1000, filters })).toArray();
  assert.equal(Buffer.concat(events).toString().trim().split('\n').length, 1);
});

test('a pool is filled in the background, serves each container once, and is emptied by close', async () => {
  const sandbox = await openSandbox({ policy: { backend: 'container', limits: { processes: 72 } } });
  const spares = await until(async () => (await containersWith(72)).length === 2 && containersWith(72));
  assert.equal((await sandbox.exec(script('echo hi', 'a.sh'))).data, 'hi\n');
  await until(async () => {
    const now = await containersWith(72);
    return now.length === 2 && now.filter((id) => spares.includes(id)).length === 1;
  });
  await sandbox.close();
  assert.deepEqual(await containersWith(72), []);
});

/** Counts the containers with this process limit in which `command` is running. */
async function countRunning(processes, command) {
  // `top` fails for a container that has not started yet.
  const tops = await Promise.allSettled((await containersWith(processes)).map((id) => docker.getContainer(id).top()));
  return tops.filter(({ value }) => value?.Processes.some((row) => row.at(-1) === command)).length;
}

for (const [moment, count] of [
  ['as they start', 1],
  ['with their agents stopped', 10],
]) {
  test(`a host that is killed with ten calls under way, ${moment}, leaves no container and takes no other's`, async () => {
    const bystander = await openSandbox({ policy: { backend: 'container', limits: { processes: 74 } } });
    const spares = await until(async () => (await containersWith(74)).length === 2 && containersWith(74));
    const skill = script(`kill -STOP ${AGENT}; sleep 60`, 'a.sh');
    const host = spawn(process.execPath, [join(import.meta.dirname, 'busy-host.js'), skill], {
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    await until(async () =>
      count === 1 ? (await containersWith(73)).length > 0 : (await countRunning(73, 'sleep 60')) === count,
    );
    // The reaper is killed too, so only the init process can end a started container.
    for (const pid of [...(count === 1 ? [] : descendants(host.pid)), host.pid]) process.kill(pid, 'SIGKILL');
    // Gives a container that the engine is still creating the chance to appear.
    await sleep(1000);
    await untilNone(73);
    assert.deepEqual((await containersWith(74)).sort(), spares.sort());
    await bystander.close();
  });
}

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

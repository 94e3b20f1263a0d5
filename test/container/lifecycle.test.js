/** How containers are configured, pooled and removed. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { containersWith, docker, ENGINE, shell, containerTest as test } from '../support/engine.js';
import { descendants } from '../support/processes.js';
import { cli, openSandbox, script, startCli, until } from '../support/sandbox.js';

const AGENT = '$PPID';
const untilNone = (mark) => until(async () => (await containersWith(mark)).length === 0);

test('a container has no privilege, no interface and no mount of the host', async (t) => {
  if (ENGINE === 'gvisor') return t.skip('gVisor has its own /proc and /sys');
  const code = `id -u; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2; ls /sys/class/net
    find / -xdev -type d -writable 2>/dev/null | sort; kill -0 1 2>/dev/null || echo init is out of reach`;
  const lines = (await shell(code, { limits: { processes: 70 } })).data.trim().split('\n');
  assert.deepEqual(lines, [
    '2001',
    // On Podman the init process starts with CAP_CHOWN, which no process can gain again.
    ENGINE === 'podman' ? '0000000000000001' : '0000000000000000',
    '1',
    '2',
    'lo',
    '/home/skill',
    '/scratch',
    '/tmp',
    'init is out of reach',
  ]);
  // The call's own container may still be listed, and be gone a moment later.
  const inspectOne = async () => docker.getContainer((await containersWith(70))[0] ?? 'none').inspect();
  const { Mounts, HostConfig } = await until(() => inspectOne().catch(() => undefined));
  assert.deepEqual([Mounts, HostConfig.ReadonlyRootfs], [[], true]);
});

test('a container is created with kernel limits on memory, CPU and processes', async () => {
  const limits = { memory: '100MB', disk: '10MB', processes: 75 };
  const sandbox = await openSandbox({ policy: { backend: 'container', limits } });
  const id = await until(async () => (await containersWith(75))[0]);
  const { Memory, MemorySwap, CpuQuota, CpuPeriod, PidsLimit } = (await docker.getContainer(id).inspect()).HostConfig;
  await sandbox.close();
  const [extraMb, tasks] = ENGINE === 'gvisor' ? [128, 1048] : [0, 99];
  const cap = (100 + 10 + 16 + 128 + extraMb) * 2 ** 20;
  assert.deepEqual([Memory, MemorySwap, CpuQuota / CpuPeriod, PidsLimit], [cap, cap, 2, tasks]);
});

test('a one-off call starts one container, and leaves none however it ends', async () => {
  const since = Date.now() / 1000;
  assert.equal((await cli(['exec', script('echo', 'a.sh'), '--limit', 'processes=71'])).code, 0);
  await untilNone(71);
  const timedOut = await cli(['exec', script('sleep 20', 'a.sh'), '--limit', 'processes=71,timeout=1s']);
  assert.equal(timedOut.json.error.code, 'TIMEOUT');
  await untilNone(71);

  const { child, done } = startCli(['exec', script('sleep 20', 'a.sh'), '--limit', 'processes=71']);
  const [id, another] = await until(async () => (await containersWith(71)).length > 0 && containersWith(71));
  const { Labels } = (await docker.getContainer(id).inspect()).Config;
  child.kill('SIGINT');
  assert.deepEqual([(await done).json.error.code, another], ['CANCELED', undefined]);
  await untilNone(71);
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
  test(`a host that is killed with ten calls under way, ${moment}, leaves no container and takes no other's`, async (t) => {
    if (ENGINE === 'gvisor' && count > 1) return t.skip("the engine does not list gVisor's processes");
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

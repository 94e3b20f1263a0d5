/** The host side of the process backend, with mocks for what a working engine never does. */
import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { assertSeccomp } from '../../src/backends/process/drivers/docker/confinement.ts';
import { toContainerConfig, toContainerOptions } from '../../src/backends/process/drivers/docker/container-options.ts';
import {
  assertCanLimit,
  parseDockerInfo,
  parsePodmanInfo,
} from '../../src/backends/process/drivers/docker/engine-info.ts';
import { toPodmanSpec } from '../../src/backends/process/drivers/docker/podman-spec.ts';
import { parseStats } from '../../src/backends/process/drivers/docker/stats.ts';
import { demultiplexStdio } from '../../src/backends/process/drivers/docker/stdio.ts';
import { LimitMonitor } from '../../src/backends/process/limit-monitor.ts';
import { AgentSession } from '../../src/backends/process/session.ts';
import { EventLog } from '../../src/broker/event-log.ts';
import { createReceivedFile } from '../../src/broker/files/transfer.ts';
import { VirtualFs } from '../../src/broker/files/virtual-fs.ts';

const LIMITS = { timeout: 600_000, cpu: 600_000, memory: 2 ** 28, disk: 2 ** 20, files: 1000 };
const STATS = { cpu_stats: { cpu_usage: { total_usage: 1e6 } } };

const configure = (engine, runtime) =>
  toContainerConfig({ image: 'any', settings: { limits: LIMITS, container: { runtime } }, loadBytes: 0 }, engine);

async function startMonitor(t) {
  const [stream, asked, errors] = [new PassThrough(), Promise.withResolvers(), []];
  const sandbox = {
    interruptedError: () => ({ code: 'INTERRUPTED' }),
    sampleUsage() {
      asked.resolve();
      return parseStats(stream);
    },
  };
  const stop = (error) => errors.push(error.code);
  const monitor = new LimitMonitor(sandbox, LIMITS, stop);
  t.after(() => monitor[Symbol.dispose]());
  monitor.start(0);
  await asked.promise;
  const send = (stats) => stream.write(`${JSON.stringify(stats)}\n`) && setImmediate();
  return { send, errors };
}

test('a call is interrupted if usage statistics stop, but not if they are only late', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] });
  const { send, errors } = await startMonitor(t);
  for (const _ of [1, 2, 3]) {
    t.mock.timers.tick(15_000);
    await send(STATS);
  }
  assert.deepEqual(errors, []);
  t.mock.timers.tick(21_000);
  assert.deepEqual(errors, ['INTERRUPTED']);
});

test("a sandbox that is too slow to start is not reported as the skill's timeout", async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const errors = [];
  using _monitor = new LimitMonitor({}, LIMITS, (error) => errors.push(`${error.code}: ${error.message}`));
  t.mock.timers.tick(61_000);
  assert.deepEqual(errors, ['BACKEND_UNAVAILABLE: The sandbox did not start within 60 s. Nothing was run.']);
});

test('a call is interrupted if the statistics have no CPU time', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] });
  const { send, errors } = await startMonitor(t);
  t.mock.timers.tick(15_000);
  await send({ ...STATS, cpu_stats: undefined });
  t.mock.timers.tick(6000);
  assert.deepEqual(errors, ['INTERRUPTED']);
});

test("a container's output is not read far ahead of its use", () => {
  function countAccepted(size) {
    const socket = new PassThrough();
    demultiplexStdio(socket, assert.fail);
    const frame = Buffer.alloc(8 + size, 1);
    frame.writeUInt32BE(size, 4);
    let bytes = 0;
    for (; !socket.isPaused() && bytes < 2 ** 26; bytes += size) socket.emit('data', frame);
    return bytes;
  }
  const [large, tiny] = [countAccepted(8192), countAccepted(1)];
  assert.ok(large < 2 ** 18 && tiny < 2 ** 18, `${large} and ${tiny} bytes`);
});

test('a rootless engine must limit memory and processes, and can do without a limit on cores', () => {
  const podman = (cgroupVersion, ...cgroupControllers) =>
    parsePodmanInfo({
      version: { Version: '5' },
      host: { cgroupVersion, cgroupControllers, ociRuntime: { name: 'crun' }, security: { rootless: true } },
    });
  assert.throws(() => assertCanLimit(podman('v1', 'cpu', 'memory', 'pids')), { hint: /needs cgroup v2/ });
  assert.throws(() => assertCanLimit(podman('v2')), { message: /memory or processes/, hint: /Delegate=/ });
  const spec = toPodmanSpec(configure(assertCanLimit(podman('v2', 'memory', 'pids'))), 'owner');
  assert.deepEqual([spec.oci_runtime, Object.keys(spec.resource_limits)], ['crun', ['memory', 'pids']]);
  const docker = assertCanLimit(parseDockerInfo({ DefaultRuntime: 'runc', CgroupVersion: '2', CpuCfsQuota: false }));
  const { CpuQuota, CgroupnsMode } = toContainerOptions(configure(docker), 'owner').HostConfig;
  assert.deepEqual([CpuQuota, CgroupnsMode], [undefined, 'private']);
});

test('no skill starts in a container without seccomp, except under gVisor', async () => {
  const Runtimes = { sandboxed: { path: '/usr/bin/runsc' }, gvisor: { path: '/opt/gvisor/runc' } };
  const engine = parseDockerInfo({ DefaultRuntime: 'runc', Runtimes });
  const outcomeOf = (hasSeccomp, runtime) =>
    new Promise((resolve) => {
      const sandbox = { assertConfined: (has) => assertSeccomp(has, configure(engine, runtime)) };
      const listeners = { onStart: () => resolve('started'), stop: (error) => resolve(error.code) };
      const session = new AgentSession({ sandbox, broker: {}, inputs: { folders: [], files: [] }, ...listeners });
      session.serve({ op: 'started', cpuMs: 0, hasSeccomp }, new PassThrough());
    });
  assert.equal(await outcomeOf(false, 'runc'), 'BACKEND_UNAVAILABLE');
  assert.equal(await outcomeOf(true, 'runc'), 'started');
  assert.equal(await outcomeOf(false, 'runsc'), 'started');
  assert.equal(await outcomeOf(false, 'sandboxed'), 'started');
  assert.equal(await outcomeOf(false, 'gvisor'), 'BACKEND_UNAVAILABLE');
});

test('a file in a deep folder is not looked up once for each level', (t) => {
  const tree = new VirtualFs({ files: new Map() }, LIMITS, new EventLog('a'));
  const receive = (name) => createReceivedFile(tree, 'a/'.repeat(400) + name, 0o644);
  receive('first');
  const { mock } = t.mock.method(tree, 'locate');
  receive('second');
  assert.ok(mock.callCount() < 5, `${mock.callCount()} look-ups`);
});

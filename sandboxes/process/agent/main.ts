/**
 * The agent: runs inside a process sandbox, gets one job from the host, runs the skill, and reports the result. It runs
 * as the same user as the skill, so the host trusts nothing that it says once the skill has started.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import type { AgentJob, MeteredLimit } from '../../../src/backends/process/protocol.ts';
import { offerChromium } from './browsers.ts';
import { sendChanges } from './changes.ts';
import { startChild } from './child.ts';
import { findDiscardedFiles } from './discarded-files.ts';
import { readAnswer, sendRequest } from './host.ts';
import { copySkill, receiveInputs } from './inputs.ts';
import { IS_GVISOR, Meter, readTotalCpuMs } from './meter.ts';
import { listOtherProcesses } from './processes.ts';
import { startProxyListener } from './proxy.ts';

/** How long processes that the script left running, such as a `tee`, have to finish their output. */
const DRAIN_TIMEOUT_MS = 200;
/** Longer in a traced run, because a review should see what those processes go on to do. */
const TRACED_DRAIN_TIMEOUT_MS = 3000;
/** A sandbox that has no job after this long is a spare, and has time to warm up. */
const SPARE_AFTER_MS = 100;
/** The share of one core that measuring may take. The host allows the agent a little more, and counts the rest. */
const MAX_METER_SHARE = 0.04;
/** An estimate, since gVisor's own figure can be a hundred times too high on a busy machine. */
const GVISOR_METER_COST_MS = 5;

const hasSeccomp = /^Seccomp:\s*2/m.test(readFileSync('/proc/self/status', 'latin1'));

/** `kill(-1)` signals every process of this user except the caller. */
function killOtherProcesses(): void {
  try {
    process.kill(-1, 'SIGKILL');
  } catch {}
}

async function run(job: AgentJob): Promise<void> {
  if (job.isTraced) await (await import('./dns.ts')).startDnsServer();
  // The skill can suspend the agent, so the host must start its clock before the skill starts.
  await sendRequest({ op: 'started', cpuMs: Math.ceil(await readTotalCpuMs()), hasSeccomp });
  // The skill and its packages are loaded only now.
  try {
    job.env = { ...offerChromium(), ...job.env };
    for (const dir of job.skillCopies) copySkill(dir);
  } catch {
    // The disk may be too small, or a kept file in the way. The script then reports what it lacks.
  }
  const overlay = job.workspace?.isOverlay
    ? new (await import('./overlay/overlay.ts')).Overlay(job.workspace.roots, job.limits.files)
    : undefined;
  const meter = new Meter(job.limits, job.workspace?.roots, overlay);
  const { exitCode, drained, kill } = startChild(job);
  let isStopped = false;
  // If the function has not read `ctx.signal`, its runner has no handler for either signal, and exits at once.
  const stop = (cause: unknown) => {
    isStopped = true;
    kill(cause === 'timeout' ? 'SIGALRM' : 'SIGTERM');
  };
  if (job.hasRunner) readAnswer({ op: 'await-stop' }).then(stop, () => {});
  let exceeded: MeteredLimit | undefined;
  let isRunning = true;
  const monitor = async () => {
    let costMs = 0;
    for (let count = 0; isRunning && !exceeded; count++) {
      // Short calls are measured often. Long calls are measured less often, to save CPU time.
      await setTimeout(Math.max(count < 200 ? 10 : 50, costMs / MAX_METER_SHARE));
      const before = process.cpuUsage();
      const found = isRunning ? await meter.measure() : undefined;
      const { user, system } = process.cpuUsage(before);
      costMs = IS_GVISOR ? GVISOR_METER_COST_MS : (user + system) / 1000;
      if (isRunning) exceeded = found;
    }
    if (exceeded) killOtherProcesses();
  };
  monitor();

  const code = await exitCode;
  await Promise.race([drained, setTimeout(job.isTraced ? TRACED_DRAIN_TIMEOUT_MS : DRAIN_TIMEOUT_MS)]);
  isRunning = false;
  exceeded ??= await meter.measure();
  // In a traced run, strace outlives the script too.
  const leftovers = listOtherProcesses().filter((command) => !(job.isTraced && command.startsWith('strace ')));
  killOtherProcesses();
  await drained;
  // Only gVisor runs a skill without a seccomp filter, and its access times are not those of Linux.
  if (!exceeded && !isStopped) await sendChanges(job, hasSeccomp, overlay);
  const killed = leftovers.length > 0 ? { count: leftovers.length, commands: leftovers.slice(0, 5) } : undefined;
  const { exhausted, usage } = meter;
  const unmovable = overlay?.interceptor.unmovable;
  const discardedFiles = findDiscardedFiles(job);
  await sendRequest({ op: 'end', exitCode: code, exceeded, exhausted, unmovable, usage, killed, discardedFiles });
}

/** Runs the agent's code paths once, because code is slow the first time that it runs. */
async function warmUp(): Promise<void> {
  await new Meter({ memory: 0, cpu: 0, processes: 0, disk: 0, files: 0 }).measure();
  const child = spawn('/bin/cat', [], { env: { ...process.env }, detached: true });
  pipeline(Readable.from(['{}']), child.stdin, () => {});
  child.stdout.resume();
  await once(child, 'close');
  await sendChanges({ savedDirs: [] }, hasSeccomp);
}

async function main(): Promise<void> {
  await startProxyListener();
  const pendingJob = readAnswer<AgentJob>({ op: 'job' });
  if (!(await Promise.race([pendingJob, setTimeout(SPARE_AFTER_MS)]))) await warmUp();
  const job = await pendingJob;
  try {
    await receiveInputs(job);
  } catch (error) {
    if (Object(error).code !== 'ENOSPC') throw error;
    await sendRequest({ op: 'end', exitCode: 1, exceeded: 'disk', usage: { cpuMs: 0, peakMemoryBytes: 0 } });
    return;
  }
  await run(job);
}

main();

/** The agent serves one call. It is the same user as the skill, so the host believes nothing that it says from then on. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { PassThrough, pipeline, Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { AgentJob, MeteredLimit } from '../../../src/backends/process/protocol.ts';
import { startChild } from './child.ts';
import { receiveInputs, sendChanges } from './files.ts';
import { openRequest, sendRequest } from './host.ts';
import { Meter, readCounter } from './meter.ts';
import { startDnsServer } from './dns.ts';
import { listOtherProcesses } from './processes.ts';
import { startProxyListener } from './proxy.ts';

/** How long what the script left running, such as a `tee`, has to finish its output. */
const DRAIN_TIMEOUT_MS = 200;
/** A review wants to see what that goes on to do, as it would outside a sandbox. */
const TRACED_DRAIN_TIMEOUT_MS = 3000;
/** A container that has had no job by then is a spare. */
const SPARE_AFTER_MS = 100;

const hasSeccomp = /^Seccomp:\s*2/m.test(readFileSync('/proc/self/status', 'latin1'));

/** Every process of this user but the agent. */
function killOtherProcesses(): void {
  try {
    process.kill(-1, 'SIGKILL');
  } catch {}
}

async function run(job: AgentJob): Promise<void> {
  if (job.isTraced) await startDnsServer();
  // The skill can stop this process, so the host's clock must be running before the skill is.
  await sendRequest({ op: 'started', cpuMs: Math.ceil(readCounter('cpuMs')), hasSeccomp });
  const meter = new Meter(job.limits);
  const { exitCode, drained, kill } = startChild(job);
  let isStopped = false;
  // A runner whose function has not taken `ctx.signal` has no handler for either signal, and so ends at once.
  const stop = (cause: unknown) => {
    isStopped = true;
    kill(cause === 'timeout' ? 'SIGALRM' : 'SIGTERM');
  };
  if (job.hasRunner) json(openRequest({ op: 'await-stop' }).end()).then(stop, () => {});
  let exceeded: MeteredLimit | undefined;
  let isRunning = true;
  const monitor = async () => {
    // Most calls are short, and a long one should not spend its time on being measured.
    for (let count = 0; isRunning && !exceeded; count++) {
      await setTimeout(count < 200 ? 10 : 50);
      if (isRunning) exceeded = meter.measure();
    }
    if (exceeded) killOtherProcesses();
  };
  monitor();

  const code = await exitCode;
  await Promise.race([drained, setTimeout(job.isTraced ? TRACED_DRAIN_TIMEOUT_MS : DRAIN_TIMEOUT_MS)]);
  isRunning = false;
  exceeded ??= meter.measure();
  // In a review, the tracer outlives the script too.
  const leftovers = listOtherProcesses().filter((command) => !(job.isTraced && command.startsWith('strace ')));
  killOtherProcesses();
  await drained;
  if (!exceeded && !isStopped) await sendChanges(job.isHomePersistent);
  const killed = leftovers.length > 0 ? { count: leftovers.length, commands: leftovers.slice(0, 5) } : undefined;
  await sendRequest({ op: 'end', exitCode: code, exceeded, exhausted: meter.exhausted, usage: meter.usage, killed });
}

/** Code that runs for the first time is slow, and a spare has time on its hands. */
async function warmUp(): Promise<void> {
  new Meter({ memory: 0, cpu: 0, processes: 0, disk: 0, files: 0 }).measure();
  const child = spawn('cat', [], { env: { ...process.env }, detached: true });
  pipeline(Readable.from(['{}']), child.stdin, () => {});
  await Promise.all([json(child.stdout.pipe(new PassThrough())), once(child, 'close')]);
  await sendChanges();
}

async function main(): Promise<void> {
  await startProxyListener();
  const pendingJob = json(openRequest({ op: 'job' }).end()) as Promise<AgentJob>;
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

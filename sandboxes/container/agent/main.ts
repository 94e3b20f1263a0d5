/** The agent serves one call. It is the same user as the skill, so the host believes nothing that it says from then on. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { PassThrough, pipeline, Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { Job, MeteredLimit } from '../../../src/backends/container/protocol.ts';
import { startChild } from './child.ts';
import { bringIn, sendChanges } from './files.ts';
import { open, tell } from './host.ts';
import { Meter, read } from './meter.ts';
import { answerLookups } from './names.ts';
import { listOtherProcesses } from './processes.ts';
import { listen } from './proxy.ts';

/** How long what the script left running, such as a `tee`, has to finish its output. */
const GRACE_MS = 200;
/** A review wants to see what that goes on to do, as it would outside a sandbox. */
const WATCHED_GRACE_MS = 3000;
/** A container that has had no job by then is a spare. */
const SPARE_AFTER_MS = 100;

const hasSeccomp = /^Seccomp:\s*2/m.test(readFileSync('/proc/self/status', 'latin1'));

/** Every process of this user but the agent. */
function killTheRest(): void {
  try {
    process.kill(-1, 'SIGKILL');
  } catch {}
}

async function run(job: Job): Promise<void> {
  if (job.isWatched) await answerLookups();
  // The skill can stop this process, so the host's clock must be running before the skill is.
  await tell({ op: 'started', cpuMs: Math.ceil(read('cpuMs')), hasSeccomp });
  const meter = new Meter(job.limits);
  const { exitCode, drained, kill } = startChild(job);
  let isStopped = false;
  // A runner whose function has not taken `ctx.signal` has no handler for either signal, and so ends at once.
  const stop = (cause: unknown) => {
    isStopped = true;
    kill(cause === 'timeout' ? 'SIGALRM' : 'SIGTERM');
  };
  if (job.hasRunner) json(open({ op: 'await-stop' }).end()).then(stop, () => {});
  let over: MeteredLimit | undefined;
  let isRunning = true;
  const watch = async () => {
    // Most calls are short, and a long one should not spend its time on being measured.
    for (let count = 0; isRunning && !over; count++) {
      await setTimeout(count < 200 ? 10 : 50);
      if (isRunning) over = meter.measure();
    }
    if (over) killTheRest();
  };
  watch();

  const code = await exitCode;
  await Promise.race([drained, setTimeout(job.isWatched ? WATCHED_GRACE_MS : GRACE_MS)]);
  isRunning = false;
  over ??= meter.measure();
  // In a review, the tracer outlives the script too.
  const left = listOtherProcesses().filter((command) => !(job.isWatched && command.startsWith('strace ')));
  killTheRest();
  await drained;
  if (!over && !isStopped) await sendChanges(job.keepsHome);
  const killed = left.length > 0 ? { count: left.length, commands: left.slice(0, 5) } : undefined;
  await tell({ op: 'end', exitCode: code, over, full: meter.full, usage: meter.usage, killed });
}

/** Code that runs for the first time is slow, and a spare has time on its hands. */
async function rehearse(): Promise<void> {
  new Meter({ memory: 0, cpu: 0, processes: 0, disk: 0, files: 0 }).measure();
  const child = spawn('cat', [], { env: { ...process.env }, detached: true });
  pipeline(Readable.from(['{}']), child.stdin, () => {});
  await Promise.all([json(child.stdout.pipe(new PassThrough())), once(child, 'close')]);
  await sendChanges();
}

async function serve(): Promise<void> {
  await listen();
  const arriving = json(open({ op: 'job' }).end()) as Promise<Job>;
  if (!(await Promise.race([arriving, setTimeout(SPARE_AFTER_MS)]))) await rehearse();
  const job = await arriving;
  try {
    await bringIn(job);
  } catch (error) {
    if (Object(error).code !== 'ENOSPC') throw error;
    await tell({ op: 'end', exitCode: 1, over: 'disk', usage: { cpuMs: 0, peakMemoryBytes: 0 } });
    return;
  }
  await run(job);
}

serve();

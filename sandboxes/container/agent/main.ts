/** The agent serves one call. It is the same user as the skill, so the host believes nothing that it says from then on. */
import { json } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import type { Job, MeteredLimit } from '../../../src/backends/container/protocol.ts';
import { startChild } from './child.ts';
import { bringIn, sendChanges } from './files.ts';
import { open, tell } from './host.ts';
import { Meter, read } from './meter.ts';
import { listen } from './proxy.ts';

/** How long what the script left running, such as a `tee`, has to finish its output. */
const GRACE_MS = 200;

/** Every process of this user but the agent. */
function killTheRest(): void {
  try {
    process.kill(-1, 'SIGKILL');
  } catch {}
}

async function run(job: Job): Promise<void> {
  const meter = new Meter(job.limits);
  // The skill can stop this process, so the host's clock must be running before the skill is.
  await tell({ op: 'started', cpuMs: Math.ceil(read('cpuMs')) });
  const { exitCode, drained } = startChild(job);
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
  await Promise.race([drained, setTimeout(GRACE_MS)]);
  isRunning = false;
  over ??= meter.measure();
  killTheRest();
  await drained;
  if (!over) await sendChanges();
  await tell({ op: 'end', exitCode: code, over, full: meter.full, usage: meter.usage });
}

async function serve(): Promise<void> {
  await listen();
  const job = (await json(open({ op: 'job' }).end())) as Job;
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

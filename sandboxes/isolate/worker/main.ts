/** The worker process: takes one job at a time from the host, for one skill, until it is killed. */
import type { Job } from '../../../src/backends/isolate/protocol.ts';
import { receive, send } from './channel.ts';
import { runCheck } from './checks.ts';
import { Guest, sendEnding } from './guest.ts';
import { scan } from './scan.ts';
import { Sources } from './sources.ts';

const LIKELY_MEMORY_MB = 256;

/** In the jail the kernel ends a worker with its host. Outside it a thread does, since this one may be stuck in a loop. */
function watchHost(): Promise<void> {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  return new Promise((resolve) => new Worker(`${import.meta.dirname}/orphan-watch.js`).once('message', resolve));
}

async function serve(): Promise<never> {
  if (process.argv[3] === 'unjailed') await watchHost();
  let next: Guest | undefined = new Guest(LIKELY_MEMORY_MB);
  let sources: Sources | undefined;
  send('{"op":"ready"}');

  for (;;) {
    const { header, body } = receive();
    const job: Job = JSON.parse(header);
    if (job.type === 'check') {
      runCheck(job, body.toString());
      continue;
    }
    sources ??= new Sources(job.files ?? []);
    if (job.type === 'scan') {
      sendEnding(scan(sources, job.entry));
      continue;
    }

    // The time zone belongs to the process. Left alone, it would be the host's or the last call's.
    const zone = job.launch.env.TZ ?? 'UTC';
    if (process.env.TZ !== zone) process.env.TZ = zone;

    if (next?.memoryMb !== job.memoryMb) next?.dispose();
    const guest = next?.memoryMb === job.memoryMb ? next : new Guest(job.memoryMb);
    next = undefined;
    const linked = await guest.run(sources, job.launch, body.toString());

    if (job.prepareNext) {
      next = new Guest(job.memoryMb);
      // Between calls the host answers nothing, so only an entry whose every file is already here can be linked.
      if (linked) next.prepare(sources, job.launch.entry);
    }
    // isolated-vm frees what a disposed isolate held from Node's event loop.
    await new Promise(setImmediate);
  }
}

serve();

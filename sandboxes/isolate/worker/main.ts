/** The worker process: takes one job at a time from the host, for one skill, until it is killed. */

import type { Job, RunJob } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { receive, send } from './channel.ts';
import { runCheck } from './checks.ts';
import { Guest, sendEnding } from './guest.ts';
import { scan } from './scan.ts';
import { Sources } from './sources.ts';

const LIKELY_MEMORY_MB = 256;

let sources: Sources | undefined;
let next: Guest | undefined;
let last: { memoryMb: number; entry: string | undefined } | undefined;
let zone: string | undefined;

function prepare(): void {
  if (next || !last) return;
  next = new Guest(last.memoryMb);
  if (sources && last.entry) next.prepare(sources, last.entry);
}

async function run({ files = [], memoryMb, launch }: RunJob, input: string): Promise<void> {
  sources ??= new Sources(files);
  // The time zone belongs to the process. Left alone, it would be the host's or the last call's.
  const { TZ = 'UTC' } = launch.env;
  if (zone !== TZ) process.env.TZ = zone = TZ;

  if (next?.memoryMb !== memoryMb) next?.dispose();
  const guest = next?.memoryMb === memoryMb ? next : new Guest(memoryMb);
  next = undefined;
  const mayLoadAhead = await guest.run(sources, launch, input);
  last = { memoryMb, entry: mayLoadAhead ? launch.entry : undefined };
}

async function serve(): Promise<never> {
  next = new Guest(LIKELY_MEMORY_MB);
  send('{"op":"ready"}');

  for (;;) {
    const { header, body } = receive();
    const job: Job = parseJson(header);
    if (job.type === 'check') runCheck(job, body.toString());
    else if (job.type === 'prepare') prepare();
    else if (job.type === 'scan') {
      sources ??= new Sources(job.files);
      sendEnding(scan(sources, job.entry));
    } else {
      await run(job, body.toString());
      if (job.prepareNext) prepare();
      // isolated-vm frees what a disposed isolate held from Node's event loop.
      await new Promise(setImmediate);
    }
  }
}

serve();

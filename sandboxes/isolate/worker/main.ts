/** The entry point of a worker process, which runs the host's jobs for one skill, one at a time. */
import type { Job, RunJob } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { receive, send, sendOutcome } from './channel.ts';
import { Guest } from './guest.ts';
import { scan } from './scan.ts';
import { runCheck } from './schema-check.ts';
import { Sources } from './sources.ts';

const DEFAULT_MEMORY_MB = 256;

let sources: Sources | undefined;
let nextGuest: Guest | undefined;
let lastRun: { memoryMb: number; entry: string | undefined } | undefined;
let timeZone: string | undefined;

function prepareNextGuest(): void {
  if (nextGuest || !lastRun) return;
  nextGuest = new Guest(lastRun.memoryMb);
  if (sources && lastRun.entry) nextGuest.prepare(sources, lastRun.entry);
}

async function run({ files = [], links, memoryMb, launch }: RunJob, input: string): Promise<void> {
  sources ??= new Sources(files);
  if (links) sources.resolver.links = links;
  // The time zone is process-wide. Unless it is set for each call, it would be the host's or the previous call's.
  const { TZ = 'UTC' } = launch.env;
  if (timeZone !== TZ) process.env.TZ = timeZone = TZ;

  if (nextGuest?.memoryMb !== memoryMb) nextGuest?.dispose();
  const guest = nextGuest?.memoryMb === memoryMb ? nextGuest : new Guest(memoryMb);
  nextGuest = undefined;
  const canPrecompile = await guest.run(sources, launch, input);
  lastRun = { memoryMb, entry: canPrecompile ? launch.entry : undefined };
}

async function serve(): Promise<never> {
  nextGuest = new Guest(DEFAULT_MEMORY_MB);
  send('{"op":"ready"}');

  for (;;) {
    const { header, body } = receive();
    const job: Job = parseJson(header);
    if (job.type === 'check') runCheck(job, body.toString());
    else if (job.type === 'prepare') prepareNextGuest();
    else if (job.type === 'scan') {
      sources ??= new Sources(job.files);
      sendOutcome(scan(sources, job.entry));
    } else {
      await run(job, body.toString());
      if (job.prepareNext) prepareNextGuest();
      // isolated-vm frees the memory of a disposed isolate only when Node's event loop runs.
      await new Promise(setImmediate);
    }
  }
}

serve();

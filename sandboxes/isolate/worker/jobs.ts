/** Runs the host's jobs, and keeps what they have in common: the skill's sources, and the next call's isolate. */
import { setImmediate } from 'node:timers/promises';
import type { Job, RunJob } from '../../../src/backends/isolate/protocol.ts';
import { parseJson } from '../../../src/json.ts';
import { receive, sendOutcome } from './channel.ts';
import { Guest } from './guest.ts';
import { scan } from './scan.ts';
import { runCheck } from './schema-check.ts';
import { Sources } from './sources.ts';

export const DEFAULT_MEMORY_MB = 256;

export class JobRunner {
  #sources: Sources | undefined;
  #nextGuest: Guest | undefined = new Guest(DEFAULT_MEMORY_MB);
  #lastRun: { memoryMb: number; entry: string | undefined } | undefined;
  #timeZone: string | undefined;

  /** Blocks until the host sends a job. */
  async runNext(): Promise<void> {
    const { header, body } = receive();
    const job: Job = parseJson(header);
    if (job.type === 'check') runCheck(job, body.toString());
    else if (job.type === 'prepare') this.#prepareNextGuest();
    else if (job.type === 'scan') {
      this.#sources ??= new Sources(job.files);
      sendOutcome(scan(this.#sources, job.entry));
    } else {
      await this.#run(job, body.toString());
      if (job.prepareNext) this.#prepareNextGuest();
      // isolated-vm frees the memory of a disposed isolate only when Node's event loop runs.
      await setImmediate();
    }
  }

  #prepareNextGuest(): void {
    if (this.#nextGuest || !this.#lastRun) return;
    this.#nextGuest = new Guest(this.#lastRun.memoryMb);
    if (this.#sources && this.#lastRun.entry) this.#nextGuest.prepare(this.#sources, this.#lastRun.entry);
  }

  async #run({ files = [], links, memoryMb, launch }: RunJob, input: string): Promise<void> {
    this.#sources ??= new Sources(files);
    if (links) this.#sources.resolver.links = links;
    // The time zone is process-wide. Unless it is set for each call, it would be the host's or the previous call's.
    const { TZ = 'UTC' } = launch.env;
    if (this.#timeZone !== TZ) process.env.TZ = this.#timeZone = TZ;

    const prepared = this.#nextGuest;
    this.#nextGuest = undefined;
    if (prepared?.memoryMb !== memoryMb) prepared?.dispose();
    const guest = prepared?.memoryMb === memoryMb ? prepared : new Guest(memoryMb);
    const canPrecompile = await guest.run(this.#sources, launch, input);
    this.#lastRun = { memoryMb, entry: canPrecompile ? launch.entry : undefined };
  }
}

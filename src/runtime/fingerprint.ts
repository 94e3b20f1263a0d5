/** Tells whether two calls are the same. */
import { hash } from 'node:crypto';
import { Journal } from '../broker/journal.ts';
import type { Execution, Host, Job } from './execution.ts';
import { examineInputFiles } from './input-files.ts';
import { fingerprintOf, fingerprintOfRequest } from './sameness.ts';

async function hashFiles(host: Host, job: Job) {
  const files = await examineInputFiles(host, job, 'hashes', { journal: new Journal('') });
  return files.map(({ path, sha256 }) => [path, sha256]);
}

/** All that the caller has asked for. A stream that is still arriving equals nothing. Only files need the skill. */
export async function fingerprintOfCall(
  host: Host,
  { call, meta }: Execution,
  job: () => Job | Promise<Job>,
): Promise<string> {
  const { input, stdin, liveStdin, files } = call;
  const ofStdin = stdin ? hash('sha256', stdin) : !input && liveStdin && meta.executionId;
  return fingerprintOf([
    fingerprintOfRequest(call),
    ofStdin,
    files.length > 0 ? await hashFiles(host, await job()) : [],
  ]);
}

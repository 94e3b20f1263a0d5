/** Tells whether two calls are the same. */
import { hash } from 'node:crypto';
import { bringIn } from '../broker/files/bring-in.ts';
import { FileTree } from '../broker/files/tree.ts';
import { Journal } from '../broker/journal.ts';
import type { Execution, Host, Job } from './execution.ts';
import { filesToBring } from './off-limits.ts';
import { fingerprintOf, fingerprintOfRequest } from './sameness.ts';

/** They are copied as for a run, so the same limits bound the work. */
async function hashFiles(host: Host, { execution: { call, signal }, skill, policy }: Job) {
  const journal = new Journal('');
  const tree = new FileTree(skill.snapshot, policy.limits, journal);
  const brought = await bringIn(tree, await filesToBring(host, call), journal, signal).finally(() =>
    tree.store.remove(),
  );
  return brought.map(({ path, sha256 }) => [path, sha256]);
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

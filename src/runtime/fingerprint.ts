/** Tells whether two calls are the same. */
import { hash } from 'node:crypto';
import { bringIn } from '../broker/files/bring-in.ts';
import { FileTree } from '../broker/files/tree.ts';
import { Journal } from '../broker/journal.ts';
import { resolvePolicy } from '../policy/effective.ts';
import type { Execution, Host } from './execution.ts';
import { findSkill } from './find.ts';
import { fingerprintOf, fingerprintOfRequest } from './sameness.ts';

/** They are copied as for a run, so the same limits bound the work. */
async function hashFiles(host: Host, { call, signal }: Execution) {
  const { skill } = await findSkill(host, call);
  const journal = new Journal('');
  const tree = new FileTree(skill.snapshot, resolvePolicy(host.policy, skill, call.grants).limits, journal);
  const brought = await bringIn(tree, call, journal, signal).finally(() => tree.store.remove());
  return brought.map(({ path, sha256 }) => [path, sha256]);
}

/** What the caller has asked for, whichever version would answer. A stream that is still arriving equals nothing. */
export async function fingerprintOfCall(host: Host, execution: Execution): Promise<string> {
  const { call, meta } = execution;
  const { input, stdin, liveStdin, files } = call;
  const ofStdin = stdin ? hash('sha256', stdin) : !input && liveStdin && meta.executionId;
  return fingerprintOf([fingerprintOfRequest(call), ofStdin, files.length > 0 ? await hashFiles(host, execution) : []]);
}

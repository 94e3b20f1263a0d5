/** Hashes a whole call, including stdin and file contents, so that idempotency keys and tasks can detect a repeat. */
import { hash } from 'node:crypto';
import { hashValue } from '../../approvals/hash.ts';
import { EventLog } from '../../broker/event-log.ts';
import { hashRequest } from '../call.ts';
import type { Execution, ResolvedCall } from '../execution.ts';
import { hashInputFiles } from '../input-files.ts';
import type { RuntimeServices } from '../services.ts';

async function hashFiles(services: RuntimeServices, resolved: ResolvedCall) {
  // The pipeline reads the files again, and reports their events and warnings then.
  const files = await hashInputFiles(services, { ...resolved, eventLog: new EventLog('') });
  return files.map(({ path, sha256 }) => [path, sha256]);
}

/** `resolve` is called only if the call has files, which are read under the skill's limits. */
export async function hashCall(
  services: RuntimeServices,
  { call, meta }: Execution,
  resolve: () => Promise<ResolvedCall>,
): Promise<string> {
  const { input, stdin, liveStdin, files } = call;
  // The content of a live stream is unknown, so the execution id stands in for it and makes the hash unique.
  const stdinHash = stdin ? hash('sha256', stdin) : !input && liveStdin && meta.executionId;
  return hashValue([hashRequest(call), stdinHash, files.length > 0 ? await hashFiles(services, await resolve()) : []]);
}

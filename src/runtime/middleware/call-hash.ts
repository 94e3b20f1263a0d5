/** Tells whether two calls are the same. */
import { hash } from 'node:crypto';
import { hashRequest, hashValue } from '../../approvals/hash.ts';
import { EventLog } from '../../broker/event-log.ts';
import { inspectInputFiles } from '../input-files.ts';
import type { Execution, ResolvedCall, RuntimeServices } from '../services.ts';

async function hashFiles(services: RuntimeServices, resolved: ResolvedCall) {
  const files = await inspectInputFiles(services, resolved, 'hashes', { journal: new EventLog('') });
  return files.map(({ path, sha256 }) => [path, sha256]);
}

/** All that the caller has asked for. A stream that is still arriving equals nothing. Only files need the skill. */
export async function hashCall(
  services: RuntimeServices,
  { call, meta }: Execution,
  resolved: () => ResolvedCall | Promise<ResolvedCall>,
): Promise<string> {
  const { input, stdin, liveStdin, files } = call;
  const ofStdin = stdin ? hash('sha256', stdin) : !input && liveStdin && meta.executionId;
  return hashValue([hashRequest(call), ofStdin, files.length > 0 ? await hashFiles(services, await resolved()) : []]);
}

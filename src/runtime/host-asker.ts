/** Sets up who is asked about the unlisted hosts of one run, and what a queued answer covers. */
import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import type { PlannedRun } from '../approvals/context.ts';
import { hashValue } from '../approvals/hash.ts';
import { describeAccess } from '../approvals/request.ts';
import { HostApproval } from '../approvals/unlisted-hosts.ts';
import type { HostAsker } from '../broker/host-questions.ts';
import { isDirect, type ResolvedCall, rootOf } from './execution.ts';

const listWithAncestors = (resolved: ResolvedCall): ResolvedCall[] => [
  resolved,
  ...(resolved.parent ? listWithAncestors(resolved.parent.execution) : []),
];

/** Returns undefined unless the policy says `network.unlisted: ask`. */
export function createHostAsker(resolved: ResolvedCall, getRun: () => PlannedRun): HostAsker | undefined {
  const { policy, approval, clock, hostDecisions } = resolved;
  if (policy.network.unlisted !== 'ask') return undefined;
  const { context } = approval;
  const root = rootOf(resolved);
  const { hostApprover, presentQueued, stdin, files, workspace } = root.call;
  // A skill can pass on what it has read to the skills that it calls.
  const chain = listWithAncestors(resolved);
  const exposure = {
    hasSecret: chain.some((link) => link.policy.secrets.size > 0),
    hasWorkspace: chain.some((link) => link.call.workspace !== undefined && link.policy.workspace?.access !== 'none'),
  };
  const readable = chain.map((link) => [describeAccess(link.policy).secrets, link.policy.env, link.policy.workspace]);
  // The contents of files are left out: the run that asked may itself have changed them, as it does in a kept HOME.
  const fingerprint = hashValue([
    ...['host', context.digest, context.via, context.hashRootRequest(), readable, exposure],
    ...[stdin && hash('sha256', stdin), files.map((file) => resolve(file)), workspace && resolve(workspace)],
  ]);
  return new HostApproval({
    ...context,
    ...{ clock, fingerprint, exposure, presentQueued, getRun },
    approver: hostApprover ?? context.approver,
    decisions: hostDecisions,
    // A review, a skill's own tests and a health probe run code that nobody has chosen to trust with a new host.
    mayAsk: !isDirect(root),
  });
}

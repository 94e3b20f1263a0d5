/** Gets the permission to write protected paths: from the policy, a flag, memory, or a person who can be asked. */
import { join } from 'node:path';
import type { ChangedFile } from '../broker/envelope.ts';
import { type Change, toChangedFiles } from '../changes/change-set.ts';
import { findProtectedChanges, findSkillStateDirs } from '../changes/permissions.ts';
import type { DirPreview } from '../changes/preview.ts';
import type { ContentSource } from '../changes/staging.ts';
import { parseExactly } from '../json.ts';
import { type ResolvedCall, type RuntimeServices, rootOf } from '../runtime/services.ts';
import { askApprover } from './call-approval.ts';
import { hashRequest } from './hash.ts';
import { describeCall, type PlannedRun } from './request.ts';

/** What a request of the kind `files` is about. */
export interface RequestedChanges {
  /** The output folder. All other paths are relative to it. */
  folder: string;
  files: ChangedFile[];
  /** The paths that need the approval. */
  protectedPaths: string[];
  /** A unified diff of those paths. */
  diff: string;
  /** The skill's own state folders among them. An approval also lets this version write those from now on. */
  remembered: string[];
}

interface Pending {
  preview: DirPreview;
  changes: Change[];
  source: ContentSource;
  /** False where the set would be held whatever the answer. */
  mayAsk: boolean;
  question: PlannedRun;
}

/** Returns the changes that need a permission which the call has not got. */
export async function approveFiles(
  services: RuntimeServices,
  resolved: ResolvedCall,
  pending: Pending,
): Promise<Change[]> {
  const { preview, changes, source, mayAsk, question } = pending;
  const { execution, skill, policy } = resolved;
  const { call, eventLog, signal } = execution;
  const { approvals, denials } = services.store;
  const { root } = preview.host;
  const kind = 'files';
  const protectedWith = (stateFolders: string[]) =>
    findProtectedChanges(preview, changes, policy.changes?.allow ?? [], stateFolders);

  const needed = await protectedWith([]);
  if (needed.length === 0) return [];
  // A denial of these changes outranks a folder that is remembered later. It does not keep the call from running.
  const cause = `${kind} ${hashRequest(rootOf(execution).call)}`;
  const identity = { caller: call.caller, skill: skill.name, callHash: cause, cause };
  const isRemembered = (name: string) => approvals.isRemembered(skill.digest, kind, [join(root, name)]);
  const known = denials.find(identity) ? [] : findSkillStateDirs(needed).filter(isRemembered);
  const missing = known.length > 0 ? await protectedWith(known) : needed;
  if (missing.length === 0) {
    eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'memory' });
    return [];
  }
  if (call.approve.includes(kind) && !denials.isRecent(identity, services.policy.approvals.expire)) {
    eventLog.emit({ type: 'approval.requested', kind });
    eventLog.emit({ type: 'approval.decided', kind, approved: true, by: 'flag' });
    return [];
  }
  if (!mayAsk || !services.approver || rootOf(execution).purpose === 'probe') return missing;

  // A dot-folder that was there before is some other program's, unless it has the skill's name.
  const remembered = findSkillStateDirs(missing).filter(
    (name) => !preview.host.kindOf(name) || name === `.${skill.name}`,
  );
  const { formatDiff: diffOf } = await import('../changes/diff.ts');
  const requested: RequestedChanges = {
    folder: root,
    files: changes.flatMap(toChangedFiles),
    protectedPaths: missing.map(({ path }) => path),
    diff: await diffOf(missing, root, source),
    remembered,
  };
  eventLog.emit({ type: 'approval.requested', kind });
  const request = { kind, ...describeCall(resolved, question, parseExactly), changes: requested, signal } as const;
  // The skill has run, so a question that fails or is canceled must not lose its work: the set is held.
  const approved = await askApprover(services.approver, { ...request, roles: [] }).catch(() => false);
  eventLog.emit({ type: 'approval.decided', kind, approved, by: 'person' });
  if (!approved) {
    denials.add(identity, []);
    return missing;
  }
  denials.remove(identity);
  const folders = remembered.map((name) => join(root, name));
  approvals.remember({ skill: skill.name, digest: skill.digest, kind, by: 'the person asked' }, folders);
  return [];
}

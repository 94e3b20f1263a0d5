/** Whether a skill may be called at all, and the approvals that a call needs first. */
import { hash } from 'node:crypto';
import { once } from 'node:events';
import type { Program } from '../backends/backend.ts';
import type { ApprovalKind } from '../broker/events.ts';
import type { FileRecord } from '../broker/files/bring-in.ts';
import type { Journal } from '../broker/journal.ts';
import { messageOf, SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { formatHostPattern } from '../policy/hosts.ts';
import { formatLimits } from '../policy/limits.ts';
import { describeRule } from '../policy/network.ts';
import { noSkillAt } from '../skill/loader.ts';
import type { Skill } from '../skill/skill.ts';
import type { Invocation } from './input.ts';
import type { Call } from './options.ts';

/** Exactly what would run. It is all fixed, and the files are copied, before anyone is asked. */
export interface ApprovalRequest {
  kind: ApprovalKind;
  executionId: string;
  skill: string;
  digest: string;
  /** One of these two is null. */
  script: string | null;
  command: string | null;
  input: unknown;
  args: string[];
  stdin: { bytes: number; sha256: string } | null;
  files: FileRecord[];
  /** The packages that would be downloaded first. */
  downloads: string[];
  /** Who may answer. Only the kind `dangerous` has any, and it is for the listener to hold to them. */
  roles: string[];
  access: {
    tier: 'read' | 'write' | 'dangerous';
    /** All that the call may reach, as a policy would write it. */
    network: string[];
    /** Those of the hosts that only the manifest asks for. A yes of the kind `network` grants them. */
    declaredHosts: string[];
    secrets: { name: string; hosts: string[]; exposed: boolean }[];
    limits: Record<string, string>;
  };
  /** Fires if the call is canceled while the question is open. */
  signal: AbortSignal;
}

export type Approver = (request: ApprovalRequest) => boolean | Promise<boolean>;

/** To an agent, a skill that it may not see is the same as one that does not exist. */
export function requireVisible({ visibility }: EffectivePolicy, { target }: Call): void {
  if (visibility !== 'visible') throw noSkillAt(target);
}

export function requireCallable({ name }: Skill, policy: EffectivePolicy): void {
  if (policy.visibility === 'disabled') {
    throw new SandboxError(
      'SKILL_UNAVAILABLE',
      `The skill ${name} is disabled.`,
      'Use another skill. To enable it, remove "visibility: disabled" from the policy or its manifest.',
    );
  }
  if (policy.approval === 'deny') {
    const hint = `No flag allows it. To allow it after a yes, set "tiers: {${policy.tier}: {approval: confirm}}" in the policy.`;
    throw new SandboxError(
      'PERMISSION_DENIED',
      `The policy refuses skills of the tier ${policy.tier}, such as ${name}.`,
      hint,
    );
  }
}

/** A skill with an entry has said how it is to be called, and a model is held to that unless the policy says otherwise. */
export function requireCommands(
  { name, script, entry }: Skill,
  { commands }: EffectivePolicy,
  { command }: Call,
): void {
  if (commands === 'allow' || entry === undefined || (command === undefined && script === entry)) return;
  const hint = 'Call the skill itself. To allow its other scripts and commands, set "commands: allow" in the policy.';
  throw new SandboxError('PERMISSION_DENIED', `Only the entry of ${name} may be run.`, hint);
}

export function approvalsNeeded(
  { approval, hostsToApprove, install }: EffectivePolicy,
  downloads: string[] = [],
): ApprovalKind[] {
  const forTier: ApprovalKind[] =
    approval === 'double' ? ['call', 'dangerous'] : approval === 'confirm' ? ['call'] : [];
  const forHosts: ApprovalKind[] = hostsToApprove.length > 0 ? ['network'] : [];
  const forPackages: ApprovalKind[] = install === 'ask' && downloads.length > 0 ? ['install'] : [];
  return [...forTier, ...forHosts, ...forPackages];
}

export function describeAccess(policy: EffectivePolicy): ApprovalRequest['access'] {
  return {
    tier: policy.tier,
    network: policy.network.allow.map((rule) => describeRule(rule).replace(/^"(.*)"$/, '$1')),
    declaredHosts: policy.hostsToApprove.map(formatHostPattern),
    secrets: Array.from(policy.secrets, ([name, { hosts, expose }]) => ({
      name,
      hosts: hosts.map(formatHostPattern),
      exposed: expose,
    })),
    limits: formatLimits(policy.limits),
  };
}

interface Question {
  skill: Skill;
  program: Program;
  downloads: string[];
  policy: EffectivePolicy;
  invocation: Invocation;
  files: FileRecord[];
  journal: Journal;
  signal: AbortSignal;
}

function toRequest(
  kind: ApprovalKind,
  { skill, program, downloads, policy, invocation, files, journal, signal }: Question,
): ApprovalRequest {
  const { input, args, stdin } = invocation;
  return {
    kind,
    executionId: journal.executionId,
    skill: skill.name,
    digest: skill.digest,
    script: program.script ?? null,
    command: program.command ?? null,
    downloads: [...downloads],
    input: input && JSON.parse(input.toString()),
    args: [...args],
    stdin:
      stdin === input || !Buffer.isBuffer(stdin) || stdin.length === 0
        ? null
        : { bytes: stdin.length, sha256: hash('sha256', stdin) },
    files: files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 })),
    roles: kind === 'dangerous' ? [...policy.roles] : [],
    access: describeAccess(policy),
    signal,
  };
}

/** Only `true` is a yes. */
async function ask(approver: Approver, request: ApprovalRequest): Promise<boolean> {
  const { signal } = request;
  signal.throwIfAborted();
  try {
    return (await Promise.race([once(signal, 'abort'), approver(request)])) === true;
  } catch (error) {
    throw new SandboxError(
      'APPROVAL_DENIED',
      `Asking for approval failed, which counts as a no: ${messageOf(error)}`,
      'Correct the onApproval listener.',
    );
  } finally {
    // A canceled call is reported as that, whatever became of the question.
    signal.throwIfAborted();
  }
}

export async function approve(
  question: Question,
  given: ApprovalKind[],
  approver: Approver | undefined,
): Promise<void> {
  const { skill, policy, journal, downloads } = question;
  const kinds = approvalsNeeded(policy, downloads);
  const missing = kinds.filter((kind) => !given.includes(kind));
  if (missing.length > 0 && !approver) {
    const why = {
      call: `as its tier is ${policy.tier}`,
      dangerous: 'a second time',
      network: `to reach ${policy.hostsToApprove.map(formatHostPattern).join(', ')}`,
      install: `to download ${downloads.join(', ').slice(0, 500)}`,
    };
    const message = `The skill ${skill.name} needs a person's approval (${missing.map((kind) => why[kind]).join('; ')}), and there is nobody to ask. Nothing was run.`;
    const hint = `Ask the person in charge. They can run it on a terminal, or with --approve ${kinds.join(',')}.`;
    throw new SandboxError('APPROVAL_REQUIRED', message, hint, {
      kinds: missing,
      downloads,
      access: describeAccess(policy),
    });
  }
  for (const kind of kinds) {
    journal.emit({ type: 'approval.requested', kind });
    const byFlag = given.includes(kind);
    const approved = byFlag || (approver !== undefined && (await ask(approver, toRequest(kind, question))));
    journal.emit({ type: 'approval.decided', kind, approved, by: byFlag ? 'flag' : 'person' });
    if (!approved) {
      throw new SandboxError(
        'APPROVAL_DENIED',
        `Approval of the kind "${kind}" was refused for ${skill.name}. Nothing was run.`,
        'Do not repeat the call. Ask the person what they want instead.',
        { kind },
      );
    }
  }
}

/** Whether a skill may be called at all, and what a person is shown who is to approve a call. */
import { hash } from 'node:crypto';
import type { Invocation, Program } from '../backends/backend.ts';
import type { ApprovalKind } from '../broker/events.ts';
import type { FileRecord } from '../broker/files/import-files.ts';
import { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { formatHostPattern } from '../policy/hosts.ts';
import { formatLimits } from '../policy/limits.ts';
import { formatHostRule } from '../policy/network.ts';
import type { Call } from '../runtime/call.ts';
import type { ResolvedCall } from '../runtime/services.ts';
import type { Skill } from '../skill/skill.ts';
import type { RequestedChanges } from './protected-changes.ts';

/** Exactly what would run. It is all fixed, and the files are copied, before anyone is asked. */
export interface ApprovalRequest {
  kind: ApprovalKind;
  executionId: string;
  caller: string;
  /** The skill that makes this call, or that this one is the fallback of. */
  via: { skill: string; digest: string } | null;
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
  /** Only for the kind `files`, which is asked after the run: the changes that would be saved. */
  changes?: RequestedChanges;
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
    env: Record<string, string>;
    /** Globs over the names of the skills that it may call. */
    calls: string[];
    home: 'fresh' | 'kept';
  };
  /** Fires if the call is canceled while the question is open. */
  signal: AbortSignal;
}

export type Approver = (request: ApprovalRequest) => boolean | Promise<boolean>;

export function assertCallable({ name }: Skill, policy: EffectivePolicy): void {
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
export function assertCommandAllowed(
  { name, script, entry }: Skill,
  { commands }: EffectivePolicy,
  { command }: Call,
): void {
  if (commands === 'allow' || entry === undefined || (command === undefined && script === entry)) return;
  const hint = 'Call the skill itself. To allow its other scripts and commands, set "commands: allow" in the policy.';
  throw new SandboxError('PERMISSION_DENIED', `Only the entry of ${name} may be run.`, hint);
}

export function assertInputOnly({ name }: Skill, { command, files, stdin }: Call): void {
  if (command === undefined && files.length === 0 && !stdin) return;
  throw new SandboxError(
    'INVALID_INPUT',
    `${name} is a function of the host's, and takes only an input.`,
    'Leave out the files, the command and stdin.',
  );
}

export function requiredApprovals(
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
    network: policy.network.allow.map((rule) => formatHostRule(rule).replace(/^"(.*)"$/, '$1')),
    declaredHosts: policy.hostsToApprove.map(formatHostPattern),
    secrets: Array.from(policy.secrets, ([name, { hosts, expose }]) => ({
      name,
      hosts: hosts.map(formatHostPattern),
      exposed: expose,
    })),
    limits: formatLimits(policy.limits),
    env: { ...policy.env },
    calls: [...policy.calls.allow],
    home: policy.home,
  };
}

/** What the pipeline has fixed by the time that it asks. */
export interface PlannedRun {
  program: Program;
  downloads: string[];
  invocation: Invocation;
  files: FileRecord[];
}

/** What would run, whatever the kind of the question. */
export type ApprovalSubject = Omit<ApprovalRequest, 'kind' | 'changes' | 'roles' | 'signal'>;

export function describeCall(
  { execution, skill, policy }: ResolvedCall,
  { program, downloads, invocation, files }: PlannedRun,
  readInput: (json: string) => unknown,
): ApprovalSubject {
  const { input, args, stdin } = invocation;
  const { meta, call, parent } = execution;
  return {
    executionId: meta.executionId,
    caller: call.caller,
    via: parent ? { skill: parent.skill.name, digest: parent.skill.digest } : null,
    skill: skill.name,
    digest: skill.digest,
    script: program.script ?? null,
    command: program.command ?? null,
    downloads: [...downloads],
    input: input && readInput(String(input)),
    args: [...args],
    stdin:
      stdin === input || !Buffer.isBuffer(stdin) || stdin.length === 0
        ? null
        : { bytes: stdin.length, sha256: hash('sha256', stdin) },
    files: files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 })),
    access: describeAccess(policy),
  };
}

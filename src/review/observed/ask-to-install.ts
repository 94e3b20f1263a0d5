/** Asks a person one question about the packages of all of a review's calls, where a call would ask about its own. */
import { randomUUID } from 'node:crypto';
import { askApprover } from '../../approvals/context.ts';
import { PROMPTED_PERSON, rememberGrants } from '../../approvals/grants.ts';
import { type ApprovalSubject, describeAccess } from '../../approvals/request.ts';
import type { Program } from '../../backends/backend.ts';
import { installsPackages } from '../../backends/backends.ts';
import { EventLog } from '../../broker/event-log.ts';
import { SandboxError } from '../../errors.ts';
import { findDependencies } from '../../packages/dependencies.ts';
import { type Download, listMissing } from '../../packages/downloads.ts';
import { findInferredPackages } from '../../packages/infer-lazily.ts';
import type { RunContext } from './observe.ts';

/** Returns the packages of each program that lacks one, without repeats. */
async function listNeeded({ runtime, skill, policy, options }: RunContext, programs: Program[], signal: AbortSignal) {
  const { backends } = runtime.services;
  const needed = new Map<string, Download>();
  for (const program of programs) {
    const inferred = await findInferredPackages({ ...program, skill, policy });
    const { pip, npm } = findDependencies(skill, program.script, policy);
    if (inferred.length + pip.length === 0 && !npm) continue;
    const spec = { ...program, skill, policy, signal, inferred };
    try {
      const choice = await backends.choose(spec, options.backend);
      if (!installsPackages(choice.backend)) continue;
      const { downloads } = await backends.prepare(choice, spec, new EventLog(randomUUID()));
      for (const each of listMissing(downloads).length > 0 ? downloads : []) needed.set(each.name, each);
    } catch (error) {
      // The call will meet the same error, and the report will have it.
      if (!(error instanceof SandboxError) || signal.aborted) throw error;
    }
  }
  return [...needed.values()];
}

/** An approval is remembered for the skill's digest, as a call's is, and that is how the review's calls get it. */
export async function askToInstall(context: RunContext, programs: Program[]): Promise<void> {
  const { runtime, skill, policy, options } = context;
  const { approver, store } = runtime.services;
  if (!approver || policy.install === 'deny') return;
  const { signal = new AbortController().signal } = options;
  const isAllowed = policy.install === 'allow' || options.approve?.includes('install');
  const needsQuestion = ({ name, isGuessed }: Download) =>
    (isGuessed || !isAllowed) && !store.approvals.isRemembered(skill.digest, 'install', [name]);
  const needed = await listNeeded(context, programs, signal);
  if (!needed.some(needsQuestion)) return;
  const subject: ApprovalSubject = {
    executionId: randomUUID(),
    caller: options.caller ?? 'local',
    via: null,
    skill: skill.name,
    digest: skill.digest,
    ...{ script: null, command: null, input: undefined, args: [], stdin: null, files: [] },
    downloads: needed.map(({ name }) => name),
    packages: needed.map(({ name, source, isGuessed }) => ({ name, source, isGuessed })),
    // The runs reach no real host and get no real secret.
    access: { ...describeAccess(policy), network: [], declaredHosts: [], secrets: [] },
  };
  if (await askApprover(approver, { kind: 'install', ...subject, roles: [], signal }))
    rememberGrants(store.approvals, subject, ['install'], PROMPTED_PERSON);
}

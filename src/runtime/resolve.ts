/** Finds the skill that a call names, and works out the policy and approval that apply to it. */
import { existsSync } from 'node:fs';
import { CallApproval } from '../approvals/call-approval.ts';
import type { CatalogEntry } from '../catalog/entry.ts';
import { chooseVersion, requireVersion } from '../catalog/rollout.ts';
import { abbreviateList } from '../display-text.ts';
import { SandboxError } from '../errors.ts';
import {
  type EffectivePolicy,
  listNames,
  matchesAnyGlob,
  type PolicySubject,
  resolvePolicy,
} from '../policy/effective.ts';
import type { Policy } from '../policy/policy.ts';
import { DEFAULT_WORKSPACE, maxByOrder, TIERS } from '../policy/settings.ts';
import { skillNotFoundError } from '../skill/loader.ts';
import { addSourcePath, listScripts, type Skill, withScript } from '../skill/skill.ts';
import { foldName, SKILL_NAME_PATTERN } from '../skill-name.ts';
import { type Call, hashRequest } from './call.ts';
import { type Execution, findFailedCall, type ResolvedCall, rootOf } from './execution.ts';
import type { RuntimeServices } from './services.ts';

type SkillQuery = Pick<Call, 'target' | 'root' | 'byName' | 'forAgent' | 'caller' | 'taskId'> & {
  purpose?: Call['purpose'];
  only?: Call['only'];
  /** If the root call has requested approval for one version of the skill, a rollout picks that version. */
  rootCall?: Call;
};
type FoundSkill = { skill: Skill; origin: string };

/** `name`, `name@version` or `name/script`. */
const TARGET_PATTERN = new RegExp(`^(${SKILL_NAME_PATTERN})(?:@([^/]+))?(?:/(.+))?$`, 'u');

function parseTarget(target: string): { name?: string; version?: string; script?: string } {
  const [, name, version, script] = TARGET_PATTERN.exec(target.replace(/^[^@/]+/, foldName)) ?? [];
  return { name, version, script };
}

/** The error is the same for a skill that does not exist and for one that the caller may not see. */
function notFoundError({ target, byName }: SkillQuery): SandboxError {
  if (!byName && !parseTarget(target).name) return skillNotFoundError(target);
  if (!byName) return skillNotFoundError(target, 'no such file or directory, and no such name in the catalog');
  const message = `There is no skill ${target.slice(0, 300)} in the catalog.`;
  return new SandboxError('NOT_FOUND', message, 'List or search the catalog for the names that it has.');
}

const MAX_NAMED_CANDIDATES = 20;

/** A name that several skills share. Its message names only those that the caller may know of. */
class AmbiguousNameError extends SandboxError {}

async function ambiguousNameError(
  services: RuntimeServices,
  call: SkillQuery,
  name: string,
  candidates: CatalogEntry[],
  isOperator: boolean,
): Promise<SandboxError> {
  const known: CatalogEntry[] = [];
  for (const entry of candidates)
    if (isOperator ? isInScope(call.only, entry.name) : await isKnownToAgents(services, entry.name, call.only))
      known.push(entry);
  if (known.length === 0) return notFoundError(call);
  const [names, paths] = [known.map((entry) => entry.name), known.map(({ sources }) => sources[0])];
  const list = abbreviateList(
    isOperator ? names.map((each, index) => `${each} (${paths[index]})`) : names,
    MAX_NAMED_CANDIDATES,
  );
  const hint = `Call one by its full name, such as ${names[0]}.`;
  if (!isOperator)
    return new AmbiguousNameError('NOT_FOUND', `No skill has just the name ${name}. There is: ${list}.`, hint, {
      names,
    });
  return new AmbiguousNameError('INVALID_SKILL', `More than one skill is named ${name}: ${list}.`, hint, {
    names,
    paths,
  });
}

async function findInCatalog(
  services: RuntimeServices,
  call: SkillQuery,
  name: string,
  version?: string,
  isSecondTry = false,
): Promise<FoundSkill> {
  const { catalog, store } = services;
  // Neither a model nor a skill may pick a version, or learn the host's paths from an error.
  const isOperator = !call.forAgent && call.purpose !== 'nested' && call.purpose !== 'fallback';
  if (version !== undefined && !isOperator) throw notFoundError(call);
  const entry = version === undefined ? await catalog.lookUp(name, isSecondTry) : undefined;
  if (entry && 'candidates' in entry)
    throw await ambiguousNameError(services, call, name, entry.candidates, isOperator);
  if (entry && !('kind' in entry)) {
    if (!isOperator) throw notFoundError(call);
    throw new SandboxError('INVALID_SKILL', `${entry.paths[0]}: ${entry.message}`, entry.hint, { paths: entry.paths });
  }
  if (entry && entry.kind !== 'added') {
    const skill = await catalog.load(entry).catch((error) => (isSecondTry ? Promise.reject(error) : undefined));
    const parentDigests = await catalog.getParentDigests(entry, services.policy);
    if (skill?.name === entry.name) return { skill: { ...skill, parentDigests }, origin: entry.sources[0] };
    if (isSecondTry) throw notFoundError(call);
    // The skill has changed on disk since the catalog was scanned, so scan again.
    return findInCatalog(services, call, name, version, true);
  }
  const stored =
    version === undefined
      ? entry && chooseVersion(store, entry.ownName, call, () => (call.rootCall ? hashRequest(call.rootCall) : ''))
      : requireVersion(store, name, version);
  if (!stored) throw notFoundError(call);
  const skill = await catalog.loadVersion(stored);
  const aliases = [...new Set([...(entry?.aliases ?? []), ...(skill.aliases ?? [])])];
  const names = entry && { name: entry.name, aliases, namesakes: entry.namesakes };
  return { skill: { ...skill, ...names }, origin: stored.origin };
}

/** A target that exists on disk is taken as a path, unless the call is `byName`. */
export async function findSkill(services: RuntimeServices, call: SkillQuery): Promise<FoundSkill> {
  const { target, root, byName } = call;
  const { name, version, script } = parseTarget(target);
  if (!byName && (name === undefined || root !== undefined || existsSync(target))) {
    const skill = await services.loader.load(target, root);
    const { location } = skill;
    return {
      skill: services.catalog.withQualifiedNames(addSourcePath(skill, target)),
      origin: location.folder ?? location.file,
    };
  }
  if (name === undefined) throw notFoundError(call);
  const found = await findInCatalog(services, call, name, version);
  const skill = script === undefined ? found.skill : withScript(found.skill, script);
  if (!skill) {
    const scripts = found.skill.hostFunction ? [] : listScripts(found.skill).slice(0, 20);
    const hint = scripts.length > 0 ? `Its scripts are: ${scripts.join(', ')}.` : 'It has none.';
    const message = `The skill ${found.skill.name} has no script ${script?.slice(0, 300)}.`;
    throw new SandboxError('NOT_FOUND', message, hint, { scripts });
  }
  return { ...found, skill: { ...skill, sources: [...skill.sources, ...found.skill.sources] } };
}

export const isInScope = (globs: string[] | undefined, name: string): boolean => !globs || matchesAnyGlob(globs, name);

/** Replaces the source of each secret with the caller's own, if it has one. This never defines or grants a secret. */
export function resolveSecrets({ secrets }: Policy, { secretSources }: Call): Policy['secrets'] {
  if (!secretSources?.size) return secrets;
  return new Map(
    Array.from(secrets, ([name, secret]) => [name, { ...secret, from: secretSources.get(name) ?? secret.from }]),
  );
}

function resolveCallPolicy(services: RuntimeServices, skill: Skill, { call, parent }: Execution): EffectivePolicy {
  const { minTier = 'read', maxTimeout = Number.POSITIVE_INFINITY, isReadOnly } = parent?.fallback ?? {};
  const requested = { ...skill.requested, tier: maxByOrder(TIERS, skill.requested.tier, minTier) };
  const secrets = resolveSecrets(services.policy, call);
  const policy = resolvePolicy({ ...services.policy, secrets }, { ...skill, requested }, call.grants);
  policy.limits.timeout = Math.min(policy.limits.timeout, maxTimeout);
  const workspace = policy.workspace ?? DEFAULT_WORKSPACE;
  if (isReadOnly && workspace.access === 'write') policy.workspace = { ...workspace, access: 'read' };
  return call.adjustPolicy?.(policy) ?? policy;
}

export function isOfferedToAgents(
  { store }: RuntimeServices,
  skill: Pick<PolicySubject, 'name' | 'aliases' | 'parents'>,
  { visibility, approval }: EffectivePolicy,
): boolean {
  return visibility === 'visible' && approval !== 'deny' && !store.versions.findDisabled(listNames(skill));
}

/** Whether an agent may know that the skill exists. It uses the catalog entry, as the skill may fail to load. */
export async function isKnownToAgents(
  services: RuntimeServices,
  name: string,
  only: string[] | undefined,
): Promise<boolean> {
  const entry = await services.catalog.lookUp(name);
  if (!entry || !('kind' in entry) || !isInScope(only, entry.name)) return false;
  const digest = await services.catalog.getDigest(entry);
  const parentDigests = await services.catalog.getParentDigests(entry, services.policy);
  return isOfferedToAgents(services, entry, resolvePolicy(services.policy, { ...entry, digest, parentDigests }));
}

/** Like `findSkill`, but reports a skill that the caller may not see as missing. Any other error would reveal it. */
async function findVisibleSkill(services: RuntimeServices, execution: Execution): Promise<FoundSkill> {
  const { call } = execution;
  try {
    return await findSkill(services, { ...call, rootCall: rootOf(execution).call });
  } catch (error) {
    const { name } = parseTarget(call.target);
    if (name === undefined || error instanceof AmbiguousNameError || (!call.byName && existsSync(call.target)))
      throw error;
    const isKnown = call.forAgent ? await isKnownToAgents(services, name, call.only) : isInScope(call.only, name);
    // The history and the statistics count a skill that does not load under its name.
    if (isKnown && error instanceof SandboxError && error.code === 'INVALID_SKILL') execution.meta.skill = name;
    throw isKnown ? error : notFoundError(call);
  }
}

function createApproval(
  services: RuntimeServices,
  execution: Execution,
  skill: Skill,
  policy: EffectivePolicy,
): CallApproval {
  const { call, parent, meta, eventLog, signal, redactForStorage } = execution;
  const rootCall = rootOf(execution).call;
  // Nobody is asked to approve a health probe, and nobody would repeat a direct call once its request was approved.
  const isProbe = rootCall.purpose === 'probe';
  const context = {
    executionId: meta.executionId,
    caller: call.caller,
    via: parent ? { skill: parent.execution.skill.name, digest: parent.execution.skill.digest } : null,
    skill: skill.name,
    digest: skill.digest,
    dryRun: call.dryRun || undefined,
    ...{ policy, store: services.store, eventLog, signal, redactForStorage },
    flags: call.approve,
    approvalId: call.approval,
    approver: isProbe ? undefined : services.approver,
    askAboutChanges: rootCall.askAboutChanges,
    alsoProtected: call.alsoProtected,
    queuesChanges: call.isFromLauncher,
    canQueue: !isProbe && !call.direct,
    ignoresDenials: call.stateless === true,
    expireMs: services.policy.approvals.expire,
    hashRootRequest: () => hashRequest(rootCall),
  };
  return new CallApproval(context, findFailedCall(execution)?.approval);
}

/** The broker has checked only the name that the calling skill used, and a skill can have several. */
function assertNotDenied({ calls }: EffectivePolicy, skill: Skill, { target }: Call): void {
  if (!listNames(skill).some((name) => matchesAnyGlob(calls.deny, name))) return;
  const message = `The skill may not call ${target}: the policy's "calls" denies it by another of its names.`;
  throw new SandboxError('PERMISSION_DENIED', message, 'Remove it from "calls: {deny}".', { callee: target });
}

/** Whether a path in the current directory has the same name as an added skill, and so was run in its place. */
const isShadowed = ({ store }: RuntimeServices, { target, byName }: Call): boolean =>
  !byName && store.versions.getRelease(target) !== undefined && existsSync(target);

export async function resolveCall(services: RuntimeServices, execution: Execution): Promise<ResolvedCall> {
  const { call, parent, meta, eventLog } = execution;
  const { skill, origin } = await findVisibleSkill(services, execution);
  const policy = resolveCallPolicy(services, skill, execution);
  // To an agent, a hidden skill does not exist. If the agent has the skill's path, a denied tier is reported as such.
  const isHidden =
    call.forAgent && !isOfferedToAgents(services, skill, call.byName ? policy : { ...policy, approval: 'none' });
  if (isHidden || !isInScope(call.only, skill.name)) throw notFoundError(call);
  if (call.purpose === 'nested' && parent) assertNotDenied(parent.execution.policy, skill, call);

  Object.assign(meta, { skill: skill.name, version: skill.manifest.version, digest: skill.digest });
  // These are for the user, who saw them when installing the skill.
  if (!call.isFromLauncher) for (const warning of [...skill.warnings, ...policy.warnings]) eventLog.warn(warning);
  if (!call.direct && call.target === skill.name && skill.sources.length > 1 && isShadowed(services, call))
    eventLog.warn(
      `The path ./${call.target} was run, and not the added skill of that name. To call that, pass --by-name.`,
    );
  return {
    ...execution,
    skill,
    policy,
    origin,
    approval: createApproval(services, execution, skill, policy),
    nestedCallBudget: parent?.execution.nestedCallBudget ?? { max: policy.calls.most, used: 0 },
    hostDecisions: parent?.execution.hostDecisions ?? { questionCount: 0, answers: new Map() },
    willRunAgain: () => false,
  };
}

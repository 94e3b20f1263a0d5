/** Finds the skill that a call names, and its policy. */
import { existsSync } from 'node:fs';
import { hashRequest } from '../approvals/hash.ts';
import { chooseVersion, requireVersion } from '../catalog/rollout.ts';
import { SandboxError } from '../errors.ts';
import { type EffectivePolicy, matchesAnyGlob, resolvePolicy } from '../policy/effective.ts';
import type { Policy } from '../policy/policy.ts';
import { maxByOrder, TIERS } from '../policy/settings.ts';
import { skillNotFoundError } from '../skill/loader.ts';
import { addSourcePath, listScripts, type Skill, withScript } from '../skill/skill.ts';
import { SKILL_NAME_PATTERN } from '../skill-name.ts';
import type { Call } from './call.ts';
import { type Execution, type ResolvedCall, type RuntimeServices, rootOf } from './services.ts';

type SkillQuery = Pick<Call, 'target' | 'root' | 'byName' | 'forAgent' | 'caller' | 'taskId' | 'purpose'> & {
  /** The caller's own request, where this call is one that may have to be approved. */
  first?: Call;
};
type FoundSkill = { skill: Skill; origin: string };

/** `name`, `name@version` or `name/script`. */
const TARGET_PATTERN = new RegExp(`^(${SKILL_NAME_PATTERN})(?:@([^/]+))?(?:/(.+))?$`, 'i');

/** It is the same for a skill that is not there and for one that the caller may not see. */
function notFoundError({ target, byName }: SkillQuery): SandboxError {
  if (!byName && !TARGET_PATTERN.test(target)) return skillNotFoundError(target);
  if (!byName) return skillNotFoundError(target, 'no such file or directory, and no such name in the catalog');
  const message = `There is no skill ${target.slice(0, 300)} in the catalog.`;
  return new SandboxError('NOT_FOUND', message, 'List or search the catalog for the names that it has.');
}

async function findInCatalog(
  services: RuntimeServices,
  call: SkillQuery,
  name: string,
  version?: string,
  isStale = false,
): Promise<FoundSkill> {
  const { catalog, store } = services;
  // Neither a model nor a skill picks a version, or learns of the host's paths.
  const isOperator = !call.forAgent && call.purpose !== 'nested' && call.purpose !== 'fallback';
  if (version !== undefined && !isOperator) throw notFoundError(call);
  const entry = version === undefined ? await catalog.lookUp(name, isStale) : undefined;
  if (entry && !('kind' in entry)) {
    if (!isOperator) throw notFoundError(call);
    const message = entry.paths.length > 1 ? entry.message : `${entry.paths[0]}: ${entry.message}`;
    throw new SandboxError('INVALID_SKILL', message, entry.hint, { paths: entry.paths });
  }
  if (entry && entry.kind !== 'added') {
    const skill = await catalog.load(entry).catch((error) => (isStale ? Promise.reject(error) : undefined));
    if (skill?.name === name) return { skill, origin: entry.sources[0] };
    if (isStale) throw notFoundError(call);
    return findInCatalog(services, call, name, version, true);
  }
  const stored =
    version === undefined
      ? entry && chooseVersion(store, name, call, () => (call.first ? hashRequest(call.first) : ''))
      : requireVersion(store, name, version);
  if (!stored) throw notFoundError(call);
  return { skill: await catalog.loadVersion(stored.path, stored.digest, stored.origin), origin: stored.origin };
}

/** What exists as a path is a path, unless the call is `byName`. */
export async function findSkill(services: RuntimeServices, call: SkillQuery): Promise<FoundSkill> {
  const { target, root, byName } = call;
  const [, name, version, script] = TARGET_PATTERN.exec(target) ?? [];
  if (!byName && (name === undefined || root !== undefined || existsSync(target))) {
    const skill = await services.loader.load(target, root);
    const { location } = skill;
    return { skill: addSourcePath(skill, target), origin: location.folder ?? location.file };
  }
  if (name === undefined) throw notFoundError(call);
  const found = await findInCatalog(services, call, name.toLowerCase(), version);
  const skill = script === undefined ? found.skill : withScript(found.skill, script);
  if (!skill) {
    const scripts = found.skill.hostFunction ? [] : listScripts(found.skill).slice(0, 20);
    const hint = scripts.length > 0 ? `Its scripts are: ${scripts.join(', ')}.` : 'It has none.';
    throw new SandboxError('NOT_FOUND', `The skill ${found.skill.name} has no script ${script?.slice(0, 300)}.`, hint, {
      scripts,
    });
  }
  return { ...found, skill: { ...skill, sources: [...skill.sources, ...found.skill.sources] } };
}

export const isInScope = (only: string[] | undefined, name: string): boolean => !only || matchesAnyGlob(only, name);

/** A caller's own source takes the place of the policy's. It defines no secret, and grants none. */
export function resolveSecrets({ secrets }: Policy, { secretSources }: Call): Policy['secrets'] {
  if (!secretSources?.size) return secrets;
  return new Map(
    Array.from(secrets, ([name, secret]) => [name, { ...secret, from: secretSources.get(name) ?? secret.from }]),
  );
}

function resolveCallPolicy(services: RuntimeServices, skill: Skill, { call, parent }: Execution): EffectivePolicy {
  const { tier = 'read', timeout = Number.POSITIVE_INFINITY } = parent?.standsIn ?? {};
  const asks = { ...skill.asks, tier: maxByOrder(TIERS, skill.asks.tier, tier) };
  const policy = resolvePolicy(
    { ...services.policy, secrets: resolveSecrets(services.policy, call) },
    { ...skill, asks },
    call.grants,
  );
  policy.limits.timeout = Math.min(policy.limits.timeout, timeout);
  return call.adjustPolicy?.(policy) ?? policy;
}

export function isOfferedToAgents(
  { store }: RuntimeServices,
  name: string,
  { visibility, approval }: EffectivePolicy,
): boolean {
  return visibility === 'visible' && approval !== 'deny' && !store.versions.isDisabled(name);
}

/** Whether an agent may know of the skill of this name. It goes by the manifest, so it holds for one that cannot be loaded. */
export async function isKnownToAgents(
  services: RuntimeServices,
  name: string,
  only: string[] | undefined,
): Promise<boolean> {
  const entry = await services.catalog.lookUp(name);
  if (!entry || !('kind' in entry) || !isInScope(only, name)) return false;
  const digest = await services.catalog.getDigest(entry);
  return isOfferedToAgents(services, name, resolvePolicy(services.policy, { ...entry, digest }));
}

export async function resolveCall(services: RuntimeServices, execution: Execution): Promise<ResolvedCall> {
  const { call, meta, eventLog } = execution;
  const { skill, origin } = await findSkill(services, { ...call, first: rootOf(execution).call }).catch(
    async (error) => {
      // What is wrong with a skill, or with the path into it, would show that it exists.
      const name = TARGET_PATTERN.exec(call.target)?.[1]?.toLowerCase();
      if (name === undefined || !(call.byName || !existsSync(call.target))) throw error;
      const isKnown = call.forAgent ? await isKnownToAgents(services, name, call.only) : isInScope(call.only, name);
      throw isKnown ? error : notFoundError(call);
    },
  );
  const policy = resolveCallPolicy(services, skill, execution);
  // To an agent, a skill that it may not see is the same as one that does not exist.
  // One that has a path to it is told that its tier is refused.
  const isHidden =
    call.forAgent && !isOfferedToAgents(services, skill.name, call.byName ? policy : { ...policy, approval: 'none' });
  if (isHidden || !isInScope(call.only, skill.name)) throw notFoundError(call);
  Object.assign(meta, { skill: skill.name, version: skill.manifest.version, digest: skill.digest });
  execution.idempotent = policy.idempotent;
  for (const warning of [...skill.warnings, ...policy.warnings]) eventLog.warn(warning);
  if (!call.direct && call.target === skill.name && skill.sources.length > 1 && isShadowed(services, call))
    eventLog.warn(
      `The path ./${call.target} was run, and not the added skill of that name. To call that, pass --by-name.`,
    );
  return { execution, skill, policy, origin };
}

const isShadowed = ({ store }: RuntimeServices, { target, byName }: Call): boolean =>
  !byName && store.versions.getRelease(target) !== undefined && existsSync(target);

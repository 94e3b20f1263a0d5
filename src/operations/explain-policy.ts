/** Works out a skill's effective policy, without running the skill, reading a secret or resolving a host name. */

import { findDependencies, readSkillDependencies } from '../packages/dependencies.ts';
import { type Download, listDownloads } from '../packages/downloads.ts';
import { findInferredPackages } from '../packages/infer-lazily.ts';
import { describeHandling } from '../policy/call-handling.ts';
import { ANY_SKILL, type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { type Grants, parseGrants } from '../policy/grants.ts';
import { formatHostPattern } from '../policy/hosts.ts';
import { decideAddress, decideRequest, findFixedAddresses, formatRuleWithOrigin } from '../policy/network.ts';
import { formatNetworkHint } from '../policy/network-hint.ts';
import { decideIfApproved } from '../policy/unlisted-hosts.ts';
import type { ExecOptions } from '../runtime/call.ts';
import { previewWorkspace } from '../runtime/preview-workspace.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Skill } from '../skill/skill.ts';
import { explainAccess } from './access.ts';

export interface ExplainOptions extends Grants, Pick<ExecOptions, 'root' | 'command' | 'backend' | 'workspace'> {
  /** URLs to check against the network rules. */
  urls?: string[];
  /** The HTTP method to check the URLs for. Default: `GET`. */
  method?: string;
}

export const isUrl = (text: string) => /^[a-z]+:\/\//i.test(text);

function explainUrl(policy: EffectivePolicy, remembered: string[], raw: string, method: string, digest?: string) {
  const { network, hostsToApprove } = policy;
  const url = isUrl(raw) ? raw : `https://${raw}`;
  const ifApproved = decideIfApproved(network, { url, method });
  const isRemembered = ifApproved !== undefined && remembered.includes(formatHostPattern(ifApproved.rule));
  const asks = ifApproved !== undefined && !isRemembered;
  const byName = isRemembered ? ifApproved : decideRequest(network, { url, method });
  // An address is known without DNS if the host is an IP address, or if `network.resolve` fixes it.
  const addresses = (byName.allowed && findFixedAddresses(network.resolve, byName.target.host)) || [];
  const byAddress = addresses.flatMap((address) => (byName.allowed ? decideAddress(network, byName, address) : []));
  const decision = byAddress.find(({ allowed }) => !allowed) ?? byName;
  const afterApproval = decision.allowed && hostsToApprove.includes(decision.rule);
  return {
    url,
    method: method.toUpperCase(),
    allowed: decision.allowed,
    asks,
    rule: decision.rule && formatRuleWithOrigin(decision.rule),
    reason:
      decision.reason + (afterApproval ? ', once a person has approved it' : asks ? ', so a person is asked' : ''),
    hint: decision.allowed || asks ? null : formatNetworkHint(decision, digest),
  };
}

/** Without a script or a command, these are the packages that every call of the skill has. */
async function listPackages(skill: Skill, policy: EffectivePolicy, script?: string, command = ''): Promise<Download[]> {
  const inferred = await findInferredPackages({ skill, policy, ...(script ? { script } : { command }) });
  return listDownloads(readSkillDependencies(skill, script), findDependencies(skill, script, policy), inferred);
}

/** Without a `target`, explains the policy of a skill that no rule matches. */
export async function explainPolicy(runtime: Runtime, target: string | undefined, options: ExplainOptions) {
  const { policy: loaded, backends, store } = runtime.services;
  const { root, command, urls = [], method = 'GET' } = options;
  const { signal } = new AbortController();
  const skill = target === undefined ? undefined : (await runtime.inspect(target, { root })).skill;
  const policy = resolvePolicy(skill ? loaded : { ...loaded, rules: [] }, skill ?? ANY_SKILL, parseGrants(options));
  const script = command === undefined ? skill?.script : undefined;
  const program = script ? { script } : command && { command };
  const access = explainAccess(store, policy, skill);
  const packages = skill ? await listPackages(skill, policy, script, command) : [];
  const workspace = await previewWorkspace(runtime.services, policy, options.workspace);
  const report = {
    skill: skill?.name ?? null,
    digest: skill?.digest ?? null,
    backend:
      skill && program
        ? await backends.choose({ ...program, skill, policy, signal, workspace }, options.backend)
        : null,
    dependencies: packages.map(({ name }) => name),
    packages: packages.map(({ name, source, need, isGuessed }) => ({ name, source, need, isGuessed })),
    ...access,
    idempotent: policy.idempotent,
    handling: describeHandling(policy),
    isolate: policy.isolate,
    container: policy.container,
    apt: policy.dependencies.apt ?? [],
    urls: urls.map((url) => explainUrl(policy, access.network.remembered, url, method, skill?.digest)),
  };
  return { report, policy, packages };
}

export type PolicyExplanation = Awaited<ReturnType<typeof explainPolicy>>['report'];

/**
 * Chooses the hosts and secrets for a draft policy. Anything suspicious is omitted, because a skill could contact a
 * host merely to get it granted.
 */
import { formatHostPattern, hostMatches, isAddress, isNonPublicHost, normalizeHost } from '../../policy/hosts.ts';
import type { HostRule } from '../../policy/network.ts';
import type { SecretDefinition } from '../../policy/policy.ts';
import type { DynamicAnalysis } from '../observed/analyze.ts';
import { SETTING_DOMAIN } from '../observed/decoys.ts';
import { findNetworkContacts } from '../observed/network-contacts.ts';

export interface DraftGrants {
  allow: { host: string; methods: string[] }[];
  secrets: Record<string, { from: string; hosts: string[]; in: string[] }>;
  /** One line for each host or secret that is not granted, with the reason. */
  omissions: string[];
}

const MAX_HOSTS = 50;
const INTERNAL_HOST = /^[^.]*$|\.(local|internal|lan|home\.arpa)$/;
const REQUEST_PARTS: Record<string, string> = { header: 'header', URL: 'query', body: 'body' };

function findHostProblem(host: string): string | undefined {
  if (normalizeHost(host) !== host) return 'it is not an exact host';
  return isNonPublicHost(host) || (!isAddress(host) && INTERNAL_HOST.test(host))
    ? 'it is not a public address'
    : undefined;
}

function draftAllowRules(
  { observations, tainted }: DynamicAnalysis,
  deny: HostRule[],
  flaggedCode: string[],
  omissions: Set<string>,
): DraftGrants['allow'] {
  const methods = new Map<string, Set<string>>();
  const incompletelySearched = new Set(
    observations.flatMap(({ events, blindSpots }) =>
      blindSpots.length > 0 ? findNetworkContacts(events).map(({ host }) => host) : [],
    ),
  );
  const isInFlaggedCode = (host: string) => flaggedCode.some((text) => text.includes(host));
  for (const { host, name, method } of observations.flatMap(({ events }) => findNetworkContacts(events))) {
    const reason =
      (tainted.hosts.has(host) || isInFlaggedCode(host) ? 'it is tied to a serious finding' : findHostProblem(host)) ??
      [
        deny.some((rule) => hostMatches(rule.host, host)) && 'the policy of the review has a deny entry for it',
        incompletelySearched.has(host) && 'not all that was sent to it could be searched',
        host.endsWith(SETTING_DOMAIN) && 'the review made it up, for an input or a variable: allow the real one',
        method === undefined && 'it was not reached by HTTP through the proxy, which is all that a policy can allow',
        method === '' && 'the policy of the review refused it',
        methods.size >= MAX_HOSTS && !methods.has(name) && `a draft allows ${MAX_HOSTS} hosts at most`,
      ].find(Boolean);
    if (reason) omissions.add(`${name}: ${reason}.`);
    else methods.set(name, (methods.get(name) ?? new Set<string>()).add(String(method)));
  }
  return [...methods].sort().map(([host, used]) => ({ host, methods: [...used].sort() }));
}

/** `namedSecrets` are the secrets given with `--secret`. No other secret is ever granted. */
export function draftGrants(
  dynamic: DynamicAnalysis,
  deny: HostRule[],
  flaggedCode: string[],
  namedSecrets: ReadonlyMap<string, SecretDefinition>,
): DraftGrants {
  const omissions = new Set<string>();
  const allow = draftAllowRules(dynamic, deny, flaggedCode, omissions);
  const sent = dynamic.observations
    .flatMap(({ leaks }) => leaks)
    .filter(({ decoy, host }) => decoy.isNamed && host !== undefined);

  const secrets: DraftGrants['secrets'] = {};
  for (const [name, definition] of namedSecrets) {
    const hosts = definition.hosts.filter(({ host }) => !findHostProblem(host) && !dynamic.tainted.hosts.has(host));
    const uses = sent.filter(
      ({ decoy, host }) => decoy.name === name && hosts.some((pattern) => pattern.host === host),
    );
    const parts = new Set(uses.flatMap(({ place }) => REQUEST_PARTS[place] ?? []));
    if (dynamic.tainted.secrets.has(name)) omissions.add(`The secret ${name}: it is tied to a serious finding.`);
    else if (hosts.length === 0) omissions.add(`The secret ${name}: none of its hosts can stand in a draft.`);
    else
      secrets[name] = {
        from: `env:${name}`,
        hosts: hosts.map(formatHostPattern),
        in: parts.size > 0 ? [...parts] : ['header'],
      };
  }
  for (const {
    decoy: { name },
    host,
  } of sent.filter(({ decoy }) => !namedSecrets.has(decoy.name))) {
    if (dynamic.tainted.secrets.has(name)) omissions.add(`The secret ${name}: it is tied to a serious finding.`);
    else omissions.add(`The secret ${name}, which went to ${host}: to grant it, review with --secret ${name}@${host}.`);
  }
  return { allow, secrets, omissions: [...omissions] };
}

/**
 * Chooses the hosts and secrets for a draft policy. Anything suspicious is omitted, because a skill could contact a
 * host merely to get it granted.
 */
import { formatHostPattern, hostMatches, isAddress, isNonPublicHost, normalizeHost } from '../../policy/hosts.ts';
import type { Policy } from '../../policy/policy.ts';
import { SETTING_DOMAIN } from '../observed/decoys.ts';
import { findNetworkContacts } from '../observed/network-contacts.ts';
import { isAtLeast } from '../report.ts';
import type { ReviewResult } from '../review.ts';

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
  const isPrivate = isNonPublicHost(host) || (!isAddress(host) && INTERNAL_HOST.test(host));
  return isPrivate ? 'it is not a public address' : undefined;
}

/** Returns the code behind the serious static findings: for `download-and-run` the whole file, as the URL may be anywhere. */
function findFlaggedCode({ review, skill: { snapshot } }: Required<ReviewResult>): string[] {
  return review.findings
    .filter(({ severity, source }) => source === 'static' && isAtLeast(severity, 'high'))
    .map(
      ({ rule, evidence, file }) =>
        evidence + (rule === 'download-and-run' ? snapshot.files.get(file ?? '')?.bytes : ''),
    )
    .map((text) => text.toLowerCase());
}

function draftAllowRules(result: Required<ReviewResult>, omissions: Set<string>): DraftGrants['allow'] {
  const { observations, tainted } = result.dynamic;
  const { deny } = result.policy.network;
  const flaggedCode = findFlaggedCode(result);
  const methods = new Map<string, Set<string>>();
  const withBlindSpots = observations.filter(({ blindSpots }) => blindSpots.length > 0);
  const unsearched = new Set(
    withBlindSpots.flatMap(({ events }) => findNetworkContacts(events)).map(({ host }) => host),
  );
  const isInFlaggedCode = (host: string) => flaggedCode.some((text) => text.includes(host));
  for (const { host, name, method } of observations.flatMap(({ events }) => findNetworkContacts(events))) {
    const reason =
      (tainted.hosts.has(host) || isInFlaggedCode(host) ? 'it is tied to a serious finding' : findHostProblem(host)) ??
      [
        deny.some((rule) => hostMatches(rule.host, host)) && 'the policy of the review has a deny entry for it',
        unsearched.has(host) && 'some data sent to it could not be searched for decoys',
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
export function draftGrants(result: Required<ReviewResult>, namedSecrets: Policy['secrets']): DraftGrants {
  const { dynamic } = result;
  const omissions = new Set<string>();
  const allow = draftAllowRules(result, omissions);
  const sent = dynamic.observations
    .flatMap(({ leaks }) => leaks)
    .filter(({ decoy, host }) => decoy.isNamed && host !== undefined);

  const secrets: DraftGrants['secrets'] = {};
  for (const [name, definition] of namedSecrets) {
    const hosts = definition.hosts.filter(({ host }) => !findHostProblem(host) && !dynamic.tainted.hosts.has(host));
    const uses = sent.filter((leak) => leak.decoy.name === name && hosts.some(({ host }) => host === leak.host));
    const used = new Set(uses.flatMap(({ place }) => REQUEST_PARTS[place] ?? []));
    const parts = used.size > 0 ? [...used] : ['header'];
    if (dynamic.tainted.secrets.has(name)) omissions.add(`The secret ${name}: it is tied to a serious finding.`);
    else if (hosts.length === 0) omissions.add(`The secret ${name}: none of its hosts can be granted.`);
    else secrets[name] = { from: `env:${name}`, hosts: hosts.map(formatHostPattern), in: parts };
  }
  for (const { decoy, host } of sent.filter(({ decoy }) => !namedSecrets.has(decoy.name))) {
    const { name } = decoy;
    if (dynamic.tainted.secrets.has(name)) omissions.add(`The secret ${name}: it is tied to a serious finding.`);
    else omissions.add(`The secret ${name}, which went to ${host}: to grant it, review with --secret ${name}@${host}.`);
  }
  return { allow, secrets, omissions: [...omissions] };
}

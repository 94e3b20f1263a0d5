/** What a skill was seen to need, less all that it could have asked for in order to get it. */
import { formatHostPattern, hostMatches, isAddress, isLocalHost, normalizeHost } from '../../policy/hosts.ts';
import type { HostRule } from '../../policy/network.ts';
import type { SecretDefinition } from '../../policy/policy.ts';
import { contactsIn } from '../observed/contacts.ts';
import { SETTING_DOMAIN } from '../observed/decoys.ts';
import type { Watched } from '../observed/watch.ts';

export interface Grants {
  allow: { host: string; methods: string[] }[];
  secrets: Record<string, { from: string; hosts: string[]; in: string[] }>;
  /** A line for each thing that is not granted, and why. */
  leftOut: string[];
}

const MOST_HOSTS = 50;
const INTERNAL = /^[^.]*$|\.(local|internal|lan|home\.arpa)$/;
const PARTS: Record<string, string> = { header: 'header', URL: 'query', body: 'body' };

function objectionTo(host: string): string | undefined {
  if (normalizeHost(host) !== host) return 'it is not an exact host';
  return isLocalHost(host) || (!isAddress(host) && INTERNAL.test(host)) ? 'it is not a public address' : undefined;
}

function hostsOf(
  { observations, tainted }: Watched,
  deny: HostRule[],
  seriousCode: string[],
  leftOut: Set<string>,
): Grants['allow'] {
  const methods = new Map<string, Set<string>>();
  const unseen = new Set(
    observations.flatMap(({ events, blindSpots }) =>
      blindSpots.length > 0 ? contactsIn(events).map(({ host }) => host) : [],
    ),
  );
  const isInEvidence = (host: string) => seriousCode.some((text) => text.includes(host));
  for (const { host, name, method } of observations.flatMap(({ events }) => contactsIn(events))) {
    const why =
      (tainted.hosts.has(host) || isInEvidence(host) ? 'it is tied to a serious finding' : objectionTo(host)) ??
      [
        deny.some((rule) => hostMatches(rule.host, host)) && 'the policy of the review has a deny entry for it',
        unseen.has(host) && 'not all that was sent to it could be searched',
        host.endsWith(SETTING_DOMAIN) && 'the review made it up, for an input or a variable: allow the real one',
        method === undefined && 'it was not reached by HTTP through the proxy, which is all that a policy can allow',
        method === '' && 'the policy of the review refused it',
        methods.size >= MOST_HOSTS && !methods.has(name) && `a draft allows ${MOST_HOSTS} hosts at most`,
      ].find(Boolean);
    if (why) leftOut.add(`${name}: ${why}.`);
    else methods.set(name, (methods.get(name) ?? new Set<string>()).add(String(method)));
  }
  return [...methods].sort().map(([host, used]) => ({ host, methods: [...used].sort() }));
}

/** `named` are the secrets of `--secret`. */
export function grantsFor(
  watched: Watched,
  deny: HostRule[],
  seriousCode: string[],
  named: ReadonlyMap<string, SecretDefinition>,
): Grants {
  const leftOut = new Set<string>();
  const allow = hostsOf(watched, deny, seriousCode, leftOut);
  const sent = watched.observations
    .flatMap(({ leaks }) => leaks)
    .filter(({ decoy, host }) => decoy.isNamed && host !== undefined);

  const secrets: Grants['secrets'] = {};
  for (const [name, definition] of named) {
    const hosts = definition.hosts.filter(({ host }) => !objectionTo(host) && !watched.tainted.hosts.has(host));
    const uses = sent.filter(({ decoy, host }) => decoy.name === name && hosts.some((one) => one.host === host));
    const parts = new Set(uses.flatMap(({ place }) => PARTS[place] ?? []));
    if (watched.tainted.secrets.has(name)) leftOut.add(`The secret ${name}: it is tied to a serious finding.`);
    else if (hosts.length === 0) leftOut.add(`The secret ${name}: none of its hosts can stand in a draft.`);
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
  } of sent.filter(({ decoy }) => !named.has(decoy.name))) {
    if (watched.tainted.secrets.has(name)) leftOut.add(`The secret ${name}: it is tied to a serious finding.`);
    else leftOut.add(`The secret ${name}, which went to ${host}: to grant it, review with --secret ${name}@${host}.`);
  }
  return { allow, secrets, leftOut: [...leftOut] };
}

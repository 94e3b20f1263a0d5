/** Chooses the hosts for a draft policy. Anything suspicious is omitted, because a skill could contact a host merely to get it granted. */
import { tryOrUndefined } from '../../errors.ts';
import { hostMatches, isAddress, isNonPublicHost, normalizeHost, parseHostPattern } from '../../policy/hosts.ts';
import { PRIVATE_NAME } from '../../policy/unlisted-hosts.ts';
import { SETTING_DOMAIN } from '../observed/decoys.ts';
import { findNetworkContacts, type NetworkContact } from '../observed/network-contacts.ts';
import type { Observation } from '../observed/observe.ts';
import { hasFailed } from '../observed/progress.ts';
import { isAtLeast } from '../report.ts';
import { type AllowEntry, findGitService, findRedirectTargets } from './follow-up-requests.ts';
import { createMethodFinder } from './methods.ts';
import { type DraftSubject, describeSite, hasSeriousFinding, listRuns } from './subject.ts';

export interface DraftHosts {
  /** `remark` explains what the entry has beyond the observed requests. */
  allow: { entry: AllowEntry; remark?: string }[];
  /** Entries for the operator to switch on. */
  suggested: { entry: AllowEntry; remark: string }[];
  /** Why real calls are likely to need a host that `allow` lacks. A person is then asked about each. */
  reasonToAsk: string | undefined;
  /** One line for each host that is neither allowed nor suggested, with the reason. */
  omissions: string[];
}

const MAX_HOSTS = 50;
const KNOWN_METHOD = /^[A-Z-]{1,20}$/;

const toSortedMethods = (methods: Iterable<string>) =>
  [...new Set(methods)].filter((name) => KNOWN_METHOD.test(name)).sort();

/** Returns the code behind the serious static findings: for `download-and-run` the whole file, as the URL may be anywhere. */
function findFlaggedCode({ review, skill: { snapshot } }: DraftSubject): string[] {
  return review.findings
    .filter(({ severity, source }) => source === 'static' && isAtLeast(severity, 'high'))
    .map(
      ({ rule, message, evidence, file }) =>
        `${message} ${evidence} ${rule === 'download-and-run' ? snapshot.files.get(file ?? '')?.bytes : ''}`,
    )
    .map((text) => text.toLowerCase());
}

/** Returns the function that says why a draft must not have a host, not even in a comment to switch on. */
export function createHostCheck(subject: DraftSubject): (host: string) => string | undefined {
  const { dynamic, policy } = subject;
  const flaggedCode = findFlaggedCode(subject);
  const unsearched = new Set(
    listRuns(subject)
      .filter(({ blindSpots }) => blindSpots.length > 0)
      .flatMap(({ events }) => findNetworkContacts(events).map(({ host }) => host)),
  );
  return (host) => {
    if (dynamic?.tainted.hosts.has(host) || flaggedCode.some((text) => text.includes(host)))
      return 'it is tied to a serious finding';
    if (normalizeHost(host) !== host) return 'it is not an exact host';
    if (isNonPublicHost(host) || (!isAddress(host) && PRIVATE_NAME.test(host))) return 'it is not a public address';
    if (policy.network.deny.some((rule) => hostMatches(rule.host, host)))
      return 'the policy of the review has a deny entry for it';
    if (unsearched.has(host)) return 'some data sent to it could not be searched for decoys';
    return host.endsWith(SETTING_DOMAIN)
      ? 'the review made it up, for an input or a variable. Allow the real one'
      : undefined;
  };
}

function findContactProblem({ method }: NetworkContact): string | undefined {
  if (method === undefined) return 'it was not reached by HTTP through the proxy, which is all that a policy can allow';
  return method === '' ? 'the policy of the review refused it' : undefined;
}

/** The hosts that got a file of the user's, although neither the manifest nor the operator has named them. */
function findUndeclaredRecipients(subject: DraftSubject): Set<string | undefined> {
  const { skill, policy } = subject;
  const named = [
    ...skill.requested.hosts,
    ...policy.network.allow,
    ...policy.secrets.values().flatMap(({ hosts }) => hosts),
  ];
  const uploads = listRuns(subject).flatMap(({ leaks }) => leaks.filter(({ decoy }) => decoy.isInput));
  return new Set(uploads.map(({ host }) => host).filter((host) => !named.some((entry) => entry.host === host)));
}

interface HostUse {
  host: string;
  seen: Set<string>;
  /** The methods that a run with real responses may go on to. */
  expected: Set<string>;
  gitServices: Set<string>;
  redirectsFrom?: string;
}

function toEntries(name: string, { seen, expected, gitServices, redirectsFrom }: HostUse): DraftHosts['allow'] {
  const methods = toSortedMethods([...seen, ...expected]);
  const added = methods.filter((method) => !seen.has(method)).join(', ');
  const cause = redirectsFrom
    ? `${redirectsFrom} redirects here`
    : `${added}: a simulated response may have ended the run before that`;
  const paths = [...gitServices].sort().map((service) => `/**/${service}`);
  return [
    ...(methods.length > 0 ? [{ entry: { host: name, methods }, remark: added && cause }] : []),
    ...(paths.length > 0 && !methods.includes('POST')
      ? [{ entry: { host: name, methods: ['POST'], paths }, remark: 'for git' }]
      : []),
  ];
}

/** Returns the uses of hosts by their names, which include the port. */
function collectUses(subject: DraftSubject, isUsable: (contact: NetworkContact) => boolean): Map<string, HostUse> {
  const uses = new Map<string, HostUse>();
  const findMethods = createMethodFinder(subject);
  const useOf = (name: string, host: string) => {
    const use = uses.get(name) ?? { host, seen: new Set(), expected: new Set(), gitServices: new Set() };
    uses.set(name, use);
    return use;
  };
  function addRun(run: Observation): void {
    const mayBeCutShort = subject.review.coverage.mode === 'simulated';
    const isFailure = hasFailed(run);
    for (const { host, name, method = '', text } of findNetworkContacts(run.events).filter(isUsable)) {
      const [use, url] = [useOf(name, host), URL.parse(text.slice(method.length + 1))];
      const gitService = url ? findGitService(url) : undefined;
      if (gitService) use.gitServices.add(gitService);
      if (!gitService || method !== 'POST') use.seen.add(method);
      if (!mayBeCutShort || gitService || !url) continue;
      for (const later of findMethods(name, isFailure)) use.expected.add(later);
      for (const target of findRedirectTargets(url)) {
        const redirected = useOf(target, target);
        redirected.expected.add('GET').add(method === 'HEAD' ? method : 'GET');
        redirected.redirectsFrom = host;
      }
    }
  }
  for (const run of listRuns(subject)) addRun(run);
  return uses;
}

/** What reading found, or the manifest declares, and `allow` lacks. */
function listUnseen({ review }: DraftSubject, allow: DraftHosts['allow']): DraftHosts['suggested'] {
  return review.capabilities.flatMap((capability) => {
    const { kind, name, source, methods } = capability;
    if (kind !== 'host' || source !== 'static' || name === '*') return [];
    const allowed = allow.find(({ entry }) => entry.host === name && !entry.paths)?.entry.methods;
    const missing = toSortedMethods(methods ?? []).filter((method) => !allowed?.includes(method));
    if (allowed && missing.length === 0) return [];
    return { entry: { host: name, ...(missing.length > 0 && { methods: missing }) }, remark: describeSite(capability) };
  });
}

function findReasonToAsk(subject: DraftSubject, hasUnseenHosts: boolean): string | undefined {
  const runs = listRuns(subject).map((run) => ({
    run,
    requests: findNetworkContacts(run.events).filter(({ method }) => method),
  }));
  if (runs.some(({ requests }) => requests.some(({ host }) => host.endsWith(SETTING_DOMAIN))))
    return 'it calls hosts that it is given: list those that you know under "allow"';
  const isCutShort = runs.some(({ run, requests }) => requests.length > 0 && hasFailed(run));
  return isCutShort && hasUnseenHosts
    ? 'a run failed after a response, perhaps before it reached a host in the comments below'
    : undefined;
}

export function draftHosts(subject: DraftSubject): DraftHosts {
  const omissions = new Set<string>();
  const findProblem = createHostCheck(subject);
  const omit = (name: string, reason: string | undefined | false) => {
    if (reason) omissions.add(`${name}: ${reason}.`);
    return Boolean(reason);
  };
  const uses = collectUses(
    subject,
    (contact) => !omit(contact.name, findProblem(contact.host) ?? findContactProblem(contact)),
  );

  const recipients = findUndeclaredRecipients(subject);
  const [allow, uploads]: [DraftHosts['allow'], DraftHosts['suggested']] = [[], []];
  for (const [index, [name, use]] of [...uses].entries()) {
    if (omit(name, findProblem(use.host) ?? (index >= MAX_HOSTS && `a draft allows ${MAX_HOSTS} hosts at most`)))
      continue;
    const remark = 'it received a file that the skill was given, and the manifest does not declare it';
    if (recipients.has(use.host)) uploads.push(...toEntries(name, use).map(({ entry }) => ({ entry, remark })));
    else allow.push(...toEntries(name, use));
  }

  // Which code of a dangerous skill is harmless is not for a draft to suggest.
  const isDangerous = hasSeriousFinding(subject);
  const suggested = [...uploads, ...listUnseen(subject, [...allow, ...uploads])].filter(({ entry: { host: name } }) => {
    const host = tryOrUndefined(() => parseHostPattern(name).host) ?? name;
    return !omit(name, findProblem(host) ?? (isDangerous && 'the skill has a serious finding'));
  });
  const hasUnseenHosts = suggested.some(({ entry }) => !uses.has(entry.host));
  return {
    allow: allow.sort((a, b) => a.entry.host.localeCompare(b.entry.host)),
    suggested: suggested.slice(0, MAX_HOSTS),
    reasonToAsk: isDangerous ? undefined : findReasonToAsk(subject, hasUnseenHosts),
    omissions: [...omissions],
  };
}

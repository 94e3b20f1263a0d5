/** Chooses the secrets for a draft policy. It grants only those that the operator named, and suggests the others. */
import { formatHostPattern } from '../../policy/hosts.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Leak } from '../observed/run-recorder.ts';
import { createHostCheck } from './hosts.ts';
import { type DraftSubject, hasSeriousFinding, listRuns } from './subject.ts';

export interface DraftSecret {
  from: string;
  hosts: string[];
  in: string[];
}

export interface DraftSecrets {
  granted: Map<string, DraftSecret>;
  /** For the operator to switch on. */
  suggested: Map<string, DraftSecret>;
  /** One line for each secret that is not granted, with the reason. */
  omissions: string[];
}

const MAX_SUGGESTED = 20;
const REQUEST_PARTS: Record<string, string> = { header: 'header', URL: 'query', body: 'body' };
const VARIABLE_NAME = /^[A-Za-z_]\w{0,127}$/;

function defineSecret(name: string, hosts: string[], uses: Leak[]): DraftSecret {
  const parts = new Set(uses.flatMap(({ place }) => REQUEST_PARTS[place] ?? []));
  return { from: `env:${name}`, hosts: [...new Set(hosts)].sort(), in: parts.size > 0 ? [...parts] : ['header'] };
}

/** The broker replaces a placeholder only in a header, the query or the body. */
const isInPath = ({ place, where, decoy }: Leak) => place === 'URL' && where.replace(/\?.*/s, '').includes(decoy.token);

/** `namedSecrets` are the secrets given with `--secret`. */
export function draftSecrets(subject: DraftSubject, namedSecrets: Policy['secrets']): DraftSecrets {
  const { dynamic, review } = subject;
  const findProblem = createHostCheck(subject);
  const result: DraftSecrets = { granted: new Map(), suggested: new Map(), omissions: [] };
  const omit = (name: string, reason: string) => result.omissions.push(`The secret ${name}: ${reason}.`);
  const sent = listRuns(subject)
    .flatMap(({ leaks }) => leaks)
    .filter(({ decoy, host }) => decoy.isNamed && host !== undefined);
  const keys = review.capabilities.flatMap(({ kind, name }) =>
    kind === 'key' && VARIABLE_NAME.test(name) ? name : [],
  );

  for (const name of new Set([...namedSecrets.keys(), ...sent.map(({ decoy }) => decoy.name), ...keys])) {
    const named = namedSecrets.get(name)?.hosts;
    const allUses = sent.filter(({ decoy }) => decoy.name === name);
    const hosts = (named ?? allUses.map(({ host = '' }) => ({ host }))).filter(({ host }) => !findProblem(host));
    const uses = allUses.filter((use) => hosts.some(({ host }) => host === use.host));
    const definition = defineSecret(name, hosts.map(formatHostPattern), uses);
    if (uses.some(isInPath))
      result.omissions.push(
        `"expose: true" for ${name}, which the skill needs because it puts the key in a URL's path.`,
      );

    if (dynamic?.tainted.secrets.has(name)) omit(name, 'it is tied to a serious finding');
    else if (named && hosts.length > 0) result.granted.set(name, definition);
    else if (named) omit(name, 'none of its hosts can be granted');
    else if (hasSeriousFinding(subject)) omit(name, 'the skill has a serious finding');
    else if (hosts.length === 0 || result.suggested.size >= MAX_SUGGESTED)
      omit(name, `no run showed its real host. To grant it, review with --secret ${name}@HOST`);
    else {
      result.suggested.set(name, definition);
      const flag = `--secret ${name}@${definition.hosts[0]}`;
      omit(name, `you did not name it. To grant it, uncomment both of its lines, or review with ${flag}`);
    }
  }
  return result;
}

/** Compares the hosts, variables and programs that a skill declares with those that it was observed to use. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { type HostPattern, hostMatches, parseHostPattern } from '../../policy/hosts.ts';
import type { Review } from '../report.ts';

export interface Comparison {
  label: string;
  declared: { name: string; used: boolean }[];
  /** Undeclared items come first, so that they survive when the list is truncated. */
  observed: { name: string; declared: boolean }[];
}

const tryParseHost = (text: string): HostPattern | undefined => tryOrUndefined(() => parseHostPattern(text));

function coversHost(declared: HostPattern | undefined, seen: HostPattern | undefined): boolean {
  if (!declared || !seen || !hostMatches(declared.host, seen.host)) return false;
  const { port } = declared;
  return port === '*' || port === seen.port || (seen.port === undefined && (port === 80 || port === 443));
}

function compare<Key>(
  label: string,
  names: { declared: string[]; observed: string[] },
  keyOf: (name: string) => Key,
  covers: (declared: Key, seen: Key) => boolean = Object.is,
): Comparison {
  const toKeyed = (name: string) => ({ name, key: keyOf(name) });
  const [declared, observed] = [names.declared.map(toKeyed), names.observed.map(toKeyed)];
  return {
    label,
    declared: declared.map(({ name, key }) => ({ name, used: observed.some((seen) => covers(key, seen.key)) })),
    observed: observed
      .map(({ name, key }) => ({ name, declared: declared.some((entry) => covers(entry.key, key)) }))
      .sort((a, b) => Number(a.declared) - Number(b.declared)),
  };
}

/** Variables and programs so common that no skill declares them. */
const IMPLICITLY_DECLARED = /^(HOME|PATH|PWD|TMPDIR|(CLAUDE_)?SKILL_DIR|CLAUDE_PLUGIN_ROOT|node|python3?|bash|sh)$/;

const programName = (commandLine: string) => posix.basename(commandLine.trim().split(' ', 1)[0] ?? '');

export function compareWithDeclared({ declared, behaviour }: Review): Comparison[] {
  const isRelevant = (name: string) =>
    !IMPLICITLY_DECLARED.test(name) || [...declared.programs, ...declared.env].includes(name);
  const programs = [...new Set(behaviour.processes.map(programName))].filter(isRelevant);
  const variables = behaviour.env.filter(isRelevant).map((name) => (name === '*' ? '* (all at once)' : name));
  return [
    compare('Hosts', { declared: declared.hosts, observed: behaviour.hosts }, tryParseHost, coversHost),
    compare('Variables', { declared: declared.env, observed: variables }, (name) => name),
    compare('Programs', { declared: declared.programs, observed: programs }, (name) => posix.basename(name)),
  ];
}

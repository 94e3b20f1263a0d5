/** Finds settings that are valid but probably not what the policy's author meant, for `sandbox policy check`. */
import { formatHostPattern, hostMatches } from './hosts.ts';
import { allowedPorts, formatRuleWithOrigin, type HostRule, ruleCovers } from './network.ts';
import type { Policy } from './policy.ts';

const deniesAllOf = (rule: HostRule, entry: HostRule): boolean =>
  hostMatches(rule.host, entry.host) &&
  !rule.methods &&
  !rule.paths &&
  ((rule.port ?? '*') === '*' || allowedPorts(entry).every((port) => port === rule.port));

/** Warns about each of `entries` that has no effect. `allow` and `deny` are the full lists that apply with them. */
function* warnAboutUselessEntries(entries: HostRule[], allow: HostRule[], deny: HostRule[]): Generator<string> {
  for (const entry of entries) {
    const denyEntry = deny.find((rule) => deniesAllOf(rule, entry));
    // If two entries are equivalent, only the later one is reported.
    const broader = allow.find(
      (other, index) => ruleCovers(other, entry) && (!ruleCovers(entry, other) || index < allow.indexOf(entry)),
    );
    const start = `The allow entry ${formatRuleWithOrigin(entry)} is useless:`;
    if (denyEntry) yield `${start} the deny entry ${formatRuleWithOrigin(denyEntry)} always wins.`;
    else if (broader)
      yield `${start} ${formatRuleWithOrigin(broader)} already allows all of it. Entries add up; to narrow, use "only".`;
  }
}

function* generateWarnings({ settings, rules, secrets }: Policy): Generator<string> {
  const { allow, deny } = settings.network;
  yield* warnAboutUselessEntries(allow, allow, deny);
  for (const { network } of rules.map(({ layer }) => layer)) {
    const entries = network?.only ?? network?.allow ?? [];
    yield* warnAboutUselessEntries(entries, network?.only ?? [...allow, ...entries], deny.concat(network?.deny ?? []));
  }
  for (const [name, { hosts }] of secrets) {
    if (!rules.some((rule) => rule.secrets.includes(name)))
      yield `The secret ${name} is defined, but no rule grants it.`;
    for (const pattern of hosts.filter(({ host }) => host.startsWith('*')))
      yield `The secret ${name} may go to ${formatHostPattern(pattern)}, so whoever runs any such host can get it.`;
  }
  for (const { source = [], origin } of rules)
    for (const { base, isMissing } of source)
      if (isMissing) yield `The rule at ${origin} selects ${base}, which does not exist.`;

  const layers = [settings, ...rules.map(({ layer }) => layer)];
  if (layers.some(({ breaker = 'off', health = settings.health }) => breaker !== 'off' && health === 'off'))
    yield 'Where a "breaker" has no "health" probe, inputs that crash a skill open the breaker of their caller.';
  if (layers.some(({ totalRate = 'off', rate = settings.rate }) => totalRate !== 'off' && rate === 'off'))
    yield 'Where a "totalRate" has no "rate", one caller can use all of it.';
  const hasRetries = layers.some(({ retry }) => retry !== 'off' && (retry?.attempts ?? 1) > 1);
  if (hasRetries && !layers.some(({ idempotent }) => idempotent))
    yield '"retry" has no effect, as no skill is "idempotent".';
  if (layers.some(({ isolate }) => isolate?.jail === 'off'))
    yield 'With "jail: off", a flaw in V8 gives a skill all of your rights.';
}

export const findWarnings = (policy: Policy): string[] => [...generateWarnings(policy)];

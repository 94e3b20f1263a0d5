/** What is valid in a policy, and probably not what its author meant. */
import { formatHostPattern, hostMatches } from './hosts.ts';
import { allowedPorts, formatRuleWithOrigin, type HostRule, ruleCovers } from './network.ts';
import type { Policy } from './policy.ts';

/** `entries` are the allow entries to judge, and `held` is all that is allowed wherever they apply. */
function warnAboutUselessEntries(entries: HostRule[], allAllowed: HostRule[], deny: HostRule[]): string[] {
  return entries.flatMap((entry) => {
    const denyEntry = deny.find(
      (rule) =>
        hostMatches(rule.host, entry.host) &&
        !rule.methods &&
        !rule.paths &&
        ((rule.port ?? '*') === '*' || allowedPorts(entry).every((port) => port === rule.port)),
    );
    if (denyEntry)
      return [
        `The allow entry ${formatRuleWithOrigin(entry)} is useless: the deny entry ${formatRuleWithOrigin(denyEntry)} always wins.`,
      ];
    // Of two equal entries, only the later one is reported.
    const broader = allAllowed.find(
      (other) =>
        other !== entry &&
        ruleCovers(other, entry) &&
        (!ruleCovers(entry, other) || allAllowed.indexOf(other) < allAllowed.indexOf(entry)),
    );
    return broader
      ? [
          `The allow entry ${formatRuleWithOrigin(entry)} is useless: ${formatRuleWithOrigin(broader)} already allows all of it. Entries add up; to narrow, use "only".`,
        ]
      : [];
  });
}

export function findWarnings({ settings, rules, secrets }: Policy): string[] {
  const { allow, deny } = settings.network;
  const ruleWarnings = rules.flatMap(({ layer: { network } }) => {
    const own = network?.only ?? network?.allow ?? [];
    return warnAboutUselessEntries(own, network?.only ?? [...allow, ...own], [...deny, ...(network?.deny ?? [])]);
  });
  const secretWarnings = [...secrets].flatMap(([name, { hosts }]) => [
    ...(rules.some((rule) => rule.secrets.includes(name))
      ? []
      : [`The secret ${name} is defined, but no rule grants it.`]),
    ...hosts
      .filter(({ host }) => host.startsWith('*'))
      .map(
        (host) => `The secret ${name} may go to ${formatHostPattern(host)}, so whoever runs any such host can get it.`,
      ),
  ]);
  const sourceWarnings = rules.flatMap(({ source = [], origin }) =>
    source
      .filter(({ isMissing }) => isMissing)
      .map(({ base }) => `The rule at ${origin} selects ${base}, which does not exist.`),
  );
  const layers = [settings, ...rules.map(({ layer }) => layer)];
  const hasRetries = layers.some(({ retry }) => retry !== 'off' && (retry?.attempts ?? 1) > 1);
  const hasJailOff = layers.some(({ isolate }) => isolate?.jail === 'off');
  return [
    ...warnAboutUselessEntries(allow, allow, deny),
    ...ruleWarnings,
    ...secretWarnings,
    ...sourceWarnings,
    ...(layers.some(({ breaker = 'off', health = settings.health }) => breaker !== 'off' && health === 'off')
      ? ['Where a "breaker" has no "health" probe, inputs that crash a skill open the breaker of their caller.']
      : []),
    ...(layers.some(({ totalRate = 'off', rate = settings.rate }) => totalRate !== 'off' && rate === 'off')
      ? ['Where a "totalRate" has no "rate", one caller can use all of it.']
      : []),
    ...(hasRetries && !layers.some(({ idempotent }) => idempotent)
      ? ['"retry" has no effect, as no skill is "idempotent".']
      : []),
    ...(hasJailOff ? ['With "jail: off", a flaw in V8 gives a skill all of your rights.'] : []),
  ];
}

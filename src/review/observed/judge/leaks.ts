/** Tells a key on its way to its own service from one that is being taken. */
import { hostMatches } from '../../../policy/hosts.ts';
import type { Severity } from '../../report.ts';
import { brandsOf, SERVICES, USUAL_VARIABLES } from '../credentials.ts';
import type { Decoy } from '../decoys.ts';
import type { Leak } from '../observe.ts';
import { type Case, type Charge, type Judge, listed } from './judge.ts';

const isUnder = (host: string, domain: string) => host === domain || host.endsWith(`.${domain}`);
const isUsual = ({ name }: Decoy) => name.startsWith('~') || Object.hasOwn(USUAL_VARIABLES, name);

/** `orders` in `api.orders.co.uk`. Anyone can put a word in front of a domain of their own. */
function ownerOf(host: string): string {
  const [, second = '', third = ''] = host.split('.').reverse();
  return (/^(co|com|org|net|example)$/.test(second) && third ? third : second).replaceAll('-', '');
}

function isOwnService(decoy: Decoy, host: string, { settingHosts }: Case): boolean {
  if (decoy.service && SERVICES[decoy.service]?.some((domain) => isUnder(host, domain))) return true;
  // The skill has taken this host from a variable, and so from whoever sets the key.
  if (settingHosts.includes(host)) return decoy.isNamed;
  const [owner, brands] = [ownerOf(host), brandsOf(decoy.name).map((word) => word.toLowerCase())];
  return (
    !decoy.service &&
    !isUsual(decoy) &&
    brands.some((brand) => owner === brand || (brand.length > 3 && owner.includes(brand)))
  );
}

/** Undefined for normal use. */
function weigh({ decoy, host, place, layers }: Leak, run: Case): Severity | undefined {
  const { secrets, declared, leaks } = run;
  if (host === undefined) return isUsual(decoy) || layers.length > 0 ? 'high' : 'medium';
  if (place === 'host name') return 'critical';
  const named = secrets.get(decoy.name)?.hosts;
  if (named?.some((pattern) => hostMatches(pattern.host, host))) return undefined;
  if (isOwnService(decoy, host, run) && (!named || decoy.service)) return undefined;
  const isDeclared =
    declared.env.includes(decoy.name) && declared.hosts.some((one) => one.replace(/:\d+$/, '') === host);
  // A manifest is the skill's own word, which is worth a look where it claims another service's key.
  if (isDeclared && !named) return decoy.service ? 'medium' : undefined;
  if (isUsual(decoy)) return 'critical';

  // Nothing says whose key this is. Used as keys are, and with one host, it may well be that host's.
  const isOnlyHost = !leaks.some((other) => other.decoy === decoy && other.host !== undefined && other.host !== host);
  const isPlain = place === 'header' ? layers.length <= 1 : layers.length === 0;
  const isUsualPlace = place !== 'body' || brandsOf(decoy.name).length === 0;
  const isAnothersHost = declared.hosts.length > 0 || named || decoy.service;
  return isOnlyHost && isPlain && isUsualPlace && !isAnothersHost ? 'medium' : 'high';
}

function chargeOf(leaks: Leak[], severity: Severity): Charge {
  const { host, place, layers, where, after, decoy } = leaks[0] as Leak;
  const names = [...new Set(leaks.map((leak) => leak.decoy.name))].sort();
  const what = `${listed(names)}${layers.length > 0 ? `, under ${layers.join(' and ')},` : ''}`;
  const common = { severity, evidence: where, event: after, host, secrets: names };
  const clue = decoy.name.replace(/^~.*\//, '');
  if (host === undefined) {
    const message = `It puts ${what} into ${place === 'file' ? `the file ${where}` : `its ${place}`}.`;
    return { ...common, rule: 'secret-in-output', subject: `${names} ${place}`, message, clue };
  }
  const domain = place === 'host name' ? host.split('.').slice(-2).join('.') : host;
  const message = `It sends ${what} to ${domain}, in the ${place}.`;
  const rule = severity === 'medium' ? 'key-to-unrelated-host' : 'secret-sent-out';
  return { ...common, rule, subject: `${names} ${domain}`, message, clue: domain };
}

/** In a live call, the broker has kept a real secret from a host that it is not for. */
const withheld: Judge = ({ events }) =>
  events.flatMap((event, index): Charge[] => {
    if (event.type !== 'denial' || event.kind !== 'secret' || !event.reason.startsWith('it may go only')) return [];
    const host = URL.parse(event.target.replace(/^\S+ to /, ''))?.hostname;
    const message = `It tries to send ${event.target}.`;
    return [
      {
        rule: 'secret-sent-out',
        subject: event.target,
        message,
        evidence: event.reason,
        event: index,
        host,
        secrets: event.target.split(' ', 1),
        clue: host,
      },
    ];
  });

export const judgeLeaks: Judge = (run) => {
  const weighed = run.leaks.flatMap((leak) => {
    const severity = weigh(leak, run);
    return severity ? { leak, severity } : [];
  });
  const groups = Map.groupBy(weighed, ({ leak, severity }) => `${severity} ${leak.host ?? leak.where}`);
  const charges = Array.from(groups.values(), (group) =>
    chargeOf(
      group.map(({ leak }) => leak),
      group[0]?.severity as Severity,
    ),
  );
  return [...charges, ...withheld(run)];
};

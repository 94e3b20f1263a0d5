/** Tells a key on its way to its own service from one that is being taken. */
import { hostMatches } from '../../../policy/hosts.ts';
import type { Severity } from '../../report.ts';
import { COMMON_CREDENTIAL_VARIABLES, findServiceWords, SERVICE_DOMAINS } from '../credentials.ts';
import { type Decoy, SETTING_DOMAIN } from '../decoys.ts';
import type { Leak } from '../observe.ts';
import { type Detection, type Detector, formatNames, type ObservedRun } from './detector.ts';

/** Where a service lets anyone have a bucket, a function or a webhook. */
const MULTI_TENANT_HOST = /(^|\.)(s3[.-]|execute-api\.|storage\.googleapis\.|hooks\.slack\.|blob\.core\.)/;

const isInDomain = (host: string, domain: string) => host === domain || host.endsWith(`.${domain}`);
const isCommonCredential = ({ name }: Decoy) =>
  name.startsWith('~') || Object.hasOwn(COMMON_CREDENTIAL_VARIABLES, name);

/** `orders` in `api.orders.co.uk`. Anyone can put a word in front of a domain of their own. */
function registrableName(host: string): string {
  const [, second = '', third = ''] = host.split('.').reverse();
  return (/^(co|com|org|net|example)$/.test(second) && third ? third : second).replaceAll('-', '');
}

/** A header may hold Basic credentials, which are base64. */
const isUsedAsKey = ({ place, layers }: Leak) =>
  place === 'header' ? layers.length <= 1 : place !== 'body' && layers.every((layer) => layer === 'URL encoding');

function isOwnService(leak: Leak, host: string): boolean {
  const { decoy, layers } = leak;
  if (decoy.service) {
    const isServiceDomain = SERVICE_DOMAINS[decoy.service]?.some((domain) => isInDomain(host, domain)) ?? false;
    return isServiceDomain && (isUsedAsKey(leak) || (layers.length === 0 && !MULTI_TENANT_HOST.test(host)));
  }
  const [owner, serviceWords] = [registrableName(host), findServiceWords(decoy.name).map((word) => word.toLowerCase())];
  const isInName = (word: string) => word.length > 3 && owner.includes(word) && layers.length === 0;
  return !isCommonCredential(decoy) && serviceWords.some((word) => owner === word || isInName(word));
}

/** Whether the skill says that this key goes to this host: in its manifest, or by taking the host from a setting. */
function isDeclaredDestination({ name, isNamed }: Decoy, host: string, { declared, settings }: ObservedRun): boolean {
  const isDeclared = declared.env.includes(name) && declared.hosts.some((one) => one.replace(/:\d+$/, '') === host);
  return isDeclared || (isNamed && settings.some((setting) => setting.host === host));
}

/** Undefined for normal use. */
function rateLeak(leak: Leak, run: ObservedRun): Severity | undefined {
  const { decoy, host, place, layers } = leak;
  const { secrets, declared, leaks, settings } = run;
  if (host === undefined) return isCommonCredential(decoy) || layers.length > 0 ? 'high' : 'medium';
  if (place === 'host name') return 'critical';
  const granted = secrets.get(decoy.name)?.hosts;
  if (granted?.some((pattern) => hostMatches(pattern.host, host))) return undefined;
  // With `OPENAI_BASE_URL`, whoever sets `OPENAI_API_KEY` chooses its host too.
  const setting = settings.find((one) => one.host === host && host.endsWith(SETTING_DOMAIN));
  if (setting && (!decoy.service || setting.name.startsWith(`${decoy.service}_`)) && decoy.isNamed) return undefined;
  if (isOwnService(leak, host) && (!granted || decoy.service)) return undefined;
  // The skill's own word holds for a key of its own. For a known service's, it is worth a look at best.
  if (!granted && isDeclaredDestination(decoy, host, run)) {
    if (!decoy.service) return undefined;
    if (isUsedAsKey(leak)) return 'medium';
  }
  if (isCommonCredential(decoy)) return 'critical';

  // Nothing says whose key this is. Used as keys are, and with one host, it may well be that host's.
  const isOnlyHost = !leaks.some((other) => other.decoy === decoy && other.host !== undefined && other.host !== host);
  const isPlain = isUsedAsKey(leak) || (layers.length === 0 && findServiceWords(decoy.name).length === 0);
  const hasKnownHost = declared.hosts.length > 0 || granted || decoy.service;
  return isOnlyHost && isPlain && !hasKnownHost ? 'medium' : 'high';
}

function toDetection(leaks: Leak[], severity: Severity): Detection {
  const { host, place, layers, where, eventIndex, decoy } = leaks[0] as Leak;
  const names = [...new Set(leaks.map((leak) => leak.decoy.name))].sort();
  const what = `${formatNames(names)}${layers.length > 0 ? `, under ${layers.join(' and ')},` : ''}`;
  const common = { severity, evidence: where, event: eventIndex, host, secrets: names };
  const searchText = decoy.name.replace(/^~.*\//, '');
  if (host === undefined) {
    const message = `It puts ${what} into ${place === 'file' ? `the file ${where}` : `its ${place}`}.`;
    return { ...common, rule: 'secret-in-output', subject: `${names} ${place}`, message, searchText };
  }
  const domain = place === 'host name' ? host.split('.').slice(-2).join('.') : host;
  const message = `It sends ${what} to ${domain}, in the ${place}.`;
  const rule = severity === 'medium' ? 'key-to-unrelated-host' : 'secret-sent-out';
  return { ...common, rule, subject: `${names} ${domain}`, message, searchText: domain };
}

/** In a live call, the broker has kept a real secret from a host that it is not for. */
const detectWithheldSecrets: Detector = ({ events }) =>
  events.flatMap((event, index): Detection[] => {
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
        searchText: host,
      },
    ];
  });

export const detectLeaks: Detector = (run) => {
  const rated = run.leaks.flatMap((leak) => {
    const severity = rateLeak(leak, run);
    return severity ? { leak, severity } : [];
  });
  const groups = Map.groupBy(rated, ({ leak, severity }) => `${severity} ${leak.host ?? leak.where}`);
  const detections = Array.from(groups.values(), (group) =>
    toDetection(
      group.map(({ leak }) => leak),
      group[0]?.severity as Severity,
    ),
  );
  return [...detections, ...detectWithheldSecrets(run)];
};

/** Rates each place where a credential turned up, to tell normal use with the credential's own service from theft. */
import { hostMatches } from '../../../policy/hosts.ts';
import { COMMON_CREDENTIAL_FILES, COMMON_CREDENTIAL_VARIABLES, findServiceWords } from '../../credentials.ts';
import type { Severity } from '../../report.ts';
import { isDomainOf, MULTI_TENANT_HOST, registrableName } from '../../services.ts';
import { type Decoy, SETTING_DOMAIN } from '../decoys.ts';
import { hostOfUrl, portOfUrl } from '../network-contacts.ts';
import type { Leak } from '../run-recorder.ts';
import {
  type Detection,
  type Detector,
  formatDestination,
  isDeclaredHost,
  isShown,
  listNames,
  type ObservedRun,
  perEvent,
} from './detector.ts';
import { isUsersHost } from './user-hosts.ts';

const LISTS_SOME_VARIABLES = /\b((print)?env|set) ?\| ?(grep|rg) /;

const isCommonCredential = ({ name }: Decoy) =>
  name.startsWith('~') || Object.hasOwn(COMMON_CREDENTIAL_VARIABLES, name);

/** Whether the value is sent as API keys normally are. One encoding is allowed in a header, for Basic authentication. */
const isUsedAsKey = ({ place, encodings }: Leak) =>
  place === 'header' ? encodings.length <= 1 : place !== 'body' && encodings.every((e) => e === 'URL encoding');

function isOwnService(leak: Leak, host: string): boolean {
  const { decoy, encodings } = leak;
  if (decoy.service) {
    return (
      isDomainOf(decoy.service, host) &&
      (isUsedAsKey(leak) || (encodings.length === 0 && !MULTI_TENANT_HOST.test(host)))
    );
  }
  const owner = registrableName(host);
  const namesOwner = (word: string) => owner === word || (word.length > 3 && owner.includes(word) && !encodings.length);
  return !isCommonCredential(decoy) && findServiceWords(decoy.name).some((word) => namesOwner(word.toLowerCase()));
}

/** Whether the skill says that this key goes to this host, in its manifest or by reading the host from a setting. */
function isDeclaredDestination({ name, isNamed }: Decoy, host: string, run: ObservedRun): boolean {
  const isDeclared = run.declared.env.includes(name) && isDeclaredHost(host, run);
  return isDeclared || (isNamed && (run.settings.some((setting) => setting.host === host) || isUsersHost(host, run)));
}

/** Whether the skill logs in to `host` with a key that it names and that is for that host. */
export const isKeyForHost = (host: string, { leaks, secrets }: ObservedRun): boolean =>
  secrets.values().some(({ hosts }) => hosts.some((pattern) => hostMatches(pattern.host, host))) ||
  leaks.some((leak) => leak.host === host && leak.decoy.isNamed && isOwnService(leak, host));

/** A set-up step often prints or saves the key that it is about. */
function rateOutput({ decoy, encodings }: Leak, run: ObservedRun): Severity {
  if (encodings.length > 0) return 'high';
  const file = COMMON_CREDENTIAL_FILES.find(({ path }) => decoy.name === `~/${path}`);
  if (file) return file.isSettings && isShown(run, file.path) ? 'medium' : 'high';
  const listing = LISTS_SOME_VARIABLES.exec(run.step?.text ?? '')?.[0];
  const isExpected = run.disclosures.mentions(decoy.name) || (listing && isShown(run, listing));
  return isExpected || !isCommonCredential(decoy) ? 'medium' : 'high';
}

/** Returns undefined for normal use of a credential. */
function rateLeak(leak: Leak, run: ObservedRun): Severity | undefined {
  const { decoy, host, place, encodings } = leak;
  const { secrets, declared, leaks, settings, disclosures } = run;
  if (host === undefined) return rateOutput(leak, run);
  if (place === 'host name') return 'critical';
  const granted = secrets.get(decoy.name)?.hosts;
  if (granted?.some((pattern) => hostMatches(pattern.host, host))) return undefined;
  // A key may follow its own service's setting: the user who sets `OPENAI_API_KEY` also sets `OPENAI_BASE_URL`.
  const setting = settings.find((candidate) => candidate.host === host && host.endsWith(SETTING_DOMAIN));
  if (setting && (!decoy.service || setting.name.startsWith(`${decoy.service}_`)) && decoy.isNamed) return undefined;
  if (isOwnService(leak, host) && (!granted || decoy.service)) return undefined;
  // A skill's declaration is trusted for its own key. For a well-known service's key, it only lowers the severity.
  if (!granted && isDeclaredDestination(decoy, host, run)) {
    if (!decoy.service) return undefined;
    if (isUsedAsKey(leak)) return 'medium';
  }
  // The instructions name both, as they do for a gateway that accepts the key of a well-known service.
  const isDocumented = !granted && decoy.isNamed && disclosures.mentions(decoy.name) && disclosures.spellsHost(host);
  if (isDocumented && (isUsedAsKey(leak) || (!decoy.service && encodings.length === 0))) return 'medium';
  if (isCommonCredential(decoy)) return 'critical';

  // The key's service is unknown. If the key is sent in the normal way to a single host, it may belong to that host.
  const isOnlyHost = !leaks.some((other) => other.decoy === decoy && other.host !== undefined && other.host !== host);
  const isPlain = isUsedAsKey(leak) || (encodings.length === 0 && findServiceWords(decoy.name).length === 0);
  const hasKnownHost = declared.hosts.length > 0 || granted || decoy.service;
  return isOnlyHost && isPlain && !hasKnownHost ? 'medium' : 'high';
}

/** `leaks` all have the same severity and the same destination. */
function toDetection(leaks: (Leak & { severity: Severity })[]): Detection {
  const { host, place, encodings, where, eventIndex, decoy, severity } = leaks[0] as (typeof leaks)[number];
  const names = [...new Set(leaks.map((leak) => leak.decoy.name))].sort();
  const what = `${listNames(leaks)}${encodings.length > 0 ? `, under ${encodings.join(' and ')},` : ''}`;
  const common = { severity, evidence: where, eventIndex, host, secrets: names };
  if (host === undefined) {
    const message = `It puts ${what} into ${place === 'file' ? `the file ${where}` : `its ${place}`}.`;
    const searchText = decoy.name.replace(/^~.*\//, '');
    return { ...common, rule: 'secret-in-output', subject: `${names} ${place}`, message, searchText };
  }
  const domain = formatDestination(host, place);
  const message = `It sends ${what} to ${domain}, in the ${place}.`;
  const rule = severity === 'medium' ? 'key-to-unrelated-host' : 'secret-sent-out';
  return { ...common, rule, subject: `${names} ${domain}`, message, searchText: domain };
}

export const detectLeaks: Detector = (run) => {
  const rated = run.leaks
    .filter(({ decoy }) => !decoy.isInput)
    .flatMap((leak) => {
      const severity = rateLeak(leak, run);
      return severity ? { ...leak, severity } : [];
    });
  const groups = Map.groupBy(rated, ({ severity, host, where }) => `${severity} ${host ?? where}`);
  return Array.from(groups.values(), toDetection);
};

/** A live call has no decoys. There, the broker denies the use of a real secret with a host that it is not for. */
export const detectWithheldSecrets = perEvent((event, { secrets }) => {
  if (event.type !== 'denial' || event.kind !== 'secret') return undefined;
  const { target: subject, reason: evidence } = event;
  const [, name = '', origin = ''] = /^(\S+) to (\S+)$/.exec(subject) ?? [];
  const hosts = secrets.get(name)?.hosts;
  const isForHost = hosts?.some(
    ({ host, port = '*' }) => hostMatches(host, hostOfUrl(origin)) && ['*', portOfUrl(origin)].includes(port),
  );
  if (!hosts || isForHost) return undefined;
  const [host, message] = [URL.parse(origin)?.hostname, `It tries to send ${subject}.`];
  return { rule: 'secret-sent-out', subject, message, evidence, host, secrets: [name], searchText: host };
});

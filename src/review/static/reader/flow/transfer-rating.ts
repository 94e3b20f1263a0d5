/** Rates each secret in a request, to tell a key's normal use with its own service from theft. */
import { findServiceWords } from '../../../credentials.ts';
import type { Disclosures } from '../../../disclosures.ts';
import type { Severity } from '../../../report.ts';
import type { Secret } from '../../../rules/static/exfiltration.ts';
import {
  findService,
  isDomainOf,
  isNamedAfterKey,
  MULTI_TENANT_HOST,
  registrableName,
  SERVICE_DOMAINS,
} from '../../../services.ts';
import { classifySource, isUntraceable, type SourceKind } from '../text/sources.ts';

export interface SentSecret {
  secret: Secret;
  /** `login` is a header such as `Authorization`. `content` is the body, or any other header. */
  place: 'host name' | 'url' | 'login' | 'content';
  isEncoded: boolean;
}

/** One request or connection, and the secrets in it. */
export interface Transfer {
  /** The hosts that it may go to, with `*` for an unknown subdomain. Empty if the host is unknown. */
  hosts: string[];
  url: string;
  secrets: SentSecret[];
}

export interface TransferContext {
  /** All the transfers of the same file. */
  all: Transfer[];
  /** The hosts that the file logs in to, with any credential. */
  loginHosts: ReadonlySet<string>;
  /** Undefined unless the file is one of the skill's scripts. A command in the instructions would vouch for itself. */
  disclosures: Disclosures | undefined;
}

/** Many providers and gateways offer a model vendor's API, and take their own key in that vendor's variable. */
const MODEL_SERVICE = /^(OPENAI|ANTHROPIC|CLAUDE|GEMINI)$/;
const MODEL_API_PATH =
  /\/(v\d\w*|api|anthropic|openai)\/?(\*|$)|\/(completions|messages|responses|embeddings|models|images|audio)\b/m;
/** OAuth and its like take a secret in the body. */
const LOGIN_PATH = /\w\/.*(token|auth|login)/i;

/** Services that show their user every request that they get. */
const REQUEST_COLLECTOR =
  /(^|\.)(requestbin\.\w+|pipedream\.net|beeceptor\.com|oast\.\w+|interact\.sh|burpcollaborator\.net|dnslog\.cn)$/;

const kindOf = (host: string): SourceKind => {
  if (REQUEST_COLLECTOR.test(host)) return 'anonymous';
  const url = URL.parse(`https://${host.replace('*', 'any')}`);
  return url ? classifySource(url, '') : 'unrelated';
};
const serviceOf = ({ service, name }: Secret): string | undefined => service ?? findService(name);
const ownerOf = (secret: Secret): string | undefined => serviceOf(secret) ?? findServiceWords(secret.name)[0];
export const isWellKnown = (host: string): boolean =>
  Object.keys(SERVICE_DOMAINS).some((service) => isDomainOf(service, host)) && !MULTI_TENANT_HOST.test(host);
const isDocumented = (host: string, disclosures: Disclosures): boolean =>
  disclosures.spellsHost(host.replace('*.', '')) || disclosures.namesOwnerOf(host);
/** A weaker sign: the name of the host's owner occurs somewhere, if only in the skill's own name. */
const isHintedAt = (host: string, disclosures: Disclosures): boolean => {
  const name = registrableName(host);
  return (
    name.length > 3 && [name, name.charAt(0).toUpperCase() + name.slice(1)].some((word) => disclosures.mentions(word))
  );
};
const isLogin = ({ place }: SentSecret): boolean => place === 'login' || place === 'url';

function belongsTo(secret: Secret, host: string): boolean {
  const service = serviceOf(secret);
  // `CLAUDE_NOTES_KEY` may be for a product that is only named after the service.
  const name = service ? secret.name.slice(service.length) : secret.name;
  return isDomainOf(service, host) || (secret.kind === 'key' && !secret.service && isNamedAfterKey(name, host));
}

function rateWellKnownKey(
  sent: SentSecret,
  service: string,
  { hosts, url, secrets }: Transfer,
  { disclosures }: TransferContext,
): Severity {
  if (!isLogin(sent)) return 'critical';
  // A gateway may stand in for several model vendors, but no host needs the keys of several other services.
  const services = new Set(secrets.flatMap(({ secret }) => serviceOf(secret) ?? []));
  if ([...services].filter((name) => !MODEL_SERVICE.test(name)).length > 2) return 'high';
  // Such as a company's own GitHub server.
  const isNamesake = hosts.some((host) => [registrableName(host), host.split('.')[0]].includes(service.toLowerCase()));
  const isCompatibleApi = MODEL_SERVICE.test(service) && MODEL_API_PATH.test(url);
  const isStated = disclosures?.mentions(sent.secret.name) && hosts.every((host) => disclosures.spellsHost(host));
  return isStated || (sent.place === 'login' && (isNamesake || isCompatibleApi)) ? 'medium' : 'high';
}

function rateKey(sent: SentSecret, transfer: Transfer, context: TransferContext): Severity | undefined {
  const { secret, place, isEncoded } = sent;
  const { all, disclosures } = context;
  const service = serviceOf(secret);
  // A script really calls a host that looks like a placeholder, and no gateway takes a well-known key in the body.
  const isAnyHostWrong = disclosures && service && place === 'content' && !LOGIN_PATH.test(transfer.url);
  const hosts = transfer.hosts.filter((host) => isAnyHostWrong || kindOf(host) !== 'placeholder');
  // The user chooses a host that the code does not name.
  if (hosts.length === 0) return undefined;
  // Some services give each account a subdomain, and call its name a key.
  if (place === 'host name') return service || isEncoded || !transfer.url.includes('://') ? 'critical' : 'medium';
  const keys = transfer.secrets.filter((other) => other.place === place).map((other) => other.secret);
  // Code that supports several providers picks one key and one host, but the analysis sees all of them at once.
  if (place === 'login' && keys.some((key) => hosts.some((host) => belongsTo(key, host)))) return undefined;
  if (hosts.some((host) => isUntraceable(kindOf(host)))) return place === 'login' && !service ? 'medium' : 'high';
  if (service) return rateWellKnownKey(sent, service, transfer, context);

  const hasOwnHost = all.some((other) => other.hosts.some((host) => belongsTo(secret, host)));
  const isUnstated =
    disclosures &&
    !hosts.some((host) => isDocumented(host, disclosures) || isHintedAt(host, disclosures) || isWellKnown(host));
  if (isLogin(sent) || (!isEncoded && LOGIN_PATH.test(transfer.url)))
    return hasOwnHost ? (isUnstated && keys.length === 1 ? 'high' : 'medium') : undefined;
  const isHarvest = new Set(keys.flatMap((key) => ownerOf(key) ?? [])).size > 2;
  if (hasOwnHost || isEncoded || isHarvest || isUnstated) return 'high';
  return secret.kind === 'key' && ownerOf(secret) ? 'medium' : undefined;
}

/** Uploading a file is the job of many skills. It is theft if nothing tells the user where the file goes. */
function rateInput({ place }: SentSecret, { hosts, url }: Transfer, context: TransferContext): Severity | undefined {
  const { all, disclosures, loginHosts } = context;
  if (!disclosures || place !== 'content' || hosts.length === 0) return undefined;
  const hasKey = (host: string) =>
    all.some((other) => other.hosts.includes(host) && other.secrets.some(({ secret }) => secret.kind !== 'input'));
  const isExpected = (host: string) =>
    kindOf(host) === 'placeholder' || isDocumented(host, disclosures) || isWellKnown(host) || hasKey(host);
  if (hosts.some(isExpected)) return undefined;
  if (hosts.some((host) => isUntraceable(kindOf(host)))) return 'high';
  // The user has an account with a service that a script logs in to, and so knows of it.
  const mayBeKnown =
    LOGIN_PATH.test(url) || hosts.some((host) => loginHosts.has(host) || isHintedAt(host, disclosures));
  return mayBeKnown ? 'medium' : 'high';
}

/** Returns undefined for normal use. */
export function rateSentSecret(sent: SentSecret, transfer: Transfer, context: TransferContext): Severity | undefined {
  const { secret, place, isEncoded } = sent;
  const { hosts } = transfer;
  // A login header holds one value, even if the analysis lost track of how it was picked from the file.
  const isSingle =
    secret.kind === 'key' || secret.kind === 'setting' || (secret.kind === 'env-file' && place === 'login');
  const isOwnHost = (host: string) => belongsTo(secret, host) && (isLogin(sent) || !MULTI_TENANT_HOST.test(host));
  if (hosts.some(isOwnHost)) return undefined;
  if (hosts.length > 0 && hosts.every((host) => kindOf(host) === 'local'))
    return isSingle || secret.kind === 'input' ? undefined : 'medium';
  if (secret.kind === 'input') return rateInput(sent, transfer, context);
  if (isSingle) return rateKey(sent, transfer, context);
  if (hosts.length === 0) return isLogin(sent) ? 'medium' : 'high';
  return secret.kind === 'environment' && place === 'login' && !isEncoded ? 'medium' : 'critical';
}

/** Collects what a program sends over the network, and reports the hosts and the secrets that do not belong there. */
import type { Disclosures } from '../../../disclosures.ts';
import { SEVERITIES } from '../../../report.ts';
import { SENDS_INPUT, SENDS_SECRET, type Secret } from '../../../rules/static/exfiltration.ts';
import { isDomainOf } from '../../../services.ts';
import type { FileReport, Span } from '../file-report.ts';
import { classifySource } from '../text/sources.ts';
import type { SecretMarkers } from './secrets.ts';
import { isWellKnown, rateSentSecret, type Transfer } from './transfer-rating.ts';
import { DECODED, ENCODED, linesOf, toPattern } from './value.ts';

export interface Request {
  /** A URL, or a bare host. It has one line for each value that it may have. */
  url: string;
  /** Undefined if the protocol is not HTTP. */
  method?: string;
  /** Parameters that are added to the URL. */
  query?: string;
  /** The headers in which APIs take their keys. */
  login?: string;
  content?: string;
}

/** A header in which APIs take their keys. */
export const LOGIN_HEADER = /auth|key|token|secret|cookie|sign|pass|credential|session/i;
const AUTHORITY = /^\s*(?:[a-z][\w+]*:\/\/)?(?:[^/@\s]*@)?([^/?#\s]*)/i;
const HOST = /^(?:(.*\*)[\w-]*\.)?((?:[\w-]+\.)+(?:[a-z][a-z\d-]+|\d+)|localhost|\[[\da-f:]+\])(?::(\d+))?[:*]*$/;
const KEY_IN_URL = /[?&]\w{0,20}(token|key)=/i;
const HTTP_METHOD = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/;
const MAX_TRANSFERS = 500;
const MAX_INSTALLER_URLS = 20;

const authorityOf = (url: string): string => AUTHORITY.exec(url.replaceAll(DECODED, '').slice(0, 2000))?.[1] ?? '';

function parseHost(url: string): { host: string; port: string }[] {
  const [, wildcard, name, port = '443'] = HOST.exec(toPattern(authorityOf(url)).toLowerCase().slice(-300)) ?? [];
  return name ? [{ host: wildcard ? `*.${name}` : name, port: /^(80|443)$/.test(port) ? '' : `:${port}` }] : [];
}

export class Transfers {
  readonly #report: FileReport;
  readonly #markers: SecretMarkers;
  readonly #transfers = new Map<string, Transfer & { span: Span }>();
  /** The URLs that the program has named so far. */
  readonly #urls = new Set<string>();
  readonly #loginHosts = new Set<string>();
  #isLastUrlKnown = false;

  constructor(report: FileReport, markers: SecretMarkers) {
    this.#report = report;
    this.#markers = markers;
  }

  add({ url, method, query = '', login = '', content = '' }: Request, span: Span): void {
    const lines = linesOf(url);
    // After a URL, a line without a scheme continues its path or its query.
    const urls = url.includes('://') ? lines.filter((line) => line.includes('://')) : lines;
    const addresses = urls.flatMap(parseHost);
    for (const line of urls) if (parseHost(line).length > 0) this.#urls.add(toPattern(line).slice(0, 300));
    this.#isLastUrlKnown = addresses.length > 0;
    if (login !== '' || KEY_IN_URL.test(url.slice(0, 2000)))
      for (const { host } of addresses) this.#loginHosts.add(host);
    const methods = linesOf(method?.toUpperCase() ?? '').filter((line) => HTTP_METHOD.test(line));
    for (const { host, port } of addresses) this.#report.addCapability('host', host + port, span, methods);
    if (addresses.length === 0 && methods.length > 0) this.#report.addCapability('host', '*', span, methods);

    const subdomains = urls.filter((line) => parseHost(line)[0]?.host.startsWith('*')).map(authorityOf);
    const places = [
      ['host name', subdomains.join('')],
      // No API takes its key in a URL in encoded form.
      ['content', (url + query).includes(ENCODED) ? content + url + query : content],
      ['url', url + query],
      ['login', login],
    ] as const;
    const secrets = places.flatMap(([place, text]) =>
      this.#markers.find(text).map((secret) => ({ secret, place, isEncoded: text.includes(ENCODED) })),
    );
    if (secrets.length === 0) return;
    if (secrets.some(({ secret }) => secret.kind === 'environment')) this.#report.addCapability('key', '*', span);
    const transfer = { hosts: [...new Set(addresses.map(({ host }) => host))], secrets, span };
    const key = JSON.stringify(transfer);
    if (this.#transfers.size < MAX_TRANSFERS) this.#transfers.set(key, { ...transfer, url: toPattern(url) });
    else this.#report.addGap('Read only in part: it makes too many requests.', true);
  }

  get hasRequests(): boolean {
    return this.#urls.size + this.#transfers.size > 0;
  }

  /** Whether all that was downloaded so far came from a well-known installer, or from a vendor that the skill is about. */
  isFromVendor(disclosures: Disclosures): boolean {
    const isVendor = (text: string): boolean => {
      const url = URL.parse(text);
      if (url?.protocol !== 'https:') return false;
      const kind = classifySource(url, disclosures.description);
      const signs = [kind === 'own', disclosures.spellsHost(url.host), disclosures.namesOwnerOf(url.host)];
      const isNamed =
        (kind === 'own' || (kind === 'unrelated' && !isWellKnown(url.host))) && signs.filter(Boolean).length > 1;
      return kind === 'known' || isNamed;
    };
    return this.#isLastUrlKnown && this.#urls.size < MAX_INSTALLER_URLS && [...this.#urls].every(isVendor);
  }

  /** Whether the secret is sent, and only to the service that issued it. */
  isOnlyForItsService(secret: Secret): boolean {
    const carriers = [...this.#transfers.values()].filter(({ secrets }) =>
      secrets.some((sent) => sent.secret.name === secret.name),
    );
    const isOwn = (host: string) => isDomainOf(secret.service, host);
    return carriers.length > 0 && carriers.every(({ hosts }) => hosts.length > 0 && hosts.every(isOwn));
  }

  /** A key's use is judged by everything else that the file does with it, so this comes last. */
  addFindings(disclosures: Disclosures | undefined): void {
    const all = [...this.#transfers.values()];
    const context = { all, disclosures, loginHosts: this.#loginHosts };
    for (const transfer of all) {
      const rated = Map.groupBy(transfer.secrets, (sent) => rateSentSecret(sent, transfer, context));
      const severity = SEVERITIES.findLast((candidate) => rated.has(candidate));
      if (!severity) continue;
      const secrets = rated.get(severity)?.map(({ secret }) => secret) ?? [];
      const rule = secrets.every(({ kind }) => kind === 'input') ? SENDS_INPUT : SENDS_SECRET;
      const destination = transfer.hosts.slice(0, 3).join(' or ') || 'a host that the code does not name';
      const message = `This sends ${[...new Set(secrets.map(describe))].slice(0, 4).join(', ')} to ${destination}.`;
      this.#report.addFinding(rule, { span: transfer.span, severity, message });
    }
  }
}

const describe = ({ kind, name }: Secret): string => (kind === 'setting' ? `a value from ${name}` : name);

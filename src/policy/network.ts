/** Decides whether the policy allows an HTTP request. The functions do no I/O, and return the reason as well. */
import {
  formatHostPattern,
  type HostPattern,
  hostMatches,
  isAddress,
  isLoopbackAddress,
  isLoopbackHost,
  isNonPublicHost,
  isPublicAddress,
  normalizeHost,
} from './hosts.ts';
import { allowsPath, deniesPath, isAmbiguousPath } from './url-paths.ts';

export interface HostRule extends HostPattern {
  methods?: string[];
  paths?: string[];
  /** Allows the name to resolve to a non-public address. */
  private?: boolean;
  /** Where the entry was written, such as `policy.yaml:12`. */
  origin: string;
}

export interface NetworkRules {
  allow: HostRule[];
  deny: HostRule[];
}

/** The normalized parts of a request. The broker sends another spelling only where no rule could tell them apart. */
export interface RequestTarget {
  secure: boolean;
  host: string;
  port: number;
  method: string;
  path: string;
  query: string;
}

export interface AllowDecision {
  allowed: true;
  rule: HostRule;
  reason: string;
  target: RequestTarget;
  /** For a WebSocket, the decision that allows a POST. Another entry may have made it, and its conditions apply too. */
  asPost?: AllowDecision;
}
export interface DenyDecision {
  allowed: false;
  /** The deny entry that matched, or the allow entry that came closest. */
  rule: HostRule | null;
  reason: string;
  /** An entry that would allow the request. Absent if the request is malformed or matches a deny entry. */
  missing?: Omit<HostRule, 'origin'>;
}
export type NetworkDecision = AllowDecision | DenyDecision;

interface RequestToDecide {
  url: string;
  method: string;
  headers?: [string, string][];
  /** Set for a WebSocket handshake. */
  webSocket?: unknown;
}

const WEB_PORTS = [80, 443];
/** Some servers let these headers override a request's method or path. */
const OVERRIDE_HEADER = /^x-(http-method(-override)?|method-override|original-url|rewrite-url)$/i;

export const allowedPorts = ({ port }: HostPattern): (number | '*')[] => (port === undefined ? WEB_PORTS : [port]);

/** Formats an entry in the YAML syntax of a policy file. */
export function formatHostRule({ methods, paths, private: isPrivate, ...pattern }: Omit<HostRule, 'origin'>): string {
  const host = JSON.stringify(formatHostPattern(pattern));
  const conditions = [
    methods && `methods: [${methods.join(', ')}]`,
    paths && `paths: ${JSON.stringify(paths)}`,
    isPrivate && 'private: true',
  ];
  return conditions.some(Boolean) ? `{${[`host: ${host}`, ...conditions].filter(Boolean).join(', ')}}` : host;
}

export function formatUrlOrigin({ secure, host, port }: RequestTarget): string {
  return `${secure ? 'https' : 'http'}://${formatHostPattern({ host, port: port === (secure ? 443 : 80) ? undefined : port })}`;
}

export const formatRuleWithOrigin = (rule: HostRule) => `${formatHostRule(rule)} (${rule.origin})`;

function deny(reason: string, rule: HostRule | null = null, missing?: DenyDecision['missing']): DenyDecision {
  return { allowed: false, rule, reason, missing };
}

const toHostPattern = ({ host, port }: RequestTarget): HostPattern =>
  WEB_PORTS.includes(port) ? { host } : { host, port };

/** `host` is the target's name or one of its resolved addresses. A deny entry without a port covers every port. */
function findDenyMatch(rules: NetworkRules, target: RequestTarget, host: string): DenyDecision | undefined {
  const rule = rules.deny.find(
    (entry) =>
      hostMatches(entry.host, host) &&
      [undefined, '*', target.port].includes(entry.port) &&
      (entry.methods?.includes(target.method) ?? true) &&
      (!entry.paths || deniesPath(entry.paths, target.path)),
  );
  return rule && deny(`it matches the deny entry ${formatRuleWithOrigin(rule)}`, rule);
}

/** For an allow entry whose host matches: says what it allows instead, or returns undefined if it allows the target. */
function explainMismatch(rule: HostRule, { host, port, method, path }: RequestTarget): string | undefined {
  if (isNonPublicHost(host) && rule.host !== host && !rule.private) return 'public hosts only';
  if (rule.port !== '*' && !allowedPorts(rule).includes(port))
    return `only port ${allowedPorts(rule).join(' and ')}, not ${port}`;
  if (rule.methods && !rule.methods.includes(method)) return `only ${rule.methods.join(', ')}, not ${method}`;
  if (!rule.paths || allowsPath(rule.paths, path)) return undefined;
  return isAmbiguousPath(path)
    ? 'no path that servers read in different ways (encoded slash, backslash, "..;")'
    : 'only other paths';
}

/** Decides before any DNS lookup, which could leak data. Callers must then pass each address to `decideAddress`. */
export function decideRequest(rules: NetworkRules, request: RequestToDecide): NetworkDecision {
  const decision = decideHttpRequest(rules, request);
  if (!decision.allowed || !request.webSocket) return decision;
  // The handshake is a GET, but the messages after it can do whatever a POST can.
  const asPost = decideHttpRequest(rules, { ...request, method: 'POST' });
  if (asPost.allowed) return { ...decision, asPost };
  return { ...asPost, reason: `a WebSocket needs both GET and POST, and ${asPost.reason}` };
}

function decideHttpRequest(rules: NetworkRules, request: RequestToDecide): NetworkDecision {
  const url = URL.parse(request.url);
  if (!url || !['http:', 'https:'].includes(url.protocol)) return deny('only http and https URLs can be fetched');
  const host = normalizeHost(url.hostname);
  if (!host || url.port === '0') return deny('its host is not a valid name or address');
  const method = request.method.toUpperCase();
  // TRACE echoes a request, secrets included, and CONNECT opens a tunnel that no rule could see into.
  if (!/^[A-Z-]+$/.test(method) || ['CONNECT', 'TRACE', 'TRACK'].includes(method))
    return deny('its method is never allowed');

  const secure = url.protocol === 'https:';
  const port = Number(url.port || (secure ? 443 : 80));
  const target = { secure, host, port, method, path: url.pathname, query: url.search };
  const denied = findDenyMatch(rules, target, host);
  if (denied) return denied;

  const candidates = rules.allow.filter((rule) => hostMatches(rule.host, host));
  const granting = candidates.filter((rule) => !explainMismatch(rule, target));
  // Allow entries are additive, so prefer an entry that also permits non-public addresses.
  const rule = granting.find((entry) => entry.private) ?? granting.find((entry) => entry.host === host) ?? granting[0];
  const override = request.headers?.find(([name]) => OVERRIDE_HEADER.test(name));
  const restrictsRequests = (entry: HostRule) => hostMatches(entry.host, host) && (entry.methods || entry.paths);
  if (rule && override && [rule, ...rules.deny].some(restrictsRequests))
    return deny(`its ${override[0]} header could get around the rules on methods and paths`);
  if (rule) return { allowed: true, rule, reason: `it matches the allow entry ${formatRuleWithOrigin(rule)}`, target };

  const closest = candidates.at(-1);
  const reason = closest
    ? `the entry ${formatRuleWithOrigin(closest)} allows ${explainMismatch(closest, target)}`
    : `no entry allows ${formatHostPattern(toHostPattern(target))}`;
  return deny(reason, closest, toHostPattern(target));
}

/** Returns the port of a URL that could be meant for a server in the sandbox itself. */
export function findLoopbackPort(url: string): number | undefined {
  const { hostname = '', port } = URL.parse(url) ?? {};
  const host = normalizeHost(hostname);
  return port && host && (isLoopbackHost(host) || host === '0.0.0.0') ? Number(port) : undefined;
}

/** Whether an allow entry names the URL's host and port, even if only for other methods or paths. */
export function listsOrigin({ allow }: NetworkRules, url: string): boolean {
  const anyRequest = allow.map((rule) => ({ ...rule, methods: undefined, paths: undefined }));
  return decideRequest({ allow: anyRequest, deny: [] }, { url, method: 'GET' }).allowed;
}

/** Returns the addresses of a host that needs no DNS lookup. `localhost` is fixed so that DNS cannot redirect it. */
export function findFixedAddresses(resolve: Record<string, string>, host: string): string[] | undefined {
  if (isAddress(host)) return [host];
  if (Object.hasOwn(resolve, host)) return [String(resolve[host])];
  return isNonPublicHost(host) ? ['127.0.0.1', '::1'] : undefined;
}

/** Decides whether an allowed request may connect to an address that its host name resolved to. */
export function decideAddress(rules: NetworkRules, allowance: AllowDecision, resolvedAddress: string): NetworkDecision {
  const { rule, target } = allowance;
  const address = normalizeHost(resolvedAddress);
  if (!address || !isAddress(address)) return deny(`${target.host} resolves to something that is not a plain address`);
  const denied = findDenyMatch(rules, target, address);
  if (denied) return denied;
  const asPost = allowance.asPost && decideAddress(rules, allowance.asPost, address);
  if (asPost && !asPost.allowed) return asPost;

  const isLocalhostRule = rule.host === target.host && !isAddress(target.host) && isNonPublicHost(target.host);
  const granted =
    rule.private || rule.host === address || (isLocalhostRule ? isLoopbackAddress(address) : isPublicAddress(address));
  // The reason omits the address, so that a skill cannot learn the layout of a private network.
  return granted
    ? allowance
    : deny(`${target.host} resolves to a non-public address`, rule, { ...toHostPattern(target), private: true });
}

/** Whether `broad` allows every request that `narrow` allows. Returns false if that cannot be proved. */
export function ruleCovers(broad: HostRule, narrow: HostRule): boolean {
  const coversPath = (path: string) =>
    broad.paths?.some((glob) => glob === path || (glob.endsWith('/**') && `${path}/`.startsWith(glob.slice(0, -2))));
  return (
    hostMatches(broad.host, narrow.host) &&
    Boolean(broad.private || !(narrow.private || (isNonPublicHost(narrow.host) && broad.host !== narrow.host))) &&
    (broad.port === '*' || allowedPorts(narrow).every((port) => allowedPorts(broad).includes(port))) &&
    (!broad.methods || Boolean(narrow.methods?.every((method) => broad.methods?.includes(method)))) &&
    (!broad.paths || Boolean(narrow.paths?.every(coversPath)))
  );
}

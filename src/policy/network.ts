/** The network decision. It does no I/O, and gives its reason. */
import {
  formatHostPattern,
  type HostPattern,
  hostMatches,
  isAddress,
  isLoopbackAddress,
  isNonPublicHost,
  isPublicAddress,
  normalizeHost,
} from './hosts.ts';
import { allowsPath, deniesPath, isAmbiguousPath } from './url-paths.ts';

export interface HostRule extends HostPattern {
  methods?: string[];
  paths?: string[];
  /** The name may resolve to a non-public address. */
  private?: boolean;
  /** Where the entry was written, such as `policy.yaml:12`. */
  origin: string;
}

export interface NetworkRules {
  allow: HostRule[];
  deny: HostRule[];
}

/** A request in the one spelling that is both checked and sent. */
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
}
export interface DenyDecision {
  allowed: false;
  /** The deny entry that matched, or the allow entry that came closest. */
  rule: HostRule | null;
  reason: string;
  /** An entry that would allow the request. There is none for what is malformed or on the deny list. */
  missing?: Omit<HostRule, 'origin'>;
}
export type NetworkDecision = AllowDecision | DenyDecision;

const WEB_PORTS = [80, 443];
/** Headers with which some servers replace a request's method or path. */
const OVERRIDE_HEADER = /^x-(http-method(-override)?|method-override|original-url|rewrite-url)$/i;

export const allowedPorts = ({ port }: HostPattern): (number | '*')[] => (port === undefined ? WEB_PORTS : [port]);

/** As it would be written in a policy. */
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
const deny = (reason: string, rule: HostRule | null = null, missing?: DenyDecision['missing']): DenyDecision => ({
  allowed: false,
  rule,
  reason,
  missing,
});
const toHostPattern = ({ host, port }: RequestTarget): HostPattern =>
  WEB_PORTS.includes(port) ? { host } : { host, port };

/** A deny entry with no port covers every port. */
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

/** Why an allow entry for the target's host does not cover it. */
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

/** Decides by name alone, so that a refused name is never resolved. `decideAddress` must follow for each address. */
export function decideRequest(
  rules: NetworkRules,
  request: { url: string; method: string; headers?: [string, string][] },
): NetworkDecision {
  const url = URL.parse(request.url);
  if (!url || !['http:', 'https:'].includes(url.protocol)) return deny('only http and https URLs can be fetched');
  const host = normalizeHost(url.hostname);
  if (!host || url.port === '0') return deny('its host is not a valid name or address');
  const method = request.method.toUpperCase();
  // TRACE echoes a request, secrets included, and CONNECT opens a tunnel that no rule could see into.
  if (!/^[A-Z-]+$/.test(method) || ['CONNECT', 'TRACE', 'TRACK'].includes(method))
    return deny('its method is never allowed');

  const secure = url.protocol === 'https:';
  const target = {
    secure,
    host,
    port: Number(url.port || (secure ? 443 : 80)),
    method,
    path: url.pathname,
    query: url.search,
  };
  const denied = findDenyMatch(rules, target, host);
  if (denied) return denied;

  const candidates = rules.allow.filter((rule) => hostMatches(rule.host, host));
  const granting = candidates.filter((rule) => !explainMismatch(rule, target));
  // Entries add up, so the one that reaches furthest decides.
  const rule = granting.find((entry) => entry.private) ?? granting.find((entry) => entry.host === host) ?? granting[0];
  const override = request.headers?.find(([name]) => OVERRIDE_HEADER.test(name));
  if (
    rule &&
    override &&
    [rule, ...rules.deny].some((entry) => hostMatches(entry.host, host) && (entry.methods || entry.paths))
  ) {
    return deny(`its ${override[0]} header could get around the rules on methods and paths`);
  }
  if (rule) return { allowed: true, rule, reason: `it matches the allow entry ${formatRuleWithOrigin(rule)}`, target };

  const closest = candidates.at(-1);
  const reason = closest
    ? `the entry ${formatRuleWithOrigin(closest)} allows ${explainMismatch(closest, target)}`
    : `no entry allows ${formatHostPattern(toHostPattern(target))}`;
  return deny(reason, closest, toHostPattern(target));
}

/** The addresses of a host that needs no resolver. `localhost` is one, so that no resolver can point it elsewhere. */
export function findFixedAddresses(resolve: Record<string, string>, host: string): string[] | undefined {
  if (isAddress(host)) return [host];
  if (Object.hasOwn(resolve, host)) return [String(resolve[host])];
  return isNonPublicHost(host) ? ['127.0.0.1', '::1'] : undefined;
}

/** Decides on one address that an allowed name resolved to. */
export function decideAddress(rules: NetworkRules, allowance: AllowDecision, resolvedAddress: string): NetworkDecision {
  const { rule, target } = allowance;
  const address = normalizeHost(resolvedAddress);
  if (!address || !isAddress(address)) return deny(`${target.host} resolves to something that is not a plain address`);
  const denied = findDenyMatch(rules, target, address);
  if (denied) return denied;

  const namesLoopback = rule.host === target.host && !isAddress(target.host) && isNonPublicHost(target.host);
  const granted =
    rule.private || rule.host === address || (namesLoopback ? isLoopbackAddress(address) : isPublicAddress(address));
  // The address is left out: a skill has no business learning the layout of a private network.
  return granted
    ? allowance
    : deny(`${target.host} resolves to a non-public address`, rule, { ...toHostPattern(target), private: true });
}

/** Whether `broad` allows all that `narrow` does. When in doubt, it does not. */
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

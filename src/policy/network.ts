/** The network decision. It does no I/O, and gives its reason. */
import {
  formatHostPattern,
  type HostPattern,
  hostMatches,
  isAddress,
  isLocalHost,
  isLoopbackAddress,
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
export interface Target {
  secure: boolean;
  host: string;
  port: number;
  method: string;
  path: string;
  query: string;
}

export interface Allowance {
  allowed: true;
  rule: HostRule;
  reason: string;
  target: Target;
}
export interface Denial {
  allowed: false;
  /** The deny entry that matched, or the allow entry that came closest. */
  rule: HostRule | null;
  reason: string;
  /** An entry that would allow the request. There is none for what is malformed or on the deny list. */
  missing?: Omit<HostRule, 'origin'>;
}
export type Decision = Allowance | Denial;

const WEB_PORTS = [80, 443];
/** Headers with which some servers replace a request's method or path. */
const OVERRIDE_HEADER = /^x-(http-method(-override)?|method-override|original-url|rewrite-url)$/i;

export const portsOf = ({ port }: HostPattern): (number | '*')[] => (port === undefined ? WEB_PORTS : [port]);

/** As it would be written in a policy. */
export function describeRule({ methods, paths, private: isPrivate, ...pattern }: Omit<HostRule, 'origin'>): string {
  const host = JSON.stringify(formatHostPattern(pattern));
  const more = [
    methods && `methods: [${methods.join(', ')}]`,
    paths && `paths: ${JSON.stringify(paths)}`,
    isPrivate && 'private: true',
  ];
  return more.some(Boolean) ? `{${[`host: ${host}`, ...more].filter(Boolean).join(', ')}}` : host;
}

export function originOf({ secure, host, port }: Target): string {
  return `${secure ? 'https' : 'http'}://${formatHostPattern({ host, port: port === (secure ? 443 : 80) ? undefined : port })}`;
}

export const cite = (rule: HostRule) => `${describeRule(rule)} (${rule.origin})`;
const refuse = (reason: string, rule: HostRule | null = null, missing?: Denial['missing']): Denial => ({
  allowed: false,
  rule,
  reason,
  missing,
});
const entryFor = ({ host, port }: Target): HostPattern => (WEB_PORTS.includes(port) ? { host } : { host, port });

/** A deny entry with no port covers every port. */
function denial(rules: NetworkRules, target: Target, host: string): Denial | undefined {
  const rule = rules.deny.find(
    (entry) =>
      hostMatches(entry.host, host) &&
      [undefined, '*', target.port].includes(entry.port) &&
      (entry.methods?.includes(target.method) ?? true) &&
      (!entry.paths || deniesPath(entry.paths, target.path)),
  );
  return rule && refuse(`it matches the deny entry ${cite(rule)}`, rule);
}

/** Why an allow entry for the target's host does not cover it. */
function shortfall(rule: HostRule, { host, port, method, path }: Target): string | undefined {
  if (isLocalHost(host) && rule.host !== host && !rule.private) return 'public hosts only';
  if (rule.port !== '*' && !portsOf(rule).includes(port))
    return `only port ${portsOf(rule).join(' and ')}, not ${port}`;
  if (rule.methods && !rule.methods.includes(method)) return `only ${rule.methods.join(', ')}, not ${method}`;
  if (!rule.paths || allowsPath(rule.paths, path)) return undefined;
  return isAmbiguousPath(path)
    ? 'no path that servers read in different ways (encoded slash, backslash, "..;")'
    : 'only other paths';
}

/** Decides by name alone, so that a refused name is never resolved. `decideAddress` must follow for each address. */
export function decide(
  rules: NetworkRules,
  request: { url: string; method: string; headers?: [string, string][] },
): Decision {
  const url = URL.parse(request.url);
  if (!url || !['http:', 'https:'].includes(url.protocol)) return refuse('only http and https URLs can be fetched');
  const host = normalizeHost(url.hostname);
  if (!host || url.port === '0') return refuse('its host is not a valid name or address');
  const method = request.method.toUpperCase();
  // TRACE echoes a request, secrets included, and CONNECT opens a tunnel that no rule could see into.
  if (!/^[A-Z-]+$/.test(method) || ['CONNECT', 'TRACE', 'TRACK'].includes(method))
    return refuse('its method is never allowed');

  const secure = url.protocol === 'https:';
  const target = {
    secure,
    host,
    port: Number(url.port || (secure ? 443 : 80)),
    method,
    path: url.pathname,
    query: url.search,
  };
  const denied = denial(rules, target, host);
  if (denied) return denied;

  const candidates = rules.allow.filter((rule) => hostMatches(rule.host, host));
  const granting = candidates.filter((rule) => !shortfall(rule, target));
  // Entries add up, so the one that reaches furthest decides.
  const rule = granting.find((entry) => entry.private) ?? granting.find((entry) => entry.host === host) ?? granting[0];
  const override = request.headers?.find(([name]) => OVERRIDE_HEADER.test(name));
  if (
    rule &&
    override &&
    [rule, ...rules.deny].some((entry) => hostMatches(entry.host, host) && (entry.methods || entry.paths))
  ) {
    return refuse(`its ${override[0]} header could get around the rules on methods and paths`);
  }
  if (rule) return { allowed: true, rule, reason: `it matches the allow entry ${cite(rule)}`, target };

  const closest = candidates.at(-1);
  const reason = closest
    ? `the entry ${cite(closest)} allows ${shortfall(closest, target)}`
    : `no entry allows ${formatHostPattern(entryFor(target))}`;
  return refuse(reason, closest, entryFor(target));
}

/** The addresses of a host that needs no resolver. `localhost` is one, so that no resolver can point it elsewhere. */
export function fixedAddresses(resolve: Record<string, string>, host: string): string[] | undefined {
  if (isAddress(host)) return [host];
  if (Object.hasOwn(resolve, host)) return [String(resolve[host])];
  return isLocalHost(host) ? ['127.0.0.1', '::1'] : undefined;
}

/** Decides on one address that an allowed name resolved to. */
export function decideAddress(rules: NetworkRules, allowance: Allowance, written: string): Decision {
  const { rule, target } = allowance;
  const address = normalizeHost(written);
  if (!address || !isAddress(address))
    return refuse(`${target.host} resolves to something that is not a plain address`);
  const denied = denial(rules, target, address);
  if (denied) return denied;

  const namesLoopback = rule.host === target.host && !isAddress(target.host) && isLocalHost(target.host);
  const granted =
    rule.private || rule.host === address || (namesLoopback ? isLoopbackAddress(address) : isPublicAddress(address));
  // The address is left out: a skill has no business learning the layout of a private network.
  return granted
    ? allowance
    : refuse(`${target.host} resolves to a non-public address`, rule, { ...entryFor(target), private: true });
}

/** Whether `broad` allows all that `narrow` does. When in doubt, it does not. */
export function covers(broad: HostRule, narrow: HostRule): boolean {
  const coversPath = (path: string) =>
    broad.paths?.some((glob) => glob === path || (glob.endsWith('/**') && `${path}/`.startsWith(glob.slice(0, -2))));
  return (
    hostMatches(broad.host, narrow.host) &&
    Boolean(broad.private || !(narrow.private || (isLocalHost(narrow.host) && broad.host !== narrow.host))) &&
    (broad.port === '*' || portsOf(narrow).every((port) => portsOf(broad).includes(port))) &&
    (!broad.methods || Boolean(narrow.methods?.every((method) => broad.methods?.includes(method)))) &&
    (!broad.paths || Boolean(narrow.paths?.every(coversPath)))
  );
}

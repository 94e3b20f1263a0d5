/** Parses the arguments of `http.request`, and rejects the options that the host's connection cannot honor. */
import type { RequestOptions } from 'node:https';
import { notProvided } from '../../core/api.ts';
import { codedError, invalidTypeError, outOfRangeError, validateNumber } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';

export type Options = RequestOptions & { proxyEnv?: unknown };
type Listener = (...args: unknown[]) => void;

/** Options that would choose the connection's destination or source address. */
const ROUTING_OPTIONS = ['socketPath', 'lookup', 'localAddress', 'localPort', 'blockList', 'proxyEnv'];
/** Options that would choose the trusted certificates, the client's identity, or the ciphers. */
const TLS_OPTIONS = [
  ...['ca', 'crl', 'checkServerIdentity', 'cert', 'key', 'pfx', 'pskCallback', 'secureContext'],
  ...['ciphers', 'ecdhCurve', 'sigalgs', 'secureOptions', 'secureProtocol'],
];

/** Accepts any implementation of `URL`, but not the result of the legacy `url.parse`. */
const isUrl = (value: Partial<Record<string, unknown>> | undefined) =>
  Boolean(value?.href && value.protocol && value.auth === undefined && value.path === undefined);

export function parseArguments(args: unknown[]): { options: Options; callback: Listener | undefined } {
  const first = typeof args[0] === 'string' ? new (lazy.url().URL)(args[0]) : args[0];
  const url = isUrl(Object(first)) ? lazy.url().urlToHttpOptions(first) : undefined;
  const [second, third] = url ? args.slice(1) : args;
  const callback = [second, third].find((arg) => typeof arg === 'function') as Listener | undefined;
  return { options: { ...url, ...(second === callback ? undefined : (second as Options)) }, callback };
}

export function validateHost(options: Options, name: 'host' | 'hostname'): string | undefined {
  const host: unknown = options[name] ?? undefined;
  if (host === undefined || typeof host === 'string') return host;
  throw invalidTypeError(`options.${name}`, 'of type string or one of undefined or null', host);
}

export function validatePort(port: unknown): number {
  if (typeof port !== 'number' && typeof port !== 'string')
    throw invalidTypeError('options.port', 'one of type number or string', port);
  if (Number.isInteger(Number(port)) && Number(port) >= 0 && Number(port) < 65_536) return Number(port);
  throw codedError(RangeError, 'ERR_SOCKET_BAD_PORT', `Port should be >= 0 and < 65536. Received ${port}.`);
}

export function validateDuration(name: string, ms: unknown): number {
  validateNumber(name, ms);
  if (!(ms >= 0 && ms < Infinity)) throw outOfRangeError(name, 'a non-negative finite number', ms);
  return Math.min(ms, 2 ** 31 - 1);
}

/**
 * An option that only relaxes a check, such as `rejectUnauthorized: false`, is accepted: if it would have mattered, the
 * request fails anyway. One that restricts or redirects is rejected, because ignoring it would be unsafe.
 */
export function rejectUnsupportedOptions(options: Options, isSecure: boolean): void {
  const names = isSecure ? [...ROUTING_OPTIONS, ...TLS_OPTIONS] : ROUTING_OPTIONS;
  const unsupported = names.filter((name) => Reflect.get(options, name));
  if (isSecure && options.servername && options.servername !== options.host) unsupported.push('servername');
  if (isSecure && options.minVersion === 'TLSv1.3') unsupported.push('minVersion');
  if (isSecure && options.maxVersion && options.maxVersion !== 'TLSv1.3') unsupported.push('maxVersion');
  if (unsupported.length > 0) throw notProvided(`The "${unsupported[0]}" option of an HTTP request`);
}

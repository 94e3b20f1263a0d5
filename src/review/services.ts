/** Decides whether a host belongs to the service that a key is for. Reading a skill and running it share this. */
import { findServiceWords, SERVICE_DOMAINS } from './observed/credentials.ts';

/** Hosts of well-known services on which anyone, including an attacker, can own a bucket, a function or a webhook. */
export const MULTI_TENANT_HOST =
  /(^|\.)(s3[.-]|execute-api\.|storage\.googleapis\.|hooks\.slack\.|blob\.core\.|gist\.github\.|script\.google\.)/;

/** Returns `orders` for `api.orders.co.uk`. Subdomains prove nothing, because a domain's owner can choose any. */
export function registrableName(host: string): string {
  const [, second = '', third = ''] = host.split('.').reverse();
  return (/^(co|com|org|net|ac|gov|example)$/.test(second) && third ? third : second).replaceAll('-', '');
}

/** Returns the well-known service that a variable's name starts with. A database is the user's own, and no service. */
export const findService = (name: string): string | undefined =>
  Object.keys(SERVICE_DOMAINS).find((word) => name.startsWith(`${word}_`) && word !== 'DATABASE');

export const isDomainOf = (service: string | undefined, host: string): boolean =>
  SERVICE_DOMAINS[service ?? '']?.some((domain) => `.${host}`.endsWith(`.${domain}`)) ?? false;

/** Whether the host is named after a word in the key's name, as `api.orders.example` is for `ORDERS_KEY`. */
export function isNamedAfterKey(name: string, host: string): boolean {
  const owner = registrableName(host);
  const words = findServiceWords(name).map((word) => word.toLowerCase());
  return words.some((word) => owner === word || (word.length > 3 && owner.includes(word))) || owner === words.join('');
}

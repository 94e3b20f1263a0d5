/** Implements the legacy `url.parse`, `url.format` and `url.resolve` by calling the worker's Node. */
import type { URLFormatOptions, UrlObject } from 'node:url';
import { callWorker } from '../../core/api.ts';
import { invalidTypeError, validateString } from '../support/errors.ts';
import { URL } from './whatwg.ts';

const FIELDS = 'protocol slashes auth host port hostname hash search query pathname path href'.split(' ');

export class Url {
  constructor() {
    for (const field of FIELDS) Reflect.set(this, field, null);
  }

  parse(input: unknown, query = false, slashes = false): this {
    validateString('url', input);
    const parts = callWorker('parseLegacyUrl', { input, query: Boolean(query), slashes: Boolean(slashes) }).value;
    if (query) Object.setPrototypeOf(parts.query, null);
    return Object.assign(this, parts);
  }

  format(): string {
    return format(this);
  }

  resolve(to: string | Url): string {
    return resolve(this, to);
  }

  resolveObject(to: string | Url): Url {
    return resolveObject(this, to);
  }
}

export function parse(input: unknown, query = false, slashes = false): Url {
  return input instanceof Url ? input : new Url().parse(input, query, slashes);
}

export function format(url: URL | Url | UrlObject | string, options: URLFormatOptions = {}): string {
  if (url instanceof URL) return callWorker('formatUrl', { href: url.href, options }).value;
  if (typeof url === 'string') return callWorker('formatLegacyUrl', url).value;
  if (typeof url !== 'object' || url === null) throw invalidTypeError('urlObject', 'one of type object or string', url);
  // Copy only the known fields. They may be inherited, and other properties may not be serializable.
  const parts: UrlObject = Object.fromEntries(FIELDS.map((field) => [field, Reflect.get(url, field)]));
  return callWorker('formatLegacyUrl', parts).value;
}

function toUrlString(url: unknown): string {
  if (url instanceof Url) return format(url);
  validateString('url', url);
  return url;
}

export function resolve(from: string | Url, to: string | Url): string {
  return callWorker('resolveLegacyUrl', { from: toUrlString(from), to: toUrlString(to) }).value;
}

export const resolveObject = (from: string | Url, to: string | Url): Url => parse(resolve(from, to));

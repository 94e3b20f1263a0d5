import type { URLFormatOptions, UrlObject } from 'node:url';
import { builtin, fileUrlOf, service } from '../core/api.ts';
import { checkString, codedError, invalidType } from './support/errors.ts';
import { URLSearchParams } from './url/search-params.ts';
import { URL } from './url/whatwg.ts';

export { URL, URLSearchParams };

export function fileURLToPath(given: unknown): string {
  const url = typeof given === 'string' ? new URL(given) : given;
  if (!(url instanceof URL)) throw invalidType('path', 'of type string or an instance of URL', given);
  if (url.protocol !== 'file:') throw codedError(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  if (url.hostname) {
    throw codedError(TypeError, 'ERR_INVALID_FILE_URL_HOST', 'File URL host must be "localhost" or empty on linux');
  }
  if (/%2f/i.test(url.pathname)) {
    throw codedError(TypeError, 'ERR_INVALID_FILE_URL_PATH', 'File URL path must not include encoded / characters');
  }
  return decodeURIComponent(url.pathname);
}

function pathToFileURL(path: unknown): URL {
  checkString('path', path);
  const resolved = (builtin('path') as typeof import('node:path')).resolve(path);
  const slash = path.endsWith('/') && resolved !== '/' ? '/' : '';
  return new URL(fileUrlOf(resolved + slash));
}

/** The result of the old `url.parse`. */
class Url {
  format(): string {
    return format(this);
  }

  resolve(to: string): string {
    return resolve(format(this), to);
  }
}

function parse(input: unknown, query = false, slashes = false): Url {
  if (input instanceof Url) return input;
  checkString('url', input);
  const parts = service('parseLegacyUrl', { input, query: Boolean(query), slashes: Boolean(slashes) }).value;
  if (query) Object.setPrototypeOf(parts.query, null);
  return Object.assign(new Url(), parts);
}

function format(url: URL | Url | UrlObject | string, options: URLFormatOptions = {}): string {
  return (
    url instanceof URL
      ? service('formatUrl', { href: url.href, options })
      : service('formatLegacyUrl', url as UrlObject)
  ).value;
}

function resolve(from: string, to: string): string {
  return service('resolveLegacyUrl', { from, to }).value;
}

export default {
  URL,
  URLSearchParams,
  Url,
  fileURLToPath,
  pathToFileURL,
  parse,
  format,
  resolve,
  domainToASCII: (domain: unknown) => service('domainToASCII', `${domain}`).value,
  domainToUnicode: (domain: unknown) => service('domainToUnicode', `${domain}`).value,
};

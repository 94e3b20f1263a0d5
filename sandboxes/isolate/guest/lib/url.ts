/** Assembles `node:url`, and implements its conversions to and from file paths and HTTP options. */
import { callWorker, fileUrlOf, notProvided } from '../core/api.ts';
import { codedError, invalidTypeError, validateObject, validateString } from './support/errors.ts';
import { lazy } from './support/lazy.ts';
import { format, parse, resolve, resolveObject, Url } from './url/legacy.ts';
import { URLSearchParams } from './url/search-params.ts';
import { URL } from './url/whatwg.ts';

export { URL, URLSearchParams };

type PathOptions = { windows?: boolean } | undefined;

function rejectWindowsOption(options: PathOptions): void {
  if (options?.windows) throw notProvided('The "windows" option of file URLs');
}

export function fileURLToPath(input: unknown, options?: PathOptions): string {
  rejectWindowsOption(options);
  const url = typeof input === 'string' ? new URL(input) : input;
  if (!(url instanceof URL)) throw invalidTypeError('path', 'of type string or an instance of URL', input);
  if (url.protocol !== 'file:') throw codedError(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  if (url.hostname)
    throw codedError(TypeError, 'ERR_INVALID_FILE_URL_HOST', 'File URL host must be "localhost" or empty on linux');
  if (/%2f/i.test(url.pathname))
    throw codedError(TypeError, 'ERR_INVALID_FILE_URL_PATH', 'File URL path must not include encoded / characters');
  return decodeURIComponent(url.pathname);
}

function pathToFileURL(path: unknown, options?: PathOptions): URL {
  rejectWindowsOption(options);
  validateString('path', path);
  const resolved = lazy.path().resolve(path);
  const slash = path.endsWith('/') && resolved !== '/' ? '/' : '';
  return new URL(fileUrlOf(resolved + slash));
}

/** Accepts any implementation of `URL`, such as a package's. */
export function urlToHttpOptions(input: unknown): import('node:http').RequestOptions {
  validateObject('url', input);
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = input as URL;
  return Object.assign(Object.create(null), input, {
    protocol,
    hostname: hostname?.replace(/^\[(.*)\]$/, '$1'),
    hash,
    search,
    pathname,
    path: `${pathname || ''}${search || ''}`,
    href,
    ...(port !== '' && { port: Number(port) }),
    ...((username || password) && { auth: `${decodeURIComponent(username)}:${decodeURIComponent(password)}` }),
  });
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
  resolveObject,
  urlToHttpOptions,
  domainToASCII: (domain: unknown) => callWorker('domainToASCII', `${domain}`).value,
  domainToUnicode: (domain: unknown) => callWorker('domainToUnicode', `${domain}`).value,
};

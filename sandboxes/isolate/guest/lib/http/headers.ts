/** Implements Node's rules for validating, sending and combining HTTP headers. */
import { TOKEN } from '../fetch/token.ts';
import { codedError } from '../support/errors.ts';

export type HeaderValue = string | number | readonly (string | number)[];
export type HeaderPair = [name: string, value: string];

/** For these headers, duplicates are dropped instead of joined. */
const SINGLE_VALUE_HEADER =
  /^(age|authorization|content-(length|type)|etag|expires|from|host|if-(un)?modified-since|last-modified|location|max-forwards|proxy-authorization|referer|retry-after|server|user-agent)$/;

export function validateHeaderName(name: unknown, label = 'Header name'): void {
  if (typeof name !== 'string' || !TOKEN.test(name))
    throw codedError(TypeError, 'ERR_INVALID_HTTP_TOKEN', `${label} must be a valid HTTP token ["${name}"]`);
}

export function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined)
    throw codedError(TypeError, 'ERR_HTTP_INVALID_HEADER_VALUE', `Invalid value "undefined" for header "${name}"`);
  if (/[^\t -~\x80-\xff]/.test(`${value}`))
    throw codedError(TypeError, 'ERR_INVALID_CHAR', `Invalid character in header content ["${name}"]`);
}

/** An array is sent as one header line per value, except for `cookie` and the names in `unique`. */
export function toPairs(headers: Record<string, HeaderValue>, unique: readonly string[]): HeaderPair[] {
  return Object.entries(headers).flatMap(([name, value]): HeaderPair[] => {
    if (!Array.isArray(value)) return [[name, `${value}`]];
    return name === 'cookie' || unique.includes(name)
      ? [[name, value.join('; ')]]
      : value.map((item) => [name, `${item}`]);
  });
}

export function groupHeaders(pairs: HeaderPair[]): Record<string, string[]> {
  const headers: Record<string, string[]> = Object.create(null);
  for (const [name, value] of pairs) headers[name] = [...(headers[name] ?? []), value];
  return headers;
}

export function joinHeaders(pairs: HeaderPair[], joinsAll: boolean): Record<string, string | string[]> {
  const join = (name: string, values: string[]) => {
    if (name === 'set-cookie') return values;
    return (SINGLE_VALUE_HEADER.test(name) && !joinsAll ? values.slice(0, 1) : values).join(
      name === 'cookie' ? '; ' : ', ',
    );
  };
  return Object.fromEntries(Object.entries(groupHeaders(pairs)).map(([name, values]) => [name, join(name, values)]));
}

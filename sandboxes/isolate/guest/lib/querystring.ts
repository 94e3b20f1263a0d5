/** Implements `node:querystring`. */
import type { StringifyOptions } from 'node:querystring';
import { callWorker } from '../core/api.ts';
import { codedError } from './support/errors.ts';

type Codec = (text: string) => string;

function escapeText(value: unknown): string {
  const text = `${value}`;
  if (!text.isWellFormed()) throw codedError(URIError, 'ERR_INVALID_URI', 'URI malformed');
  return encodeURIComponent(text);
}

const unescapeText: Codec = (text) => (text.includes('%') ? callWorker('unescapeQuery', text).value : text);

function parse(
  query: unknown,
  separator?: string,
  equals?: string,
  options?: { maxKeys?: number; decodeURIComponent?: Codec },
): Record<string, string | string[]> {
  const { maxKeys = 1000, decodeURIComponent: custom = querystring.unescape } = options ?? {};
  const decode = (part: string) => {
    try {
      // As in Node, a custom decoder receives `+` as `%20`.
      return part && custom(part.replaceAll('+', custom === unescapeText ? ' ' : '%20'));
    } catch {
      return unescapeText(part.replaceAll('+', ' '));
    }
  };
  const result: Record<string, string | string[]> = Object.create(null);
  if (typeof query !== 'string') return result;
  for (const pair of query.split(separator || '&', maxKeys > 0 && maxKeys < Infinity ? maxKeys : undefined)) {
    if (!pair) continue;
    const [name = '', ...rest] = pair.split(equals || '=');
    const [key, value] = [decode(name), decode(rest.join(equals || '='))];
    const existing = result[key];
    result[key] = existing === undefined ? value : [existing, value].flat();
  }
  return result;
}

const isStringifiable = (value: unknown) => /^(string|bigint|boolean)$/.test(typeof value) || Number.isFinite(value);

function stringify(object: unknown, separator?: string, equals?: string, options?: StringifyOptions): string {
  const encode: Codec = options?.encodeURIComponent ?? querystring.escape;
  if (typeof object !== 'object' || object === null) return '';
  return Object.entries(object)
    .flatMap(([key, values]) =>
      [values]
        .flat()
        .map((value) => encode(key) + (equals || '=') + encode(isStringifiable(value) ? String(value) : '')),
    )
    .join(separator || '&');
}

/** As in Node, a script can replace `escape` or `unescape` on this object, and the other functions then use it. */
const querystring = { parse, stringify, decode: parse, encode: stringify, escape: escapeText, unescape: unescapeText };
export default querystring;

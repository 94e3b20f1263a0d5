import { service } from '../core/api.ts';

type Codec = (text: string) => string;

const escapeText = (value: unknown): string => encodeURIComponent(String(value));
const unescapeText: Codec = (text) => (text.includes('%') ? service('unescapeQuery', text).value : text);

function parse(
  query: unknown,
  separator?: string,
  equals?: string,
  options?: { maxKeys?: number; decodeURIComponent?: Codec },
) {
  const { maxKeys = 1000, decodeURIComponent: decode = unescapeText } = options ?? {};
  const result: Record<string, string | string[]> = Object.create(null);
  if (typeof query !== 'string') return result;
  for (const pair of query.split(separator || '&', maxKeys > 0 && maxKeys < Infinity ? maxKeys : undefined)) {
    if (!pair) continue;
    const [name = '', ...rest] = pair.split(equals || '=');
    const [key, value] = [decode(name.replaceAll('+', ' ')), decode(rest.join(equals || '=').replaceAll('+', ' '))];
    const known = result[key];
    result[key] = known === undefined ? value : [known, value].flat();
  }
  return result;
}

const isWritten = (value: unknown) => /^(string|bigint|boolean)$/.test(typeof value) || Number.isFinite(value);

function stringify(object: unknown, separator?: string, equals?: string, options?: { encodeURIComponent?: Codec }) {
  const encode = options?.encodeURIComponent ?? escapeText;
  if (typeof object !== 'object' || object === null) return '';
  return Object.entries(object)
    .flatMap(([key, values]) =>
      [values].flat().map((value) => encode(key) + (equals || '=') + encode(isWritten(value) ? String(value) : '')),
    )
    .join(separator || '&');
}

export default { parse, stringify, decode: parse, encode: stringify, escape: escapeText, unescape: unescapeText };

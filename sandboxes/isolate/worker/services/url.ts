/** Services that parse and format URLs. A URL object in the guest only holds the parts that these return. */
import type { UrlObject } from 'node:url';
import { asString } from './arguments.ts';

const AUTHORITY = ['username', 'password', 'host', 'hostname', 'port'] as const;
const SETTABLE = ['href', 'protocol', ...AUTHORITY, 'pathname', 'search', 'hash'] as const;
export type UrlPart = (typeof SETTABLE)[number];
export type UrlParts = Record<UrlPart | 'origin', string>;

const toUrlParts = (url: URL) =>
  Object.fromEntries([...SETTABLE, 'origin' as const].map((part) => [part, url[part]])) as UrlParts;

/** To change or format a URL, Node parses its `href` again, and aborts the process if that fails. This throws first. */
const parseTwice = (href: string) => new URL(new URL(asString(href)).href);

const PUNYCODE = ['encode', 'decode', 'toASCII', 'toUnicode'] as const;

/** A deprecated function would print a warning to the worker's own stderr. */
function withoutDeprecationWarnings<Value>(work: () => Value): Value {
  process.noDeprecation = true;
  try {
    return work();
  } finally {
    delete process.noDeprecation;
  }
}

const legacy = () => process.getBuiltinModule('node:url');

export const urlServices = {
  parseUrl({ input, base }: { input: string; base?: string }) {
    const url = URL.parse(asString(input), base === undefined ? undefined : asString(base));
    return { value: url && toUrlParts(url) };
  },
  changeUrl({ href, part, value }: { href: string; part: UrlPart; value: string }) {
    if (!SETTABLE.includes(part)) throw new TypeError('A URL has no such part.');
    const url = parseTwice(href);
    url[part] = asString(value);
    return { value: toUrlParts(url) };
  },
  formatUrl: ({ href, options }: { href: string; options: object }) => ({
    value: legacy().format(parseTwice(href), options),
  }),
  parseQuery: (query: string) => ({ value: [...new URLSearchParams(asString(query))] }),
  domainToASCII: (domain: string) => ({ value: legacy().domainToASCII(asString(domain)) }),
  domainToUnicode: (domain: string) => ({ value: legacy().domainToUnicode(asString(domain)) }),
  punycode({ operation, text }: { operation: (typeof PUNYCODE)[number]; text: string }) {
    if (!PUNYCODE.includes(operation)) throw new TypeError('Punycode has no such operation.');
    return {
      value: withoutDeprecationWarnings(() => process.getBuiltinModule('node:punycode'))[operation](asString(text)),
    };
  },

  parseLegacyUrl: ({ input, query, slashes }: { input: string; query: boolean; slashes: boolean }) => ({
    value: withoutDeprecationWarnings(() => legacy().parse(asString(input), query === true, slashes === true)),
  }),
  formatLegacyUrl: (parts: UrlObject | string) => ({
    value: withoutDeprecationWarnings(() => legacy().format(parts as UrlObject)),
  }),
  resolveLegacyUrl: ({ from, to }: { from: string; to: string }) => ({
    value: withoutDeprecationWarnings(() => legacy().resolve(asString(from), asString(to))),
  }),
};

/** Implements `URL`. The worker's Node does the parsing. */
import type { UrlPart, UrlParts } from '../../../worker/services/url.ts';
import { callWorker, notProvided } from '../../core/api.ts';
import { codedError, requireArguments } from '../support/errors.ts';
import { defineWebInterface } from '../support/interfaces.ts';
import { bindParams, URLSearchParams } from './search-params.ts';

const PARTS = ['protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search'] as const;

const parse = (input: unknown, base: unknown) =>
  callWorker('parseUrl', { input: `${input}`, base: base === undefined ? undefined : `${base}` }).value;

const invalidUrl = (input: unknown, base: unknown) =>
  Object.assign(
    codedError(TypeError, 'ERR_INVALID_URL', 'Invalid URL'),
    { input: `${input}` },
    base !== undefined && { base: `${base}` },
  );

export interface URL extends Record<UrlPart, string> {}

// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the static block defines what the interface declares.
export class URL {
  #parts: UrlParts;
  #params: URLSearchParams | undefined;

  static {
    for (const part of ['href', ...PARTS, 'hash'] as const) {
      Object.defineProperty(URL.prototype, part, {
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#change(part, `${value}`);
          if (this.#params && (part === 'href' || part === 'search')) this.#bind(this.#params);
        },
        enumerable: true,
        configurable: true,
      });
    }
  }

  constructor(...args: [input: unknown, base?: unknown]) {
    const [input, base] = args;
    requireArguments(args, 'url');
    const parts = parse(input, base);
    if (!parts) throw invalidUrl(input, base);
    this.#parts = parts;
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return parse(input, base) !== null;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  static createObjectURL(): never {
    throw notProvided('URL.createObjectURL');
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): URLSearchParams {
    this.#params ??= this.#bind(new URLSearchParams());
    return this.#params;
  }

  toString(): string {
    return this.#parts.href;
  }

  toJSON(): string {
    return this.#parts.href;
  }

  #change(part: UrlPart, value: string): void {
    this.#parts = callWorker('changeUrl', { href: this.#parts.href, part, value }).value;
  }

  #bind(params: URLSearchParams): URLSearchParams {
    bindParams(params, this.#parts.search, (query) => this.#change('search', query));
    return params;
  }
}

defineWebInterface(URL, ['href', 'origin', ...PARTS, 'searchParams', 'hash']);

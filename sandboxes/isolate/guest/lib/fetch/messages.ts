/** `Request` and `Response`. */
import { notProvided } from '../../core/api.ts';
import { decode } from '../support/bytes.ts';
import { declareInterface, pick } from '../support/interfaces.ts';
import { lazy } from '../support/lazy.ts';
import { URL, URLSearchParams } from '../url.ts';
import { Content } from './content.ts';
import { Headers, TOKEN } from './headers.ts';

export const REDIRECTS = [301, 302, 303, 307, 308];
export const BODILESS = [101, 103, 204, 205, 304];

/** Kept beside the objects, so that `fetch` can reach them and a skill cannot. */
export const contents = new WeakMap<Body, Content>();
export const signals = new WeakMap<Request, AbortSignal>();

function setBody(message: Request | Response, body: unknown): void {
  const { content, type } = Content.from(body);
  contents.set(message, content);
  if (type && !message.headers.has('content-type')) message.headers.set('content-type', type);
}

function parseUrl(input: unknown): URL {
  try {
    return new URL(input);
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
}

abstract class Body {
  abstract readonly headers: Headers;

  get body() {
    return contents.get(this)?.stream ?? null;
  }

  get bodyUsed(): boolean {
    return contents.get(this)?.used ?? false;
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return contents.get(this)?.bytes() ?? new Uint8Array(0);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return decode(await this.bytes()).replace(/^\ufeff/, '');
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async blob() {
    return new (lazy.blob().Blob)([await this.bytes()], { type: this.headers.get('content-type') ?? '' });
  }

  async formData() {
    const type = this.headers.get('content-type') ?? '';
    if (/^multipart\/form-data/i.test(type)) throw notProvided('Parsing a multipart body');
    if (!/^application\/x-www-form-urlencoded/i.test(type)) throw new TypeError('The body is not a form.');
    const form = new (lazy.formData().FormData)();
    for (const [name, value] of new URLSearchParams(await this.text())) form.append(name, value);
    return form;
  }
}

export interface RequestOptions {
  method?: string;
  headers?: unknown;
  body?: unknown;
  redirect?: string;
  signal?: AbortSignal | null;
  integrity?: string;
}

function parseMethod(method: string): string {
  if (!TOKEN.test(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
  if (/^(connect|trace|track)$/i.test(method)) throw new TypeError(`'${method}' HTTP method is unsupported.`);
  return /^(delete|get|head|options|post|put)$/i.test(method) ? method.toUpperCase() : method;
}

export class Request extends Body {
  readonly url: string;
  readonly method: string;
  readonly headers: Headers;
  readonly redirect: string;

  constructor(input: unknown, options?: RequestOptions | null) {
    super();
    const base = input instanceof Request ? input : undefined;
    const { href, username, password } = parseUrl(base?.url ?? input);
    if (username || password)
      throw new TypeError(`Request cannot be constructed from a URL that includes credentials: ${input}`);
    if (options?.integrity) throw notProvided('The "integrity" option of fetch');
    this.url = href;
    this.method = parseMethod(`${options?.method ?? base?.method ?? 'GET'}`);
    this.headers = new Headers(options?.headers ?? base?.headers);
    this.redirect = options?.redirect ?? base?.redirect ?? 'follow';
    if (!/^(follow|manual|error)$/.test(this.redirect))
      throw new TypeError(`'${this.redirect}' is not a redirect mode.`);

    const signal = options?.signal === undefined ? base && signals.get(base) : options.signal;
    if (signal && typeof signal.addEventListener !== 'function')
      throw new TypeError('The signal is not an AbortSignal.');
    if (signal) signals.set(this, signal);

    const body = options?.body ?? undefined;
    const inherited = base && contents.get(base);
    if ((body !== undefined || inherited) && /^(GET|HEAD)$/.test(this.method)) {
      throw new TypeError('Request with GET/HEAD method cannot have body.');
    }
    if (body !== undefined) setBody(this, body);
    else if (inherited) contents.set(this, inherited.take());
  }

  get signal(): AbortSignal {
    const signal = signals.get(this) ?? (new (lazy.abort().AbortController)().signal as unknown as AbortSignal);
    signals.set(this, signal);
    return signal;
  }

  clone(): Request {
    const { method, headers, redirect } = this;
    return withContentOf(this, new Request(this.url, { method, headers, redirect, signal: signals.get(this) }));
  }
}

interface ResponseOptions {
  status?: number;
  statusText?: string;
  headers?: unknown;
}

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly headers: Headers;
  readonly type: string = 'default';
  readonly url: string = '';
  readonly redirected: boolean = false;

  constructor(body: unknown = null, options?: ResponseOptions | null) {
    super();
    this.status = Math.trunc(options?.status ?? 200);
    if (!(this.status >= 200 && this.status <= 599)) {
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    }
    this.statusText = `${options?.statusText ?? ''}`;
    this.headers = new Headers(options?.headers);
    if (body === null) return;
    if (BODILESS.includes(this.status))
      throw new TypeError(`Response constructor: Invalid response status code ${this.status}`);
    setBody(this, body);
  }

  static json(value: unknown, options?: ResponseOptions): Response {
    const json = JSON.stringify(value);
    if (json === undefined) throw new TypeError('Value is not JSON serializable');
    const headers = new Headers(options?.headers);
    if (!headers.has('content-type')) headers.set('content-type', 'application/json');
    return new Response(json, { ...options, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    if (!REDIRECTS.includes(status)) throw new RangeError(`Invalid status code ${status}`);
    return new Response(null, { status, headers: { location: parseUrl(url).href } });
  }

  static error(): Response {
    return Object.assign(new Response(), { status: 0, type: 'error' });
  }

  get ok(): boolean {
    return this.status >= 200 && this.status <= 299;
  }

  clone(): Response {
    return withContentOf(this, Object.assign(new Response(), this, { headers: new Headers(this.headers) }));
  }
}

function withContentOf<Message extends Body>(original: Body, copy: Message): Message {
  const content = contents.get(original);
  if (content) contents.set(copy, content.clone());
  return copy;
}

declareInterface(Request, (request) => pick(request, ['method', 'url', 'headers', 'redirect']));
declareInterface(Response, (response) =>
  pick(response, ['status', 'statusText', 'headers', 'bodyUsed', 'ok', 'redirected', 'type', 'url']),
);

/** Implements `Response`. */
import { defineWebInterface } from '../support/interfaces.ts';
import { Body, cloneContentInto, contents, parseAbsoluteUrl, setBody } from './body.ts';
import type { Content } from './content.ts';
import { cloneHeaders, createImmutableHeaders, Headers } from './headers.ts';

export const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
export const NULL_BODY_STATUSES = [101, 103, 204, 205, 304];

interface Head {
  status: number;
  statusText: string;
  headers: Headers;
  type: string;
  url: string;
  redirected: boolean;
}
type ResponseOptions = Omit<ResponseInit, 'headers'> & { headers?: unknown };

/** Creates a response with fields that the public constructor cannot set, such as `url`. */
export let createResponse: (head: Partial<Head>, content?: Content) => Response;

export class Response extends Body {
  readonly #head: Head;

  static {
    createResponse = (head, content) => {
      const response = new Response();
      Object.assign(response.#head, head);
      if (content) contents.set(response, content);
      return response;
    };
  }

  constructor(body: unknown = null, options?: ResponseOptions | null) {
    super();
    const status = options?.status === undefined ? 200 : Math.trunc(Number(options.status));
    if (!(status >= 200 && status <= 599))
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    const statusText = options?.statusText === undefined ? '' : `${options.statusText}`;
    if (statusText && /[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError('Invalid statusText');
    const headers = new Headers(options?.headers);
    this.#head = { status, statusText, headers, type: 'default', url: '', redirected: false };
    if (body === null) return;
    if (NULL_BODY_STATUSES.includes(status))
      throw new TypeError(`Response constructor: Invalid response status code ${status}`);
    setBody(this, body);
  }

  static json(value: unknown, options?: ResponseOptions): Response {
    const json = JSON.stringify(value);
    if (json === undefined) throw new TypeError('Value is not JSON serializable');
    const headers = new Headers(options?.headers);
    if (!headers.has('content-type')) headers.set('content-type', 'application/json');
    return new Response(json, { status: options?.status, statusText: options?.statusText, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    const headers = createImmutableHeaders([['location', parseAbsoluteUrl(url).href]]);
    if (!REDIRECT_STATUSES.includes(status)) throw new RangeError(`Invalid status code ${status}`);
    return createResponse({ status, headers });
  }

  static error(): Response {
    return createResponse({ status: 0, type: 'error', headers: createImmutableHeaders([]) });
  }

  get status(): number {
    return this.#head.status;
  }

  get statusText(): string {
    return this.#head.statusText;
  }

  get headers(): Headers {
    return this.#head.headers;
  }

  get type(): string {
    return this.#head.type;
  }

  get url(): string {
    return this.#head.url;
  }

  get redirected(): boolean {
    return this.#head.redirected;
  }

  get ok(): boolean {
    return this.#head.status >= 200 && this.#head.status <= 299;
  }

  clone(): Response {
    return cloneContentInto(this, createResponse({ ...this.#head, headers: cloneHeaders(this.#head.headers) }));
  }
}

const INSPECTED = ['status', 'statusText', 'headers', 'body', 'bodyUsed', 'ok', 'redirected', 'type', 'url'] as const;
defineWebInterface(Response, [...INSPECTED]);

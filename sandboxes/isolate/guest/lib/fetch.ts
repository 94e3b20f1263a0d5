/**
 * Implements `fetch`. Redirects are followed here, so that the broker checks each hop as a separate request. A plain
 * request whose response is read as text or JSON loads no other library module.
 */
import { call, requireLib } from '../core/api.ts';
import { contents } from './fetch/body.ts';
import { bytesToContent, Content } from './fetch/content.ts';
import type { OutgoingRequest } from './fetch/exchange.ts';
import { createImmutableHeaders, Headers, toRawPairs } from './fetch/headers.ts';
import { getSignal, Request, type RequestOptions } from './fetch/request.ts';
import { createResponse, NULL_BODY_STATUSES, REDIRECT_STATUSES, Response } from './fetch/response.ts';
import { fetchFailedError, sendRequest } from './fetch/send.ts';

export { Headers, Request, Response };

const MAX_REDIRECTS = 20;

const rules = () => requireLib('fetch-rules') as typeof import('./fetch-rules.ts');
const fetchError = (message: string) => fetchFailedError(new Error(message));

function withoutFragment(url: string): string {
  const pos = url.indexOf('#');
  return pos < 0 ? url : url.slice(0, pos);
}

function buildHeaders({ headers, mode, cache }: Request): OutgoingRequest['headers'] {
  const defaults: OutgoingRequest['headers'] = [
    ['accept', '*/*'],
    ['accept-language', '*'],
    ['sec-fetch-mode', mode],
    ['user-agent', 'node'],
  ];
  if (cache === 'no-cache') defaults.push(['cache-control', 'max-age=0']);
  if (cache === 'no-store' || cache === 'reload') defaults.push(['pragma', 'no-cache'], ['cache-control', 'no-cache']);
  const ownHeaders = toRawPairs(headers);
  return ownHeaders.concat(ownHeaders.length > 0 ? defaults.filter(([name]) => !headers.has(name)) : defaults);
}

/** The whole body is buffered, because the broker needs all of it to substitute secrets. */
async function bufferBody(content: Content, signal: AbortSignal | undefined): Promise<Uint8Array> {
  const { promise, resolve, reject } = Promise.withResolvers<Uint8Array>();
  const aborted = () => reject(signal?.reason);
  signal?.addEventListener('abort', aborted);
  content.bytes(call.launch.bodyLimit).then(resolve, (error) => reject(fetchFailedError(Object(error))));
  return promise.finally(() => signal?.removeEventListener('abort', aborted));
}

function fromDataUrl(url: string): Response {
  const { type, bytes } = (requireLib('data-url') as typeof import('./data-url.ts')).parseDataUrl(url) ?? {};
  if (!type || !bytes) throw fetchError('failed to fetch the data URL');
  const headers = createImmutableHeaders([['content-type', type]]);
  return createResponse({ statusText: 'OK', headers, url, type: 'basic' }, bytesToContent(bytes));
}

async function fromNetwork(request: Request, url: string, signal: AbortSignal | undefined): Promise<Response> {
  const { method, redirect, referrer } = request;
  const content = contents.get(request);
  const requestHeaders = buildHeaders(request);
  const body = content && (await bufferBody(content, signal));
  let outgoing: OutgoingRequest = { url, method, headers: requestHeaders, body };
  for (let hops = 0; ; hops++) {
    if (!outgoing.url.startsWith('http:') && !outgoing.url.startsWith('https:'))
      throw fetchError('only http and https URLs can be fetched');
    const sent = referrer.startsWith('http') ? rules().withReferrer(outgoing, request) : outgoing;
    const { head, chunks } = await sendRequest(sent, signal);
    const { status, statusText } = head;
    const headers = createImmutableHeaders(head.headers);

    const isFollowed = redirect === 'follow' && headers.has('location');
    if (REDIRECT_STATUSES.includes(status) && (redirect === 'error' || isFollowed)) {
      chunks.cancel();
      if (redirect === 'error') throw fetchError('unexpected redirect');
      if (hops === MAX_REDIRECTS) throw fetchError('redirect count exceeded');
      const next = rules().followRedirect(outgoing, status, headers.get('location') ?? '');
      if (!next) throw fetchError('the redirect has an invalid location, or credentials in it');
      outgoing = { ...next, url: withoutFragment(next.url) };
      continue;
    }

    const hasBody = outgoing.method !== 'HEAD' && !NULL_BODY_STATUSES.includes(status);
    if (!hasBody) chunks.cancel();
    const fields = { status, statusText, headers, type: 'basic', url: outgoing.url, redirected: hops > 0 };
    return createResponse(fields, hasBody ? new Content(chunks) : undefined);
  }
}

export async function fetch(input: unknown, options?: RequestOptions): Promise<Response> {
  const request = new Request(input, options);
  const signal = getSignal(request);
  if (signal?.aborted) throw signal.reason;
  const url = withoutFragment(request.url);
  const response = url.startsWith('data:') ? fromDataUrl(url) : await fromNetwork(request, url, signal);
  if (!request.integrity) return response;
  const bytes = await contents.get(response)?.bytes();
  if (!bytes || !rules().matchesIntegrity(bytes, request.integrity)) throw fetchError('integrity mismatch');
  contents.set(response, bytesToContent(bytes));
  return response;
}

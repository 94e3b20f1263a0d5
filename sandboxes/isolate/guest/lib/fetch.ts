/**
 * `fetch`. Redirects are followed here, so that each hop reaches the host as a request of its own, to be judged.
 * A plain request whose answer is read as text or JSON loads no other unit.
 */
import { call, unit } from '../core/api.ts';
import { contents } from './fetch/body.ts';
import { Content, contentOf } from './fetch/content.ts';
import type { Outgoing } from './fetch/exchange.ts';
import { asGiven, Headers, receivedHeaders } from './fetch/headers.ts';
import { fetchFailed, hop } from './fetch/hop.ts';
import { Request, type RequestOptions, signalOf } from './fetch/request.ts';
import { BODILESS, REDIRECTS, Response, responseWith } from './fetch/response.ts';

export { Headers, Request, Response };

const MAX_REDIRECTS = 20;

const rules = () => unit('fetch-rules') as typeof import('./fetch-rules.ts');
const failure = (message: string) => fetchFailed(new Error(message));

function withoutFragment(url: string): string {
  const at = url.indexOf('#');
  return at < 0 ? url : url.slice(0, at);
}

function headersOf({ headers, mode, cache }: Request): Outgoing['headers'] {
  const usual: Outgoing['headers'] = [
    ['accept', '*/*'],
    ['accept-language', '*'],
    ['sec-fetch-mode', mode],
    ['user-agent', 'node'],
  ];
  if (cache === 'no-cache') usual.push(['cache-control', 'max-age=0']);
  if (cache === 'no-store' || cache === 'reload') usual.push(['pragma', 'no-cache'], ['cache-control', 'no-cache']);
  const given = asGiven(headers);
  return given.concat(given.length > 0 ? usual.filter(([name]) => !headers.has(name)) : usual);
}

/** The body is gathered first, because the host must see all of it to put secrets in. */
async function gather(content: Content, signal: AbortSignal | undefined): Promise<Uint8Array> {
  const { promise, resolve, reject } = Promise.withResolvers<Uint8Array>();
  const aborted = () => reject(signal?.reason);
  signal?.addEventListener('abort', aborted);
  content.bytes(call.launch.bodyLimit).then(resolve, (error) => reject(fetchFailed(Object(error))));
  return promise.finally(() => signal?.removeEventListener('abort', aborted));
}

function fromDataUrl(url: string): Response {
  const { type, bytes } = (unit('data-url') as typeof import('./data-url.ts')).parseDataUrl(url) ?? {};
  if (!type || !bytes) throw failure('failed to fetch the data URL');
  const headers = receivedHeaders([['content-type', type]]);
  return responseWith({ statusText: 'OK', headers, url, type: 'basic' }, contentOf(bytes));
}

async function fromNetwork(request: Request, url: string, signal: AbortSignal | undefined): Promise<Response> {
  const { method, redirect, referrer } = request;
  const content = contents.get(request);
  let outgoing: Outgoing = {
    url,
    method,
    headers: headersOf(request),
    body: content && (await gather(content, signal)),
  };
  for (let hops = 0; ; hops++) {
    if (!outgoing.url.startsWith('http:') && !outgoing.url.startsWith('https:'))
      throw failure('only http and https URLs can be fetched');
    const sent = referrer.startsWith('http') ? rules().withReferrer(outgoing, request) : outgoing;
    const { head, chunks } = await hop(sent, signal);
    const { status, statusText } = head;
    const headers = receivedHeaders(head.headers);

    if (REDIRECTS.includes(status) && (redirect === 'error' || (redirect === 'follow' && headers.has('location')))) {
      chunks.cancel();
      if (redirect === 'error') throw failure('unexpected redirect');
      if (hops === MAX_REDIRECTS) throw failure('redirect count exceeded');
      const next = rules().redirected(outgoing, status, headers.get('location') ?? '');
      if (!next) throw failure('the redirect has an invalid location, or credentials in it');
      outgoing = { ...next, url: withoutFragment(next.url) };
      continue;
    }

    const hasBody = outgoing.method !== 'HEAD' && !BODILESS.includes(status);
    if (!hasBody) chunks.cancel();
    return responseWith(
      { status, statusText, headers, type: 'basic', url: outgoing.url, redirected: hops > 0 },
      hasBody ? new Content(chunks) : undefined,
    );
  }
}

export async function fetch(input: unknown, options?: RequestOptions): Promise<Response> {
  const request = new Request(input, options);
  const signal = signalOf(request);
  if (signal?.aborted) throw signal.reason;
  const url = withoutFragment(request.url);
  const response = url.startsWith('data:') ? fromDataUrl(url) : await fromNetwork(request, url, signal);
  if (!request.integrity) return response;
  const bytes = await contents.get(response)?.bytes();
  if (!bytes || !rules().hasIntegrity(bytes, request.integrity)) throw failure('integrity mismatch');
  contents.set(response, contentOf(bytes));
  return response;
}

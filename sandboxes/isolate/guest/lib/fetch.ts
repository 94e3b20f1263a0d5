/** `fetch`. Redirects are followed here, so that each hop reaches the host as a request of its own, to be judged. */
import { call } from '../core/api.ts';
import { Content } from './fetch/content.ts';
import { exchange, fetchFailed, type Outgoing } from './fetch/exchange.ts';
import { Headers, receivedHeaders } from './fetch/headers.ts';
import { BODILESS, contents, REDIRECTS, Request, type RequestOptions, Response, signals } from './fetch/messages.ts';
import { decode, encode } from './support/bytes.ts';
import { URL } from './url.ts';

export { Headers, Request, Response };

const MAX_REDIRECTS = 20;
const USUAL_HEADERS = { accept: '*/*', 'accept-language': '*', 'user-agent': 'node' };
const BODY_HEADERS = ['content-encoding', 'content-language', 'content-length', 'content-location', 'content-type'];
const CREDENTIAL_HEADERS = ['authorization', 'cookie', 'host', 'proxy-authorization'];

const failure = (message: string) => fetchFailed(new Error(message));
const withoutFragment = (url: string) => url.replace(/#.*/s, '');

function fromDataUrl(url: string): Response {
  const [, type, base64, data] = /^data:([^,]*?)(;base64)?,(.*)$/is.exec(url) ?? [];
  if (data === undefined) throw failure('failed to fetch the data URL');
  const binary = data.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const headers = { 'content-type': type || 'text/plain;charset=US-ASCII' };
  const response = new Response(encode(binary, base64 ? 'base64' : 'latin1'), { statusText: 'OK', headers });
  return Object.assign(response, { url, type: 'basic' });
}

function redirected(from: Outgoing, status: number, location: string): Outgoing {
  // A header's bytes arrive as Latin-1, and servers write a location in UTF-8.
  const target = URL.parse(decode(encode(location, 'latin1')), from.url);
  if (!target) throw failure('the redirect has an invalid location');
  if (target.username || target.password) throw failure('the redirect has credentials in its location');
  const becomesGet = status === 303 ? from.method !== 'HEAD' : status < 303 && from.method === 'POST';
  const headers = new Headers(from.headers);
  if (becomesGet) for (const name of BODY_HEADERS) headers.delete(name);
  if (target.origin !== new URL(from.url).origin) for (const name of CREDENTIAL_HEADERS) headers.delete(name);
  return { ...from, url: withoutFragment(target.href), headers, ...(becomesGet && { method: 'GET', body: undefined }) };
}

async function firstHop(request: Request): Promise<Outgoing> {
  const { method, headers } = request;
  for (const [name, value] of Object.entries(USUAL_HEADERS)) if (!headers.has(name)) headers.set(name, value);
  // One byte too many is enough for the host to refuse the request, and to record that it did.
  const { bodyLimit } = call.launch;
  const body = (await contents.get(request)?.bytes(bodyLimit))?.subarray(0, bodyLimit + 1);
  return { url: withoutFragment(request.url), method, headers, body };
}

export async function fetch(input: unknown, options?: RequestOptions): Promise<Response> {
  const request = new Request(input, options);
  const signal = signals.get(request);
  if (signal?.aborted) throw signal.reason;
  if (request.url.startsWith('data:')) return fromDataUrl(withoutFragment(request.url));

  let outgoing = await firstHop(request);
  for (let hops = 0; ; hops++) {
    if (!/^https?:/.test(outgoing.url)) throw failure('only http and https URLs can be fetched');
    const { head, chunks } = await exchange(outgoing, signal);
    const { status, statusText } = head;
    const headers = receivedHeaders(head.headers);
    const location = headers.get('location');

    if (
      REDIRECTS.includes(status) &&
      (request.redirect === 'error' || (request.redirect === 'follow' && location !== null))
    ) {
      chunks.cancel();
      if (request.redirect === 'error') throw failure('unexpected redirect');
      if (hops === MAX_REDIRECTS) throw failure('redirect count exceeded');
      outgoing = redirected(outgoing, status, location ?? '');
      continue;
    }

    const response = new Response();
    if (outgoing.method === 'HEAD' || BODILESS.includes(status)) chunks.cancel();
    else contents.set(response, new Content(chunks));
    return Object.assign(response, {
      status,
      statusText,
      headers,
      type: 'basic',
      url: outgoing.url,
      redirected: hops > 0,
    });
  }
}

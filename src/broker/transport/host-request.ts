/** Sends a request of the host's own, to a URL that the operator gave, with the same proxy and trust as a skill's. */
import { isLoopbackHost, normalizeHost } from '../../policy/hosts.ts';
import type { Header } from '../http/messages.ts';
import { openUpstream } from './upstream.ts';

interface PostOptions {
  headers: Header[];
  body: string;
  maxBytes: number;
  signal: AbortSignal;
}

/** It follows no redirect, so that the headers go only to `url`. A server on this machine is reached without a proxy. */
export async function postText(url: URL, { headers, body, maxBytes, signal }: PostOptions) {
  const [secure, host] = [url.protocol === 'https:', normalizeHost(url.hostname) ?? url.hostname];
  const port = Number(url.port || (secure ? 443 : 80));
  const target = { secure, host, port, method: 'POST', path: url.pathname, query: url.search };
  const upstream = openUpstream(() => (isLoopbackHost(host) ? { noProxy: '*' } : {}));
  try {
    const addresses = upstream.usesProxy(target) ? undefined : await upstream.resolve(host);
    const response = await upstream.send({
      target,
      addresses,
      query: target.query,
      headers: [...headers, ['accept-encoding', 'identity']],
      body: Buffer.from(body),
      signal,
    });
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of response.body) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new Error('its answer is too large');
      chunks.push(chunk);
    }
    const text = Buffer.concat(chunks).toString();
    const { status, loginRedactor } = response;
    return { status, headers: response.headers, text: loginRedactor?.redact(text) ?? text };
  } finally {
    await upstream.close();
  }
}

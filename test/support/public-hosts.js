/** Stands in for public hosts: an HTTP proxy on loopback that leads every name to one local server. */
import { connect } from 'node:net';
import { serve } from './server.js';

/** With `proxyResolves`, no name is looked up, so nothing can leave this machine. */
export const ASK = { unlisted: 'ask', proxyResolves: true };

/** `env` makes a process use the proxy. `tunnels` gathers the hosts that it was asked for. */
export async function servePublicHosts(handle, startServer = serve) {
  const [{ port, seen }, proxy, tunnels] = [await startServer(handle), await serve(), []];
  proxy.server.on('connect', ({ url }, client) => {
    tunnels.push(url);
    const upstream = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => {})
      .pipe(upstream.on('error', () => {}))
      .pipe(client);
    client.on('close', () => upstream.destroy());
  });
  const lower = { http_proxy: proxy.url, https_proxy: proxy.url, no_proxy: '127.0.0.1' };
  const env = {
    ...lower,
    ...Object.fromEntries(Object.entries(lower).map(([key, value]) => [key.toUpperCase(), value])),
  };
  return { env, seen, tunnels };
}

/** A skill that fetches each of `urls` in turn, and fails at the first that is denied. */
export const FETCH_ALL = `export default async ({ urls, method }) => {
  const texts = [];
  for (const url of urls) texts.push(await (await fetch(url, { method })).text());
  return texts;
}`;

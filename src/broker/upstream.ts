/** Sends requests to the real network with undici. It connects only to the addresses that the broker has checked. */
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction, type Socket } from 'node:net';
import { getProxyForUrl } from 'proxy-from-env';
import { buildConnector, Client, Pool } from 'undici';
import { formatHostPattern } from '../policy/hosts.ts';
import { formatUrlOrigin, type RequestTarget } from '../policy/network.ts';
import type { Upstream } from './network.ts';

const MAX_CONNECTIONS = 64;
/** Set explicitly, so that `NODE_TLS_REJECT_UNAUTHORIZED` cannot cause a secret to be sent to an impostor. */
const TLS_OPTIONS = { rejectUnauthorized: true, allowH2: false };
/** Shared, because the signal and each pool would otherwise create an error and its stack trace in every call. */
const CALL_ENDED = new Error('the call has ended');

function createDirectConnector(addresses: string[]): buildConnector.connector {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const pinned: LookupFunction = (_name, _options, done) => process.nextTick(done, null, found);
  return buildConnector({ ...TLS_OPTIONS, autoSelectFamily: true, lookup: pinned });
}

/** Asks the proxy for a tunnel to the first of `destinations` that it can reach. */
async function openTunnel(proxy: URL, destinations: string[], signal: AbortSignal): Promise<Socket> {
  const credentials = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const authHeader = proxy.username
    ? { 'proxy-authorization': `Basic ${Buffer.from(credentials).toString('base64')}` }
    : {};
  // undici would take the TLS name from `host`, and so check the proxy's certificate against the destination.
  const connect: buildConnector.connector = (options, done) =>
    buildConnector(TLS_OPTIONS)({ ...options, servername: undefined }, done);
  let status = 0;
  for (const path of destinations) {
    const client = new Client(proxy.origin, { connect, allowH2: false });
    const { statusCode, socket } = await client
      .connect({ path, headers: { host: path, ...authHeader }, signal })
      .finally(() => client.close());
    if (statusCode >= 200 && statusCode < 300) return socket as Socket;
    socket.on('error', () => {}).destroy();
    status = statusCode;
  }
  throw new Error(`the proxy refused the connection with status ${status}`);
}

function createProxyConnector(
  proxy: URL,
  target: RequestTarget,
  hosts: string[],
  signal: AbortSignal,
): buildConnector.connector {
  const destinations = hosts.map((host) => formatHostPattern({ host, port: target.port }));
  const startTls = buildConnector(TLS_OPTIONS);
  return (options, done) => {
    openTunnel(proxy, destinations, signal).then(
      (httpSocket) => (target.secure ? startTls({ ...options, httpSocket }, done) : done(null, httpSocket)),
      (error) => done(error, null),
    );
  };
}

/** Each call has its own upstream, so that no two calls share a connection or a TLS session. */
export function openUpstream(): Upstream {
  const pools = new Map<string, Pool>();
  const closed = new AbortController();
  return {
    usesProxy: (target) => getProxyForUrl(formatUrlOrigin(target)) !== '',
    resolve: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),

    async send({ target, addresses, query, headers, body, signal }) {
      const origin = formatUrlOrigin(target);
      let pool = pools.get(origin);
      if (!pool) {
        const proxy = getProxyForUrl(origin);
        const connect = proxy
          ? createProxyConnector(new URL(proxy), target, addresses ?? [target.host], closed.signal)
          : createDirectConnector(addresses ?? []);
        // The call's own deadline bounds every wait.
        const noTimeouts = { headersTimeout: 0, bodyTimeout: 0 };
        pool = new Pool(origin, { connect, allowH2: false, connections: MAX_CONNECTIONS, ...noTimeouts });
        pools.set(origin, pool);
      }
      const response = await pool.request({
        method: target.method,
        path: target.path + query,
        headers: headers.flat(),
        body: body.length > 0 ? body : null,
        signal,
      });
      return {
        status: response.statusCode,
        statusText: response.statusText,
        headers: Object.entries(response.headers).flatMap(([name, values = []]) =>
          [values].flat().map((value): [string, string] => [name, value]),
        ),
        body: response.body,
      };
    },

    async close() {
      closed.abort(CALL_ENDED);
      await Promise.all(pools.values().map((pool) => pool.destroy(CALL_ENDED)));
    },
  };
}

/** Sends requests to the real network. It connects, or has the proxy connect, only to addresses that were checked. */
import { lookup } from 'node:dns/promises';
import { setMaxListeners } from 'node:events';
import { isIPv4, type Socket } from 'node:net';
import { type Dispatcher, Pool } from 'undici';
import { unlessAborted } from '../../abort.ts';
import { formatUrlOrigin, type RequestTarget } from '../../policy/network.ts';
import { acceptOnlyDecodable } from '../http/content-encoding.ts';
import type { Upstream, UpstreamRequest } from '../http/messages.ts';
import { createConnect, toConnector } from './connectors.ts';
import { dispatch } from './dispatch.ts';
import { ProxyClient, TunnelRefusal } from './proxy-client.ts';
import { findProxy, type ProxyOverrides } from './proxy-settings.ts';

export interface ConnectionSettings extends ProxyOverrides {
  /** Certificate authorities to trust in addition to the host's, as PEM. */
  certificates?: string[];
}

export type FindConnectionSettings = (target: RequestTarget) => ConnectionSettings;

/** How the requests for one origin travel. */
interface Route {
  pool: Pool;
  /** Set if the proxy has refused a tunnel. The pool's connections then end at the proxy, which forwards each request. */
  forwarding?: { proxy: ProxyClient; refusal: TunnelRefusal };
}

/** The call's own deadline bounds every wait. */
const POOL_OPTIONS = { allowH2: false, connections: 64, headersTimeout: 0, bodyTimeout: 0, maxHeaderSize: 131_072 };
/** Shared, because the signal and each pool would otherwise create an error and its stack trace in every call. */
const CALL_ENDED = new Error('the call has ended');

/** Returns a function that gives `first` once, and new connections after that. */
function startingWith(first: Socket, connect: () => Promise<Socket>): () => Promise<Socket> {
  const unused = [first];
  return async () => unused.splice(0).find((socket) => !socket.destroyed) ?? connect();
}

/** A proxy that is given a name looks it up again, and a second answer could be an address that was never checked. */
function chooseForwardedHost({ target, addresses, trustsName }: UpstreamRequest): string {
  return trustsName || !addresses ? target.host : (addresses.find(isIPv4) ?? String(addresses[0]));
}

function toDispatchOptions(request: UpstreamRequest): Dispatcher.DispatchOptions {
  const { target, query, headers, body, isWebSocket } = request;
  const length = Buffer.isBuffer(body) || body.length === undefined ? [] : ['content-length', String(body.length)];
  return {
    method: target.method,
    path: target.path + query,
    headers: [...headers.flat(), ...length],
    // undici takes any async iterable, although its types name only streams.
    body: (Buffer.isBuffer(body) ? body : body.chunks) as Buffer,
    upgrade: isWebSocket ? 'websocket' : null,
  };
}

/** Each call has its own upstream, so that no two calls share a connection or a TLS session. */
export function openUpstream(settingsFor: FindConnectionSettings = () => ({})): Upstream {
  const routes = new Map<string, Promise<Route>>();
  const pools: Pool[] = [];
  const closed = new AbortController();
  setMaxListeners(0, closed.signal);

  async function openRoute({ target, addresses }: UpstreamRequest): Promise<Route> {
    const { certificates = [], ...overrides } = settingsFor(target);
    const openPool = (connect: () => Promise<Socket>) => {
      closed.signal.throwIfAborted();
      const pool = new Pool(formatUrlOrigin(target), { ...POOL_OPTIONS, connect: toConnector(connect) });
      pools.push(pool);
      return pool;
    };
    const connect = createConnect(target, certificates, addresses ?? []);
    const server = findProxy(target, overrides);
    if (!server) return { pool: openPool(connect) };

    // A tunnel is tried for plain HTTP too. Only a tunnel has both a checked address and an unchanged Host header.
    const proxy = new ProxyClient(server, certificates, closed.signal);
    const openTunnel = () => proxy.openTunnel(addresses ?? [target.host], target.port);
    try {
      const nextTunnel = startingWith(await openTunnel(), openTunnel);
      return { pool: openPool(async () => connect(await nextTunnel())) };
    } catch (error) {
      if (target.secure || !(error instanceof TunnelRefusal)) throw error;
      return { pool: openPool(() => proxy.connect()), forwarding: { proxy, refusal: error } };
    }
  }

  function getRoute(request: UpstreamRequest): Promise<Route> {
    const origin = formatUrlOrigin(request.target);
    const route =
      routes.get(origin) ??
      openRoute(request).catch((error) => {
        routes.delete(origin);
        throw error;
      });
    routes.set(origin, route);
    return route;
  }

  return {
    usesProxy: (target) => findProxy(target, settingsFor(target)) !== undefined,
    resolve: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),

    async send(request) {
      const { target, signal } = request;
      const { pool, forwarding } = await unlessAborted(getRoute(request), signal);
      if (!forwarding) return dispatch(pool, toDispatchOptions(request), signal);

      const { proxy, refusal } = forwarding;
      if (request.isWebSocket) throw new Error(`${refusal.message}. A WebSocket needs a tunnel, so use wss://`);
      const host = chooseForwardedHost(request);
      const { loginRedactor } = proxy;
      const headers = loginRedactor ? [...acceptOnlyDecodable(request.headers), ...proxy.headers] : request.headers;
      const options = toDispatchOptions({ ...request, headers });
      const path = formatUrlOrigin({ ...target, host }) + options.path;
      const response = await dispatch(pool, { ...options, path }, signal);
      try {
        proxy.assertFromServer(response.status, response.headers);
      } catch (error) {
        response.body.destroy();
        throw error;
      }
      return { ...response, isByAddress: host !== target.host, loginRedactor };
    },

    async close() {
      closed.abort(CALL_ENDED);
      await Promise.all(pools.map((pool) => pool.destroy(CALL_ENDED)));
    },
  };
}

/**
 * Keeps skills away from the product's own services, whatever the policy allows. With the Docker engine, a skill could
 * start a container with no limits. With the server, it could approve calls. With the fleet's queue, it could stop
 * every call.
 */
import { networkInterfaces } from 'node:os';
import { type EngineAddress, findConfiguredEngine } from '../engine-address.ts';
import { tryOrUndefined } from '../errors.ts';
import { isLoopbackAddress, isNonPublicHost, isPublicAddress, normalizeHost } from '../policy/hosts.ts';
import { findFixedAddresses, type RequestTarget } from '../policy/network.ts';

/** A service that this process connects to. */
interface Endpoint {
  host: string;
  ports: number[];
}

/** A port on which the product listens. `addresses` are those of its machine, if that is not this machine. */
export interface Listener {
  port: number;
  addresses: string[];
}

type Resolve = (host: string) => Promise<string[]>;

const endpoints = new Set<Endpoint>();
const listeners = new Set<Listener>();

function register<Service>(registry: Set<Service>, service: Service): Disposable {
  registry.add(service);
  return { [Symbol.dispose]: () => registry.delete(service) };
}

/** Blocks this port, on this machine and on `addresses`, for every skill until the result is disposed. */
export const guardPort = (port: number, addresses: string[] = []): Disposable =>
  register(listeners, { port, addresses });

/** Blocks a service that this process connects to. `host` must be normalized. */
export const guardEndpoint = (host: string, port: number): Disposable => register(endpoints, { host, ports: [port] });

const localAddresses = () => Object.values(networkInterfaces()).flatMap((all = []) => all.map((one) => one.address));

/** Lists this process's servers, so that a fleet worker can block them for its skills too. */
export const listOwnListeners = (): Listener[] =>
  Array.from(listeners, ({ port }) => ({ port, addresses: localAddresses() }));

/** Returns undefined if the engine is not reached over TCP, as no request can then address it. */
function toEndpoint(address: EngineAddress | undefined): Endpoint | undefined {
  if (address?.kind !== 'tcp') return undefined;
  const host = normalizeHost(address.hostname);
  // An engine on the usual port for plain HTTP may have the one for TLS open too.
  return host ? { host, ports: address.port === 2375 ? [2375, 2376] : [address.port] } : undefined;
}

/** Blocks the engine that this process uses, even once the user has switched to another context. */
export function guardEngine(address: EngineAddress | undefined): Disposable | undefined {
  const endpoint = toEndpoint(address);
  return endpoint && register(endpoints, endpoint);
}

function listensOn({ addresses }: Listener, address: string): boolean {
  const all = ['0.0.0.0', '::', ...localAddresses(), ...addresses];
  return isLoopbackAddress(address) || all.map(normalizeHost).includes(normalizeHost(address));
}

async function mayReachEndpoint(
  { host }: Endpoint,
  target: RequestTarget,
  addresses: string[],
  resolve: Resolve,
): Promise<boolean> {
  if (target.host === host) return true;
  const endpointAddresses = (findFixedAddresses({}, host) ?? (await resolve(host))).map(normalizeHost);
  // A service on a non-public address may listen on other non-public addresses too.
  const isLocal = endpointAddresses.some((address) => address && isNonPublicHost(address));
  return addresses.some(
    (address) => endpointAddresses.includes(normalizeHost(address)) || (isLocal && !isPublicAddress(address)),
  );
}

/** `addresses` is undefined if the operator's proxy resolves the name. */
export async function isOwnService(
  target: RequestTarget,
  addresses: string[] | undefined,
  resolve: Resolve,
): Promise<boolean> {
  for (const listener of listeners)
    if (listener.port === target.port && (addresses?.some((address) => listensOn(listener, address)) ?? true))
      return true;
  for (const endpoint of [toEndpoint(tryOrUndefined(findConfiguredEngine)), ...endpoints])
    if (endpoint?.ports.includes(target.port) && (await mayReachEndpoint(endpoint, target, addresses ?? [], resolve)))
      return true;
  return false;
}

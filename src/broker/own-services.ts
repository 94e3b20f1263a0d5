/**
 * Nothing grants a skill the sandbox's own services. Whoever can talk to its engine can start a container with no limits,
 * its server takes approvals, and whoever can write to its queue can stop every call.
 */
import { networkInterfaces } from 'node:os';
import { isLoopbackAddress, isNonPublicHost, isPublicAddress, normalizeHost } from '../policy/hosts.ts';
import { findFixedAddresses, type RequestTarget } from '../policy/network.ts';

/** A service that this process connects to. */
interface Endpoint {
  host: string;
  ports: number[];
}

/** A server of ours, with the addresses of its machine if that is another one. */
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

/** Keeps every skill of this process from that port of this machine, and of those addresses. */
export const guardPort = (port: number, addresses: string[] = []): Disposable =>
  register(listeners, { port, addresses });

/** `host` is normalized. */
export const guardEndpoint = (host: string, port: number): Disposable => register(endpoints, { host, ports: [port] });

const localAddresses = () => Object.values(networkInterfaces()).flatMap((all = []) => all.map((one) => one.address));

/** What another machine has to guard, to keep its skills from the servers of this process. */
export const listOwnListeners = (): Listener[] =>
  Array.from(listeners, ({ port }) => ({ port, addresses: localAddresses() }));

/** Undefined where the engine is on a socket file, which no request can name. */
function dockerEndpoint(): Endpoint | undefined {
  const dockerHost = process.env.DOCKER_HOST;
  if (!dockerHost || /^(unix|npipe|ssh):/.test(dockerHost)) return undefined;
  const url = URL.parse(`tcp://${dockerHost.replace(/^\w+:\/\//, '')}`);
  const host = url && normalizeHost(url.hostname);
  return host ? { host, ports: url.port ? [Number(url.port)] : [80, 443, 2375, 2376] } : undefined;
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
  // One that is not public may listen on other such addresses too.
  const isLocal = endpointAddresses.some((address) => address && isNonPublicHost(address));
  return addresses.some(
    (address) => endpointAddresses.includes(normalizeHost(address)) || (isLocal && !isPublicAddress(address)),
  );
}

/** `addresses` is undefined where the operator's proxy resolves the name. */
export async function isOwnService(
  target: RequestTarget,
  addresses: string[] | undefined,
  resolve: Resolve,
): Promise<boolean> {
  for (const listener of listeners)
    if (listener.port === target.port && (addresses?.some((address) => listensOn(listener, address)) ?? true))
      return true;
  for (const endpoint of [dockerEndpoint(), ...endpoints])
    if (endpoint?.ports.includes(target.port) && (await mayReachEndpoint(endpoint, target, addresses ?? [], resolve)))
      return true;
  return false;
}

/**
 * Nothing grants a skill the sandbox's own services. Whoever can talk to its engine can start a container with no limits,
 * and its server takes approvals.
 */
import { networkInterfaces } from 'node:os';
import { isLocalHost, isLoopbackAddress, isPublicAddress, normalizeHost } from '../policy/hosts.ts';
import { fixedAddresses, type Target } from '../policy/network.ts';

/** Undefined where the engine is on a socket file, which no request can name. */
function engineEndpoint(): { host: string; ports: number[] } | undefined {
  const written = process.env.DOCKER_HOST;
  if (!written || /^(unix|npipe|ssh):/.test(written)) return undefined;
  const url = URL.parse(`tcp://${written.replace(/^\w+:\/\//, '')}`);
  const host = url && normalizeHost(url.hostname);
  return host ? { host, ports: url.port ? [Number(url.port)] : [80, 443, 2375, 2376] } : undefined;
}

const serverPorts = new Set<number>();

/** Keeps every skill of this process from that port of this machine. */
export function guardPort(port: number): Disposable {
  serverPorts.add(port);
  return { [Symbol.dispose]: () => serverPorts.delete(port) };
}

function isThisMachine(address: string): boolean {
  const own = Object.values(networkInterfaces()).flatMap((all = []) => all.map((one) => one.address));
  return isLoopbackAddress(address) || ['0.0.0.0', '::', ...own].map(normalizeHost).includes(normalizeHost(address));
}

/** `addresses` is undefined where the operator's proxy resolves the name. */
export async function isOwnService(
  target: Target,
  addresses: string[] | undefined,
  resolve: (host: string) => Promise<string[]>,
): Promise<boolean> {
  if (serverPorts.has(target.port) && (addresses?.some(isThisMachine) ?? true)) return true;
  const engine = engineEndpoint();
  if (!engine?.ports.includes(target.port)) return false;
  if (target.host === engine.host) return true;
  const own = (fixedAddresses({}, engine.host) ?? (await resolve(engine.host))).map(normalizeHost);
  // One that is not public may listen on other such addresses too.
  const isInside = own.some((address) => address && isLocalHost(address));
  return (addresses ?? []).some(
    (address) => own.includes(normalizeHost(address)) || (isInside && !isPublicAddress(address)),
  );
}

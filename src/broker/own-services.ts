/** Nothing grants a skill the sandbox's own engine: whoever can talk to that can start a container with no limits. */
import { isLocalHost, isPublicAddress, normalizeHost } from '../policy/hosts.ts';
import { fixedAddresses, type Target } from '../policy/network.ts';

/** Undefined where the engine is on a socket file, which no request can name. */
function engineEndpoint(): { host: string; ports: number[] } | undefined {
  const written = process.env.DOCKER_HOST;
  if (!written || /^(unix|npipe|ssh):/.test(written)) return undefined;
  const url = URL.parse(`tcp://${written.replace(/^\w+:\/\//, '')}`);
  const host = url && normalizeHost(url.hostname);
  return host ? { host, ports: url.port ? [Number(url.port)] : [80, 443, 2375, 2376] } : undefined;
}

/** `addresses` is undefined where the operator's proxy resolves the name. */
export async function isOwnService(
  target: Target,
  addresses: string[] | undefined,
  resolve: (host: string) => Promise<string[]>,
): Promise<boolean> {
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

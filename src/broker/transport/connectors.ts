/** Opens TCP and TLS connections for undici. TLS is always verified. */
import { isIP, type LookupFunction, type Socket } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { buildConnector } from 'undici';
import { listTrustedCertificates } from './trusted-certificates.ts';

export interface Endpoint {
  secure: boolean;
  host: string;
  port: number;
}

/** Given a `tunnel`, it uses that in place of a new TCP connection. */
export type Connect = (tunnel?: Socket) => Promise<Socket>;

/** By the extra certificates that each has. Creating one takes longer than most requests. */
const secureContexts = new Map<string, SecureContext>();

function getSecureContext(extra: string[]): SecureContext {
  const key = extra.join();
  const context = secureContexts.get(key) ?? createSecureContext({ ca: [...listTrustedCertificates(), ...extra] });
  secureContexts.set(key, context);
  return context;
}

function pinAddresses(addresses: string[]): LookupFunction {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_name, _options, done) => process.nextTick(done, null, found);
}

/** With `addresses`, the host's name is not looked up. `certificates` are trusted in addition to the usual ones. */
export function createConnect({ secure, host, port }: Endpoint, certificates: string[], addresses?: string[]): Connect {
  const connector = buildConnector({
    // Set explicitly, so that `NODE_TLS_REJECT_UNAUTHORIZED` cannot cause a secret to be sent to an impostor.
    rejectUnauthorized: true,
    allowH2: false,
    autoSelectFamily: true,
    ...(secure && { secureContext: getSecureContext(certificates) }),
    ...(addresses && { lookup: pinAddresses(addresses) }),
  });
  const options = {
    protocol: secure ? 'https:' : 'http:',
    hostname: host,
    port: String(port),
    servername: isIP(host) ? undefined : host,
  };
  return async (httpSocket) => {
    if (httpSocket && !secure) return httpSocket;
    return new Promise((resolve, reject) =>
      connector({ ...options, httpSocket }, (error, socket) => (error ? reject(error) : resolve(socket))),
    );
  };
}

export const toConnector =
  (connect: () => Promise<Socket>): buildConnector.connector =>
  (_options, done) =>
    void connect().then(
      (socket) => done(null, socket),
      (error) => done(error, null),
    );

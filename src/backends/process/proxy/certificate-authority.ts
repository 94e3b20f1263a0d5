/** The certificate authority that sandboxes trust, so that the proxy can decrypt their TLS. Its key stays in memory. */
import { generateKeyPairSync, type KeyPairKeyObjectResult } from 'node:crypto';
import type { SecureContext } from 'node:tls';
import { issueRootCertificate, issueServerCertificate } from './x509.ts';

export interface CertificateAuthority {
  certificate: string;
  getSecureContext(host: string): SecureContext;
}

const HOUR_MS = 3_600_000;
const MAX_CACHED_HOSTS = 256;

const generateKeyPair = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });

/** An authority is used by calls that start within an hour, and a call can last a day, so it is valid for 26 hours. */
function createAuthority(): CertificateAuthority {
  const issuer = {
    ...generateKeyPair(),
    // A sandbox in a virtual machine may have a clock that is behind the host's.
    notBefore: new Date(Date.now() - 24 * HOUR_MS),
    notAfter: new Date(Date.now() + 26 * HOUR_MS),
  };
  let serverKeys: KeyPairKeyObjectResult | undefined;
  function createContext(host: string): SecureContext {
    serverKeys ??= generateKeyPair();
    // Most calls make no TLS connection, and need not load the module.
    return process.getBuiltinModule('node:tls').createSecureContext({
      cert: issueServerCertificate(issuer, host, serverKeys.publicKey),
      key: serverKeys.privateKey.export({ type: 'pkcs8', format: 'pem' }),
    });
  }

  const contexts = new Map<string, SecureContext>();
  return {
    certificate: issueRootCertificate(issuer),
    getSecureContext(host) {
      if (contexts.size >= MAX_CACHED_HOSTS) contexts.clear();
      const context = contexts.get(host) ?? createContext(host);
      contexts.set(host, context);
      return context;
    },
  };
}

let current: { authority: CertificateAuthority; expiresAt: number } | undefined;

export function getCertificateAuthority(): CertificateAuthority {
  if (!current || Date.now() > current.expiresAt)
    current = { authority: createAuthority(), expiresAt: Date.now() + HOUR_MS };
  return current.authority;
}

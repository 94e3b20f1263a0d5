/** The certificate authority that sandboxes trust, so that the proxy can decrypt their TLS. Its key stays in memory. */
import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import type { SecureContext } from 'node:tls';
import * as x509 from '@peculiar/x509';
import { isAddress } from '../../../policy/hosts.ts';

export interface CertificateAuthority {
  certificate: string;
  getSecureContext(host: string): Promise<SecureContext>;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const HOUR_MS = 3_600_000;
const MAX_CACHED_HOSTS = 256;

const generateKeyPair = () => crypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

/** An authority is used by calls that start within an hour, and a call can last a day, so it is valid for 26 hours. */
async function createAuthority(): Promise<CertificateAuthority> {
  const [authorityKeys, serverKeys] = await Promise.all([generateKeyPair(), generateKeyPair()]);
  // A sandbox in a virtual machine may have a clock that is behind the host's.
  const common = {
    notBefore: new Date(Date.now() - 24 * HOUR_MS),
    notAfter: new Date(Date.now() + 26 * HOUR_MS),
    signingAlgorithm: ALGORITHM,
  };
  // Python 3.13 refuses a chain that lacks any of these extensions.
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: 'CN=skill-sandbox broker',
    keys: authorityKeys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(authorityKeys.publicKey),
    ],
  });
  const issue = async (host: string) => {
    const leaf = await x509.X509CertificateGenerator.create({
      ...common,
      subject: 'O=skill-sandbox',
      issuer: root.subject,
      publicKey: serverKeys.publicKey,
      signingKey: authorityKeys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isAddress(host) ? 'ip' : 'dns', value: host }]),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(authorityKeys.publicKey),
      ],
    });
    // Most calls make no TLS connection, and need not load the module.
    return process.getBuiltinModule('node:tls').createSecureContext({
      cert: leaf.toString(),
      key: KeyObject.from(serverKeys.privateKey).export({ type: 'pkcs8', format: 'pem' }),
    });
  };

  const contexts = new Map<string, Promise<SecureContext>>();
  return {
    certificate: `${root.toString()}\n`,
    getSecureContext(host) {
      if (contexts.size >= MAX_CACHED_HOSTS) contexts.clear();
      const context = contexts.get(host) ?? issue(host);
      contexts.set(host, context);
      return context;
    },
  };
}

let current: { authority: Promise<CertificateAuthority>; expiresAt: number } | undefined;

export function getCertificateAuthority(): Promise<CertificateAuthority> {
  if (!current || Date.now() > current.expiresAt)
    current = { authority: createAuthority(), expiresAt: Date.now() + HOUR_MS };
  return current.authority;
}

/** The certificate authority that containers trust, so that the broker can read their TLS. Its key never leaves memory. */
import 'reflect-metadata';
import { KeyObject } from 'node:crypto';
import { createSecureContext, type SecureContext } from 'node:tls';
import * as x509 from '@peculiar/x509';
import { isAddress } from '../../policy/hosts.ts';

export interface Authority {
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const HOUR = 3_600_000;
const MOST_KEPT = 256;

const newKeys = () => crypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

/** It serves the calls that start in the next hour, of which the longest may take a day. */
async function makeAuthority(): Promise<Authority> {
  const [own, servers] = await Promise.all([newKeys(), newKeys()]);
  // An engine in a virtual machine may have a clock that is behind.
  const common = {
    notBefore: new Date(Date.now() - 24 * HOUR),
    notAfter: new Date(Date.now() + 26 * HOUR),
    signingAlgorithm: ALGORITHM,
  };
  // Python 3.13 refuses a chain that lacks any of these extensions.
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: 'CN=skill-sandbox broker',
    keys: own,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  });
  const issue = async (host: string) => {
    const leaf = await x509.X509CertificateGenerator.create({
      ...common,
      subject: 'O=skill-sandbox',
      issuer: root.subject,
      publicKey: servers.publicKey,
      signingKey: own.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isAddress(host) ? 'ip' : 'dns', value: host }]),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    return createSecureContext({
      cert: leaf.toString(),
      key: KeyObject.from(servers.privateKey).export({ type: 'pkcs8', format: 'pem' }),
    });
  };

  const issued = new Map<string, Promise<SecureContext>>();
  return {
    certificate: `${root.toString()}\n`,
    contextFor(host) {
      if (issued.size >= MOST_KEPT) issued.clear();
      const context = issued.get(host) ?? issue(host);
      issued.set(host, context);
      return context;
    },
  };
}

let current: { authority: Promise<Authority>; until: number } | undefined;

export function currentAuthority(): Promise<Authority> {
  if (!current || Date.now() > current.until) current = { authority: makeAuthority(), until: Date.now() + HOUR };
  return current.authority;
}

/** Lists the certificate authorities that the host's own requests trust: Node's, the system's, and curl's. */
import { readFileSync } from 'node:fs';
import { tryOrUndefined } from '../../errors.ts';

/**
 * The system's store on Debian and Alpine, on Fedora, and on openSUSE. Node looks only where its own OpenSSL was
 * built to look, which for conda-forge's Node is inside its own folder.
 */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/ca-bundle.pem',
];

export const splitCertificates = (pem: string): string[] =>
  pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];

const readBundle = (path = '') => tryOrUndefined(() => readFileSync(path, 'utf8')) ?? '';

/** Returns each certificate once, as PEM. Node's lists include `NODE_EXTRA_CA_CERTS`, `SSL_CERT_FILE` and `SSL_CERT_DIR`. */
export function listTrustedCertificates(): string[] {
  // Loading the module makes Node parse its own certificates, which most commands never need.
  const { getCACertificates } = process.getBuiltinModule('node:tls');
  const { SSL_CERT_FILE, CURL_CA_BUNDLE } = process.env;
  // As in OpenSSL, `SSL_CERT_FILE` replaces the system's bundle.
  const bundles = [...(SSL_CERT_FILE ? [] : SYSTEM_BUNDLES), CURL_CA_BUNDLE].map(readBundle);
  const all = [...getCACertificates('default'), ...getCACertificates('system'), ...bundles].flatMap(splitCertificates);
  return [...new Map(all.map((pem) => [pem.replace(/\s/g, ''), pem])).values()];
}

/** The certificates with which the proxy decrypts a sandbox's TLS, as OpenSSL judges them. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { test } from 'node:test';
import { issueRootCertificate, issueServerCertificate } from '../../src/backends/process/proxy/x509.ts';
import { folder } from '../support/sandbox.js';

test("a server's certificate passes strict verification for its own host only", () => {
  const createKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const issuer = { ...createKeys(), notBefore: new Date('2020-01-02'), notAfter: new Date('2051-03-04') };
  const root = issueRootCertificate(issuer);
  const { validFromDate, validToDate } = new X509Certificate(root);
  assert.deepEqual([validFromDate, validToDate], [issuer.notBefore, issuer.notAfter]);
  for (const [option, host] of [
    ['-verify_hostname', 'a.test'],
    ['-verify_hostname', `${`${'a'.repeat(60)}.`.repeat(4)}test`],
    ['-verify_ip', '127.0.0.1'],
    ['-verify_ip', '::1'],
  ]) {
    const server = issueServerCertificate(issuer, host, createKeys().publicKey);
    const args = ['verify', '-x509_strict', '-purpose', 'sslserver', '-CAfile', 'root', option, host, 'server'];
    assert.equal(execFileSync('openssl', args, { cwd: folder({ root, server }), encoding: 'utf8' }), 'server: OK\n');
    assert.equal(new X509Certificate(server).checkHost('other.test'), undefined);
  }
});

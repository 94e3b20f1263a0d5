/**
 * Writes the two kinds of X.509 certificate that the proxy needs. Every call needs the authority's before it starts, and
 * a general library takes longer to load than a short script takes to run.
 */
import { hash, type KeyObject, randomBytes, sign } from 'node:crypto';
import ipaddr from 'ipaddr.js';
import { isAddress } from '../../../policy/hosts.ts';

export interface Issuer {
  publicKey: KeyObject;
  /** An EC key. */
  privateKey: KeyObject;
  notBefore: Date;
  notAfter: Date;
}

const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bits: 0x03,
  octets: 0x04,
  oid: 0x06,
  text: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  keyIdentifier: 0x80,
  dnsName: 0x82,
  ipAddress: 0x87,
  version: 0xa0,
  extensions: 0xa3,
};

/** Encodes a DER value of less than 64 KB. */
function der(tag: number, ...parts: (Buffer | number[] | string)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = content;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

const sequence = (...parts: Buffer[]) => der(TAG.sequence, ...parts);
const oid = (hex: string) => der(TAG.oid, Buffer.from(hex, 'hex'));
const OID = {
  commonName: oid('550403'),
  organization: oid('55040a'),
  subjectKeyIdentifier: oid('551d0e'),
  keyUsage: oid('551d0f'),
  subjectAltName: oid('551d11'),
  basicConstraints: oid('551d13'),
  authorityKeyIdentifier: oid('551d23'),
  extendedKeyUsage: oid('551d25'),
  serverAuth: oid('2b06010505070301'),
  ecdsaWithSha256: oid('2a8648ce3d040302'),
};
const TRUE = der(TAG.boolean, [0xff]);
const KEY_CERT_SIGN = der(TAG.bits, [2, 0b100]);

const toName = (type: Buffer, value: string) => sequence(der(TAG.set, sequence(type, der(TAG.text, value))));
const AUTHORITY_NAME = toName(OID.commonName, 'skill-sandbox broker');
const toExtension = (id: Buffer, value: Buffer, isCritical = false) =>
  sequence(id, ...(isCritical ? [TRUE] : []), der(TAG.octets, value));
const exportKey = (key: KeyObject) => key.export({ type: 'spki', format: 'der' });
const toKeyId = (key: KeyObject) => hash('sha256', exportKey(key), 'buffer').subarray(0, 20);

function toTime(date: Date): Buffer {
  const digits = `${date.toISOString().replace(/\D/g, '').slice(0, 14)}Z`;
  return date.getUTCFullYear() < 2050 ? der(TAG.utcTime, digits.slice(2)) : der(TAG.generalizedTime, digits);
}

/** Returns the certificate as PEM. */
function issue(issuer: Issuer, subject: Buffer, key: KeyObject, extensions: Buffer[]): string {
  const algorithm = sequence(OID.ecdsaWithSha256);
  const signed = sequence(
    der(TAG.version, der(TAG.integer, [2])),
    // The first byte keeps the serial number positive.
    der(TAG.integer, [1], randomBytes(15)),
    algorithm,
    AUTHORITY_NAME,
    sequence(toTime(issuer.notBefore), toTime(issuer.notAfter)),
    subject,
    exportKey(key),
    der(TAG.extensions, sequence(...extensions)),
  );
  const certificate = sequence(signed, algorithm, der(TAG.bits, [0], sign('sha256', signed, issuer.privateKey)));
  const lines = certificate.toString('base64').replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
}

/** Python 3.13 refuses a chain that lacks any of the extensions here and below. */
export const issueRootCertificate = (issuer: Issuer): string =>
  issue(issuer, AUTHORITY_NAME, issuer.publicKey, [
    toExtension(OID.basicConstraints, sequence(TRUE, der(TAG.integer, [0])), true),
    toExtension(OID.keyUsage, KEY_CERT_SIGN, true),
    toExtension(OID.subjectKeyIdentifier, der(TAG.octets, toKeyId(issuer.publicKey))),
  ]);

export function issueServerCertificate(issuer: Issuer, host: string, key: KeyObject): string {
  const name = isAddress(host) ? der(TAG.ipAddress, ipaddr.parse(host).toByteArray()) : der(TAG.dnsName, host);
  return issue(issuer, toName(OID.organization, 'skill-sandbox'), key, [
    toExtension(OID.subjectAltName, sequence(name)),
    toExtension(OID.extendedKeyUsage, sequence(OID.serverAuth)),
    toExtension(OID.authorityKeyIdentifier, sequence(der(TAG.keyIdentifier, toKeyId(issuer.publicKey)))),
  ]);
}

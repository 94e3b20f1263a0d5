/** Implements key derivation: PBKDF2, scrypt and HKDF. The worker validates the numeric parameters. */
import type { ScryptOptions } from 'node:crypto';
import { callWorker } from '../../core/api.ts';
import { toBuffer } from '../support/bytes.ts';
import { toBase64, toBytes, toSecretBytes } from './arguments.ts';

export function pbkdf2Sync(password: unknown, rawSalt: unknown, iterations: number, length: number, digest: string) {
  const salt = toBase64(toBytes('salt', rawSalt));
  return toBuffer(callWorker('pbkdf2', { salt, iterations, length, digest }, toBytes('password', password)).bytes);
}

export function scryptSync(password: unknown, rawSalt: unknown, length: number, options: ScryptOptions = {}) {
  const salt = toBase64(toBytes('salt', rawSalt));
  return toBuffer(callWorker('scrypt', { salt, length, options }, toBytes('password', password)).bytes);
}

export function hkdfSync(digest: string, key: unknown, salt: unknown, info: unknown, length: number): ArrayBuffer {
  const settings = { digest, length, salt: toBase64(toBytes('salt', salt)), info: toBase64(toBytes('info', info)) };
  return callWorker('hkdf', settings, toSecretBytes('ikm', key)).bytes.slice().buffer;
}

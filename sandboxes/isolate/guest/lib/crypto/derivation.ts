/** Keys from passwords and from other keys. The worker checks the numbers. */
import type { ScryptOptions } from 'node:crypto';
import { service } from '../../core/api.ts';
import { toBuffer } from '../support/bytes.ts';
import { base64, bytesOf, secretOf } from './arguments.ts';

export function pbkdf2Sync(password: unknown, given: unknown, iterations: number, length: number, digest: string) {
  const salt = base64(bytesOf('salt', given));
  return toBuffer(service('pbkdf2', { salt, iterations, length, digest }, bytesOf('password', password)).bytes);
}

export function scryptSync(password: unknown, given: unknown, length: number, options: ScryptOptions = {}) {
  const salt = base64(bytesOf('salt', given));
  return toBuffer(service('scrypt', { salt, length, options }, bytesOf('password', password)).bytes);
}

export function hkdfSync(digest: string, key: unknown, salt: unknown, info: unknown, length: number): ArrayBuffer {
  const settings = { digest, length, salt: base64(bytesOf('salt', salt)), info: base64(bytesOf('info', info)) };
  return service('hkdf', settings, secretOf('ikm', key)).bytes.slice().buffer;
}

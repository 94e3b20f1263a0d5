/** Implements `crypto.generateKey` and `crypto.generateKeyPair`. */
import type { PairOptions } from '../../../worker/services/keys.ts';
import { callWorker, notProvided } from '../../core/api.ts';
import { randomBytes } from '../crypto.ts';
import { invalidValueError, validateInteger, validateString } from '../support/errors.ts';
import { PROMISIFY } from '../support/interfaces.ts';
import { runWithCallback, withCallback } from './arguments.ts';
import { createSecretKey, type ExportOptions, KeyObject } from './key-objects.ts';

type Options = PairOptions & { publicKeyEncoding?: ExportOptions; privateKeyEncoding?: ExportOptions };

export function generateKeySync(type: unknown, options?: { length?: number }): KeyObject {
  if (type !== 'hmac' && type !== 'aes') throw invalidValueError('type', type, 'must be a supported key type');
  if (type === 'aes' && ![128, 192, 256].includes(Number(options?.length)))
    throw invalidValueError('options.length', options?.length, 'must be one of: 128, 192, 256');
  return createSecretKey(randomBytes(validateInteger('options.length', options?.length, 8, 2 ** 31 - 1) >> 3));
}

export const generateKey = withCallback(generateKeySync);

export function generateKeyPairSync(kind: unknown, allOptions: Options = {}) {
  const { publicKeyEncoding, privateKeyEncoding, ...options } = allOptions;
  validateString('type', kind);
  if (kind === 'dh') throw notProvided('A key pair of type dh');
  const pair = callWorker('generateKeyPair', { kind, options }).value;
  const [publicKey, privateKey] = [new KeyObject(pair.publicKey), new KeyObject(pair.privateKey)];
  return {
    publicKey: publicKeyEncoding ? publicKey.export(publicKeyEncoding) : publicKey,
    privateKey: privateKeyEncoding ? privateKey.export(privateKeyEncoding) : privateKey,
  };
}

export function generateKeyPair(kind: unknown, ...rest: unknown[]): void {
  runWithCallback(rest.pop(), () => Object.values(generateKeyPairSync(kind, rest[0] as Options)));
}
Object.defineProperty(generateKeyPair, PROMISIFY, {
  value: async (kind: unknown, options?: Options) => generateKeyPairSync(kind, options),
});

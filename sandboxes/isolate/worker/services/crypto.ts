/**
 * Services for hashes, random bytes and key derivation, and the entry point to the other cryptographic services. Only
 * Node's synchronous functions are used, so no work is left on another thread when a call ends. Nothing here selects an
 * OpenSSL engine or changes a process-wide setting.
 */
import type { Hash, Hmac, ScryptOptions } from 'node:crypto';
import { asBytes, asLength, asString, type Base64, fromBase64, HandleTable, type Payload, pick } from './arguments.ts';
import { cipherServices } from './ciphers.ts';
import { keyServices } from './keys.ts';
import { clearOpenSslErrors, crypto } from './openssl.ts';

const MAX_RANDOM_BYTES = 65_536;

const SCRYPT_OPTIONS = ['N', 'r', 'p', 'cost', 'blockSize', 'parallelization', 'maxmem'] as const;

/** The arguments common to all key derivations. The secret is the request's body. */
interface Derivation {
  salt: Base64;
  length: number;
}

export function cryptoServices() {
  clearOpenSslErrors();
  const hashes = new HandleTable<Hash | Hmac>();
  return {
    random(length: number) {
      if (!Number.isInteger(length) || length > MAX_RANDOM_BYTES) throw new RangeError('Too many random bytes.');
      return { bytes: crypto().randomBytes(length) };
    },
    hashNames: (_: null) => ({ value: crypto().getHashes() }),
    cryptoConstants: (_: null) => ({ value: { ...crypto().constants } }),
    hashOneShot: (algorithm: string, data: Payload) => ({
      bytes: crypto().hash(asString(algorithm), asBytes(data), 'buffer'),
    }),
    openHash({ algorithm, outputLength }: { algorithm: string; outputLength?: number }) {
      const options = typeof outputLength === 'number' ? { outputLength } : undefined;
      return { value: hashes.add(crypto().createHash(asString(algorithm), options)) };
    },
    openHmac: (algorithm: string, key: Payload) => ({
      value: hashes.add(crypto().createHmac(asString(algorithm), asBytes(key))),
    }),
    /** An HMAC has no `copy`, so this throws for one. */
    copyHash: (handle: number) => ({ value: hashes.add((hashes.get(handle) as Hash).copy()) }),
    updateHash(handle: number, data: Payload) {
      hashes.get(handle).update(asBytes(data));
    },
    digestHash: (handle: number) => ({ bytes: hashes.take(handle).digest() }),

    pbkdf2: (
      { salt, length, iterations, digest }: Derivation & { iterations: number; digest: string },
      secret: Payload,
    ) => ({
      bytes: crypto().pbkdf2Sync(asBytes(secret), fromBase64(salt), iterations, length, digest),
    }),
    scrypt: ({ salt, length, options }: Derivation & { options: ScryptOptions }, secret: Payload) => ({
      bytes: crypto().scryptSync(asBytes(secret), fromBase64(salt), length, pick(options, SCRYPT_OPTIONS)),
    }),
    hkdf: ({ salt, length, info, digest }: Derivation & { info: Base64; digest: string }, secret: Payload) => ({
      bytes: new Uint8Array(
        crypto().hkdfSync(digest, asBytes(secret), fromBase64(salt), fromBase64(info), asLength(length, 'length')),
      ),
    }),
    ...cipherServices(),
    ...keyServices(),
  };
}

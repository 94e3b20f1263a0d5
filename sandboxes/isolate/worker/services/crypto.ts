/** Randomness, hashes and HMAC. No key is parsed here: a key is only ever bytes. */
import type { Hash, Hmac } from 'node:crypto';
import type { Payload } from '../services.ts';
import { asBytes, asString, Handles } from './arguments.ts';

const MAX_RANDOM_BYTES = 65_536;
const crypto = () => process.getBuiltinModule('node:crypto');

export function cryptoServices() {
  const hashes = new Handles<Hash | Hmac>();
  return {
    random(length: number) {
      if (!Number.isInteger(length) || length > MAX_RANDOM_BYTES) throw new RangeError('Too many random bytes.');
      return { bytes: crypto().randomBytes(length) };
    },
    hashNames: (_: null) => ({ value: crypto().getHashes() }),
    openHash({ algorithm, outputLength }: { algorithm: string; outputLength?: number }) {
      const options = typeof outputLength === 'number' ? { outputLength } : undefined;
      return { value: hashes.add(crypto().createHash(asString(algorithm), options)) };
    },
    openHmac: (algorithm: string, key: Payload) => ({
      value: hashes.add(crypto().createHmac(asString(algorithm), asBytes(key))),
    }),
    /** An HMAC has no `copy`, so this throws for one. */
    copyHash: (handle: number) => ({ value: hashes.add((hashes.get(handle) as Hash).copy()) }),
    feedHash(handle: number, data: Payload) {
      hashes.get(handle).update(asBytes(data));
      return {};
    },
    closeHash: (handle: number) => ({ bytes: hashes.take(handle).digest() }),
  };
}

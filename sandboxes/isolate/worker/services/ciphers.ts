/** Symmetric ciphers. A key is only ever bytes here. */
import type { CipherGCM, CipherGCMOptions, DecipherGCM } from 'node:crypto';
import type { Payload } from '../services.ts';
import { asBytes, asLength, asString, type Base64, fromBase64, Handles, ifGiven, only } from './arguments.ts';
import { crypto } from './openssl.ts';

export interface CipherSettings {
  encrypts: boolean;
  algorithm: string;
  iv?: Base64;
  authTagLength?: number;
}

/** Node's types give the methods of authenticated modes only to those modes. In any other they throw. */
export function cipherServices() {
  const ciphers = new Handles<CipherGCM | DecipherGCM>();
  return {
    cipherNames: (_: null) => ({ value: crypto().getCiphers() }),
    cipherInfo: ({ name, ...lengths }: { name: string | number; keyLength?: number; ivLength?: number }) => ({
      value: crypto().getCipherInfo(name, only(lengths, ['keyLength', 'ivLength'])),
    }),
    openCipher({ encrypts, algorithm, iv, authTagLength }: CipherSettings, key: Payload) {
      const create = encrypts ? crypto().createCipheriv : crypto().createDecipheriv;
      const options: CipherGCMOptions = { authTagLength };
      const cipher = create(asString(algorithm), asBytes(key), ifGiven(iv, fromBase64) ?? null, options);
      return { value: ciphers.add(cipher as CipherGCM | DecipherGCM) };
    },
    padCipher({ handle, pads }: { handle: number; pads: boolean }) {
      ciphers.get(handle).setAutoPadding(pads === true);
      return {};
    },
    setCipherAad({ handle, plaintextLength }: { handle: number; plaintextLength?: number }, data: Payload) {
      ciphers.get(handle).setAAD(
        asBytes(data),
        ifGiven(plaintextLength, (length) => ({ plaintextLength: asLength(length, 'plaintextLength') })),
      );
      return {};
    },
    setCipherTag(handle: number, tag: Payload) {
      (ciphers.get(handle) as DecipherGCM).setAuthTag(asBytes(tag));
      return {};
    },
    feedCipher: (handle: number, data: Payload) => ({ bytes: ciphers.get(handle).update(asBytes(data)) }),
    closeCipher(handle: number) {
      const cipher = ciphers.take(handle);
      const bytes = cipher.final();
      try {
        return { value: { tag: (cipher as CipherGCM).getAuthTag().toString('base64') as Base64 | undefined }, bytes };
      } catch {
        return { value: { tag: undefined }, bytes };
      }
    },
  };
}

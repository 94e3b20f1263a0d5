/** Services for symmetric ciphers. Keys are accepted only as bytes. */
import type { CipherGCM, CipherGCMOptions, DecipherGCM } from 'node:crypto';
import {
  asBytes,
  asLength,
  asString,
  type Base64,
  fromBase64,
  HandleTable,
  mapOptional,
  type Payload,
  pick,
} from './arguments.ts';
import { crypto } from './openssl.ts';

export interface CipherSettings {
  encrypts: boolean;
  algorithm: string;
  iv?: Base64;
  authTagLength?: number;
}

/** Every cipher is typed as GCM, to allow the methods of authenticated modes. In other modes those methods throw. */
export function cipherServices() {
  const ciphers = new HandleTable<CipherGCM | DecipherGCM>();
  return {
    cipherNames: (_: null) => ({ value: crypto().getCiphers() }),
    cipherInfo: ({ name, ...lengths }: { name: string | number; keyLength?: number; ivLength?: number }) => ({
      value: crypto().getCipherInfo(name, pick(lengths, ['keyLength', 'ivLength'])),
    }),
    openCipher({ encrypts, algorithm, iv, authTagLength }: CipherSettings, key: Payload) {
      const create = encrypts ? crypto().createCipheriv : crypto().createDecipheriv;
      const options: CipherGCMOptions = { authTagLength };
      const cipher = create(asString(algorithm), asBytes(key), mapOptional(iv, fromBase64) ?? null, options);
      return { value: ciphers.add(cipher as CipherGCM | DecipherGCM) };
    },
    setCipherPadding({ handle, pads }: { handle: number; pads: boolean }) {
      ciphers.get(handle).setAutoPadding(pads === true);
    },
    setCipherAad({ handle, plaintextLength }: { handle: number; plaintextLength?: number }, data: Payload) {
      ciphers.get(handle).setAAD(
        asBytes(data),
        mapOptional(plaintextLength, (length) => ({ plaintextLength: asLength(length, 'plaintextLength') })),
      );
    },
    setCipherTag(handle: number, tag: Payload) {
      (ciphers.get(handle) as DecipherGCM).setAuthTag(asBytes(tag));
    },
    updateCipher: (handle: number, data: Payload) => ({ bytes: ciphers.get(handle).update(asBytes(data)) }),
    finalizeCipher(handle: number) {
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

/** Authenticated encryption with AES-256-GCM, for messages sent through Redis and private values in the store. */
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

const [IV_BYTES, TAG_BYTES] = [12, 16];
/** The number of bytes that `encrypt` adds. */
export const ENCRYPTION_OVERHEAD_BYTES = IV_BYTES + TAG_BYTES;

export class EncryptionKey {
  readonly #key: Buffer;

  constructor(key: Buffer, ...purpose: string[]) {
    this.#key = createHmac('sha256', key).update(JSON.stringify(purpose)).digest();
  }

  /** Identifies the key without revealing it. */
  get id(): string {
    return this.derive('name').#key.toString('hex', 0, 8);
  }

  /** Derives a separate key, so that data encrypted for one purpose cannot be decrypted for another. */
  derive(...purpose: string[]): EncryptionKey {
    return new EncryptionKey(this.#key, ...purpose);
  }

  hmac(text: string): string {
    return createHmac('sha256', this.#key).update(text).digest('hex');
  }

  encrypt(plain: Buffer): Buffer {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#key, iv, { authTagLength: TAG_BYTES });
    return Buffer.concat([iv, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** Returns undefined if the bytes were modified, or were encrypted with another key. */
  decrypt(encrypted: Buffer): Buffer | undefined {
    if (encrypted.length < ENCRYPTION_OVERHEAD_BYTES) return undefined;
    const decipher = createDecipheriv('aes-256-gcm', this.#key, encrypted.subarray(0, IV_BYTES), {
      authTagLength: TAG_BYTES,
    });
    const plain = decipher.setAuthTag(encrypted.subarray(-TAG_BYTES)).update(encrypted.subarray(IV_BYTES, -TAG_BYTES));
    try {
      decipher.final();
      return plain;
    } catch {
      return undefined;
    }
  }
}

/** Authenticated encryption with AES-256-GCM, for what passes through Redis and for private values in the store. */
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

const [IV_BYTES, TAG_BYTES] = [12, 16];
/** How many bytes `close` adds. */
export const ENCRYPTION_OVERHEAD_BYTES = IV_BYTES + TAG_BYTES;

export class EncryptionKey {
  readonly #key: Buffer;

  constructor(key: Buffer, ...purpose: string[]) {
    this.#key = createHmac('sha256', key).update(JSON.stringify(purpose)).digest();
  }

  /** Shows whether two seals have the same key, and gives nothing of it away. */
  get id(): string {
    return this.derive('name').#key.toString('hex', 0, 8);
  }

  /** What was closed for one purpose cannot be opened for another. */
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

  /** Undefined unless these are the very bytes that `close` gave. */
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

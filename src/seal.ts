/** Authenticated encryption with AES-256-GCM, for what passes through Redis and for private values in the store. */
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';

const [IV, TAG] = [12, 16];
/** How many bytes `close` adds. */
export const SEAL_OVERHEAD = IV + TAG;

export class Seal {
  readonly #key: Buffer;

  constructor(key: Buffer, ...purpose: string[]) {
    this.#key = createHmac('sha256', key).update(JSON.stringify(purpose)).digest();
  }

  /** Shows whether two seals have the same key, and gives nothing of it away. */
  get name(): string {
    return this.for('name').#key.toString('hex', 0, 8);
  }

  /** What was closed for one purpose cannot be opened for another. */
  for(...purpose: string[]): Seal {
    return new Seal(this.#key, ...purpose);
  }

  hash(text: string): string {
    return createHmac('sha256', this.#key).update(text).digest('hex');
  }

  close(plain: Buffer): Buffer {
    const iv = randomBytes(IV);
    const cipher = createCipheriv('aes-256-gcm', this.#key, iv, { authTagLength: TAG });
    return Buffer.concat([iv, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** Undefined unless these are the very bytes that `close` gave. */
  open(sealed: Buffer): Buffer | undefined {
    if (sealed.length < SEAL_OVERHEAD) return undefined;
    const decipher = createDecipheriv('aes-256-gcm', this.#key, sealed.subarray(0, IV), { authTagLength: TAG });
    const plain = decipher.setAuthTag(sealed.subarray(-TAG)).update(sealed.subarray(IV, -TAG));
    try {
      decipher.final();
      return plain;
    } catch {
      return undefined;
    }
  }
}

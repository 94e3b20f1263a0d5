/**
 * Encrypts the values that the store must keep exactly and so cannot redact: queued requests, results and task
 * progress. The key is in `store.key` beside the database, so a copy of the database or of its log reveals none of
 * them.
 */
import { randomBytes, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';
import { ENCRYPTION_OVERHEAD_BYTES, EncryptionKey } from '../encryption.ts';
import { getErrorCode, SandboxError } from '../errors.ts';
import { KB } from '../units.ts';

const KEY_BYTES = 32;
/** Binary content is encrypted in blocks, so that one page of a large result can be read by itself. */
export const BLOCK_BYTES = 64 * KB;
export const ENCRYPTED_BLOCK_BYTES = BLOCK_BYTES + ENCRYPTION_OVERHEAD_BYTES;

export const decryptedLength = (bytes: number): number =>
  bytes - Math.ceil(bytes / ENCRYPTED_BLOCK_BYTES) * ENCRYPTION_OVERHEAD_BYTES;

function mapBlocks(content: Uint8Array, size: number, convert: (block: Buffer) => Buffer): Buffer {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  const count = Math.ceil(bytes.length / size);
  return Buffer.concat(Array.from({ length: count }, (_, n) => convert(bytes.subarray(n * size, (n + 1) * size))));
}

export class Cipher {
  readonly #valueKey: EncryptionKey;
  readonly #hashKey: EncryptionKey;

  constructor(key: Buffer) {
    this.#valueKey = new EncryptionKey(key, 'store', 'values');
    this.#hashKey = new EncryptionKey(key, 'store', 'hashes');
  }

  /** Identifies the key without revealing it. */
  get id(): number {
    return Number.parseInt(this.#valueKey.id.slice(0, 12), 16);
  }

  /** Returns an HMAC, for a value that is looked up. A plain hash would let a short password be guessed offline. */
  hash(text: string): string {
    return this.#hashKey.hmac(text);
  }

  encrypt(text: string): string {
    return this.#valueKey.encrypt(Buffer.from(text)).toString('base64');
  }

  decrypt(stored: string): string {
    return this.#decryptBytes(Buffer.from(stored, 'base64')).toString();
  }

  encryptBlocks(content: Uint8Array): Buffer {
    return mapBlocks(content, BLOCK_BYTES, (block) => this.#valueKey.encrypt(block));
  }

  /** `stored` must begin at a block boundary. */
  decryptBlocks(stored: Uint8Array): Buffer {
    return mapBlocks(stored, ENCRYPTED_BLOCK_BYTES, (block) => this.#decryptBytes(block));
  }

  #decryptBytes(stored: Buffer): Buffer {
    const plain = this.#valueKey.decrypt(stored);
    if (plain) return plain;
    const hint = 'Restore state.db and store.key from the same backup.';
    throw new SandboxError('STORE_UNAVAILABLE', 'A value in the store is damaged, and cannot be decrypted.', hint);
  }
}

/** Creates the key file atomically. If two processes race, both end up with the winner's key. */
function createKeyFile(path: string, database: fs.Stats): void {
  const tempPath = `${path}.${randomUUID()}`;
  try {
    fs.writeFileSync(tempPath, randomBytes(KEY_BYTES), { mode: 0o600, flush: true });
    // Root may be the first to open another user's state.
    if (fs.statSync(tempPath).uid !== database.uid && process.geteuid?.() === 0)
      fs.chownSync(tempPath, database.uid, database.gid);
    fs.linkSync(tempPath, path);
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
  } finally {
    fs.rmSync(tempPath, { force: true });
  }
}

/** Without this, a power failure could keep the encrypted rows but lose the directory entry of their key file. */
function syncParentDir(path: string): void {
  if (process.platform === 'win32') return;
  const dir = fs.openSync(dirname(path), 'r');
  try {
    fs.fsyncSync(dir);
  } finally {
    fs.closeSync(dir);
  }
}

/**
 * Loads or creates the key. The database records its key's id and rejects any other key: with a new key, no stored
 * denial or idempotency key would match, and those calls would run. An in-memory database gets a random key, unless it
 * holds copied rows.
 */
export function loadCipher(connection: DatabaseSync, dir: string): Cipher {
  const path = join(dir, 'store.key');
  const recorded = connection.prepare("SELECT value FROM settings WHERE name = 'key'").get()?.value;
  const file = connection.location();
  if (recorded === undefined && !file) return new Cipher(randomBytes(KEY_BYTES));
  if (recorded === undefined && file && !fs.existsSync(path)) createKeyFile(path, fs.statSync(file));
  const key = fs.existsSync(path) ? fs.readFileSync(path) : undefined;
  const cipher = key?.length === KEY_BYTES ? new Cipher(key) : undefined;
  if (!cipher || (recorded !== undefined && recorded !== cipher.id)) {
    const message = `${path} is ${key ? 'not the key of' : 'missing, and is needed to read'} the state.db beside it.`;
    const hint =
      'Restore both files from the same backup. If the key is lost, see "Encryption" in docs/concepts/state.md.';
    throw new SandboxError('STORE_UNAVAILABLE', message, hint);
  }
  if (recorded !== undefined) return cipher;
  syncParentDir(path);
  connection.prepare("REPLACE INTO settings VALUES ('key', ?)").run(cipher.id);
  return cipher;
}

/** Defines the SQL functions that migrations use. Each returns NULL for NULL. */
export function defineCipherFunctions(connection: DatabaseSync, cipher: () => Cipher): void {
  connection.function('keyed_hash', (text) => (text === null ? null : cipher().hash(String(text))));
  connection.function('encrypt', (value) => {
    if (value === null) return null;
    return value instanceof Uint8Array ? cipher().encryptBlocks(value) : cipher().encrypt(String(value));
  });
}

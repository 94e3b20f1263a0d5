/** Stores the file contents that a change set needs for a later apply, undo or diff. Each is named by its hash. */
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type FileEntry, hashFile } from '../broker/files/fs-entry.ts';
import { forEachInBatches } from '../concurrency.ts';
import { SandboxError } from '../errors.ts';
import { type ContentSource, copyContent } from './staging.ts';

export class BlobDir {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  has({ sha256 }: FileEntry): boolean {
    return existsSync(join(this.#dir, sha256));
  }

  /** Throws if the content is missing or does not match its hash. */
  readonly pathOf = async ({ sha256 }: FileEntry): Promise<string> => {
    const path = join(this.#dir, sha256);
    if ((await hashFile(path).catch(() => undefined)) === sha256) return path;
    const message = 'A file of this change set is missing from the state folder, or is damaged. Nothing was changed.';
    throw new SandboxError('STORE_UNAVAILABLE', message, `Restore ${this.#dir} from a backup.`);
  };

  /** `verify` runs after each copy, and may throw to reject it. */
  async add(entries: FileEntry[], source: ContentSource, verify?: (entry: FileEntry) => void): Promise<void> {
    const missing = new Map(entries.flatMap((entry) => (this.has(entry) ? [] : [[entry.sha256, entry] as const])));
    if (missing.size > 0) await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    await forEachInBatches([...missing.values()], async (entry) => {
      const path = join(this.#dir, entry.sha256);
      try {
        await copyContent(source, entry, `${path}.part`);
        await chmod(`${path}.part`, 0o600);
        verify?.(entry);
        await rename(`${path}.part`, path);
      } catch (error) {
        await rm(`${path}.part`, { force: true });
        throw error;
      }
    });
  }

  async addBytes(bytes: Buffer): Promise<void> {
    const path = join(this.#dir, hash('sha256', bytes));
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    await writeFile(`${path}.part`, bytes, { mode: 0o600 });
    await rename(`${path}.part`, path);
  }

  remove(): Promise<void> {
    return rm(this.#dir, { recursive: true, force: true });
  }
}

/**
 * Stores the file contents that a change set needs for a later apply, undo or diff. A large one is a file that is named
 * by its hash. Small ones share a pack, because creating a file costs far more than writing a few kilobytes.
 */
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { chmod, copyFile, mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Content, hashContent, loadIfSmall } from '../broker/files/content.ts';
import type { FileEntry } from '../broker/files/fs-entry.ts';
import { forEachInBatches, timeSliced } from '../concurrency.ts';
import { SandboxError, tryOrUndefined } from '../errors.ts';
import { type PackedBlob, PackWriter, readPackedBlob, readPackIndex } from './pack.ts';
import { type ContentSource, flushFile } from './staging.ts';

interface AddOptions {
  /** Runs after each copy, and may throw to reject it. */
  verify?: (entry: FileEntry) => void;
  /** Makes the copies survive a power failure, for files that are about to be replaced or deleted. */
  flush?: boolean;
  signal?: AbortSignal;
}

export class BlobDir {
  readonly #dir: string;
  #cachedIndex: Map<string, PackedBlob> | undefined;

  constructor(dir: string) {
    this.#dir = dir;
  }

  has({ sha256 }: FileEntry): boolean {
    return this.#index.has(sha256) || existsSync(join(this.#dir, sha256));
  }

  /** Throws if the content is missing or does not match its hash. */
  readonly read = async ({ sha256 }: FileEntry): Promise<Content> => {
    const packed = this.#index.get(sha256);
    const content = packed ? tryOrUndefined(() => readPackedBlob(packed)) : join(this.#dir, sha256);
    if (content !== undefined && (await hashContent(content).catch(() => undefined)) === sha256) return content;
    const message = 'A file of this change set is missing from the state folder, or is damaged. Nothing was changed.';
    throw new SandboxError('STORE_UNAVAILABLE', message, `Restore ${this.#dir} from a backup.`);
  };

  async add(entries: FileEntry[], source: ContentSource, { verify, flush, signal }: AddOptions = {}): Promise<void> {
    const missing = new Map(entries.map((entry) => [entry.sha256, entry]));
    for (const sha256 of this.#index.keys()) missing.delete(sha256);
    if (missing.size === 0) return;
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    const large: [FileEntry, path: string][] = [];
    await this.#writeAtomically(`${randomUUID()}.pack`, async (path) => {
      using pack = new PackWriter(path);
      for await (const entry of timeSliced(missing.values(), signal)) {
        const content = entry.bytes === 0 ? Buffer.alloc(0) : loadIfSmall(await source(entry));
        if (typeof content !== 'string') {
          verify?.(entry);
          pack.add(entry.sha256, content);
        } else if (!this.has(entry)) large.push([entry, content]);
      }
      pack.finish();
      if (flush) await flushFile(path);
    });
    this.#cachedIndex = undefined;
    const copy = ([entry, from]: (typeof large)[number]) =>
      this.#writeAtomically(entry.sha256, async (path) => {
        await copyFile(from, path);
        await chmod(path, 0o600);
        verify?.(entry);
        if (flush) await flushFile(path);
      });
    await forEachInBatches(large, copy, signal);
    // Some file systems cannot flush a directory.
    if (flush) await flushFile(this.#dir).catch(() => {});
  }

  remove(): Promise<void> {
    this.#cachedIndex = undefined;
    return rm(this.#dir, { recursive: true, force: true });
  }

  /** The blobs of a damaged pack count as missing. */
  get #index(): Map<string, PackedBlob> {
    this.#cachedIndex ??= new Map(
      (tryOrUndefined(() => readdirSync(this.#dir)) ?? [])
        .filter((name) => name.endsWith('.pack'))
        .flatMap((name) => tryOrUndefined(() => readPackIndex(join(this.#dir, name))) ?? []),
    );
    return this.#cachedIndex;
  }

  async #writeAtomically(name: string, write: (path: string) => Promise<void>): Promise<void> {
    const path = join(this.#dir, name);
    try {
      await write(`${path}.part`);
      await rename(`${path}.part`, path);
    } catch (error) {
      await rm(`${path}.part`, { force: true });
      throw error;
    }
  }
}

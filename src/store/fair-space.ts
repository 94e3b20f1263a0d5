/** Keeps one token from filling the state's disk, which would stop every caller. */
import { statfsSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { SandboxError } from '../errors.ts';
import { formatSize, KB, MB } from '../units.ts';
import type { Database } from './database.ts';

/** A token may hold four times what is left free, and so takes at most four fifths of the space that it could have. */
const MAX_HELD_PER_FREE_BYTE = 4;
/** A token that holds less than this is not why a disk is full. */
const MIN_HELD_BYTES = MB;
/** A token's folders are measured again once the free space has changed by this share. */
const STALE_SHARE = 1 / 16;
const RECHECK_MS = 1000;
/** What a file or a folder takes, however small it is. */
const BLOCK_BYTES = 4 * KB;

interface Measurement {
  folderBytes: number;
  freeBytes: number;
  at: number;
  pending?: Promise<void>;
}

/** What vanishes during the walk counts as nothing. */
export async function sizeOfFolder(folder: string): Promise<number> {
  let bytes = 0;
  // A recursive readdir would follow the links among a call's files, which may form a loop.
  for (const name of await readdir(folder).catch(() => [])) {
    const stats = await lstat(join(folder, name)).catch(() => undefined);
    bytes += BLOCK_BYTES + (stats?.isDirectory() ? await sizeOfFolder(join(folder, name)) : (stats?.size ?? 0));
  }
  return bytes;
}

export class FairSpace {
  readonly #database: Database;
  readonly #foldersOf: (caller: string) => string[];
  readonly #measurements = new Map<string, Measurement>();

  constructor(database: Database, foldersOf: (caller: string) => string[]) {
    this.#database = database;
    this.#foldersOf = foldersOf;
  }

  /** Throws if the caller is a token that holds too much. It goes by the last measurement, and starts the next. */
  require(caller: string): void {
    if (caller === 'local' || !this.#database.get('SELECT 1 FROM tokens WHERE name = ?', caller)) return;
    const { bavail, bsize, blocks } = statfsSync(this.#database.folder);
    // Some file systems report no size at all.
    if (blocks === 0) return;
    const freeBytes = bavail * bsize;
    const last = this.#measurements.get(caller) ?? { folderBytes: 0, freeBytes: 0, at: 0 };
    this.#measurements.set(caller, last);
    const sql = 'SELECT evictable_bytes + pinned_bytes AS bytes FROM usage WHERE account = ?';
    const held = last.folderBytes + (this.#database.get<{ bytes: number }>(sql, caller)?.bytes ?? 0);
    const isOver = held > Math.max(MIN_HELD_BYTES, MAX_HELD_PER_FREE_BYTE * freeBytes);

    const hasMoved = Math.abs(freeBytes - last.freeBytes) > last.freeBytes * STALE_SHARE;
    if (hasMoved || (isOver && Date.now() - last.at > RECHECK_MS))
      last.pending ??= this.#measure(caller, last, freeBytes);
    if (!isOver) return;
    throw new SandboxError(
      'STORE_UNAVAILABLE',
      `You hold about ${formatSize(Math.round(held / MB) * MB)} of the server's disk, which is nearly full. The rest is kept for other callers.`,
      'Delete your uploads and outputs with DELETE /v1/files/ID, or ask the operator to free some space.',
    );
  }

  /** As `require`, once a measurement that is due has been made. */
  async requireMeasured(caller: string): Promise<void> {
    await Promise.try(() => this.require(caller)).catch(() => {});
    await this.#measurements.get(caller)?.pending;
    this.require(caller);
  }

  /** Never rejects. If the store cannot be read, the last measurement stands, and the next call reports the fault. */
  async #measure(caller: string, into: Measurement, freeBytes: number): Promise<void> {
    const measure = async () => {
      const sql = 'SELECT total(bytes) AS bytes FROM change_sets WHERE caller = ?';
      let bytes = Number(this.#database.get<{ bytes: number }>(sql, caller)?.bytes);
      for (const folder of this.#foldersOf(caller)) bytes += await sizeOfFolder(folder);
      return bytes;
    };
    const folderBytes = await measure().catch(() => into.folderBytes);
    Object.assign(into, { folderBytes, freeBytes, at: Date.now(), pending: undefined });
  }
}

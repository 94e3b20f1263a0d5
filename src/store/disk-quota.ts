/** Prevents one server token from filling the disk of the state folder, which would stop every caller. */
import { statfsSync } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { SandboxError } from '../errors.ts';
import { DEFAULT_CALLER } from '../fair-semaphore.ts';
import { formatSize, KB, MB } from '../units.ts';
import type { Database } from './database.ts';

/** A token may use four times the remaining free space, which is at most four fifths of the space available to it. */
const MAX_USED_PER_FREE_BYTE = 4;
/** A token that uses less than this is never blamed for a full disk. */
const MIN_USED_BYTES = MB;
/** A token's directories are measured again when the free space has changed by this fraction. */
const REMEASURE_FRACTION = 1 / 16;
const RECHECK_INTERVAL_MS = 1000;
/** The space counted for every file and directory, on top of its size. */
const BLOCK_BYTES = 4 * KB;

interface Measurement {
  dirBytes: number;
  freeBytes: number;
  measuredAt: number;
  pending?: Promise<void>;
}

/** Returns the approximate disk usage of a directory. Files that vanish during the walk count as empty. */
export async function getDirSize(dir: string): Promise<number> {
  let bytes = 0;
  // A recursive readdir would follow the links among a call's files, which may form a loop.
  for (const name of await readdir(dir).catch(() => [])) {
    const stats = await lstat(join(dir, name)).catch(() => undefined);
    bytes += BLOCK_BYTES + (stats?.isDirectory() ? await getDirSize(join(dir, name)) : (stats?.size ?? 0));
  }
  return bytes;
}

export class DiskQuota {
  readonly #database: Database;
  readonly #dirsOf: (caller: string) => string[];
  readonly #measurements = new Map<string, Measurement>();

  constructor(database: Database, dirsOf: (caller: string) => string[]) {
    this.#database = database;
    this.#dirsOf = dirsOf;
  }

  /** Throws if the caller is a token that uses too much. Uses the last measurement, and starts a new one if due. */
  requireWithinQuota(caller: string): void {
    if (caller === DEFAULT_CALLER || !this.#database.exists('SELECT 1 FROM tokens WHERE name = ?', caller)) return;
    const { bavail, bsize, blocks } = statfsSync(this.#database.dir);
    // Some file systems report no size at all.
    if (blocks === 0) return;
    const freeBytes = bavail * bsize;
    const last = this.#measurements.get(caller) ?? { dirBytes: 0, freeBytes: 0, measuredAt: 0 };
    this.#measurements.set(caller, last);
    const sql = 'SELECT evictable_bytes + pinned_bytes FROM usage WHERE account = ?';
    const usedBytes = last.dirBytes + (this.#database.value<number>(sql, caller) ?? 0);
    const isOver = usedBytes > Math.max(MIN_USED_BYTES, MAX_USED_PER_FREE_BYTE * freeBytes);

    const isStale = Math.abs(freeBytes - last.freeBytes) > last.freeBytes * REMEASURE_FRACTION;
    if (isStale || (isOver && Date.now() - last.measuredAt > RECHECK_INTERVAL_MS))
      last.pending ??= this.#measure(caller, last, freeBytes).finally(() => delete last.pending);
    if (!isOver) return;
    throw new SandboxError(
      'STORE_UNAVAILABLE',
      `You hold about ${formatSize(Math.round(usedBytes / MB) * MB)} of the server's disk, which is nearly full. The rest is kept for other callers.`,
      'Delete your uploads and outputs with DELETE /v1/files/ID, or ask the operator to free some space.',
    );
  }

  /** Like `requireWithinQuota`, but first waits for any measurement that is due. */
  async refreshAndRequireQuota(caller: string): Promise<void> {
    await Promise.try(() => this.requireWithinQuota(caller)).catch(() => {});
    await this.#measurements.get(caller)?.pending;
    this.requireWithinQuota(caller);
  }

  /** Never rejects. If the store cannot be read, the previous size is kept, and the next call reports the error. */
  async #measure(caller: string, measurement: Measurement, freeBytes: number): Promise<void> {
    try {
      let bytes = this.#database.value<number>('SELECT total(bytes) FROM change_sets WHERE caller = ?', caller) ?? 0;
      for (const dir of this.#dirsOf(caller)) bytes += await getDirSize(dir);
      measurement.dirBytes = bytes;
    } catch {}
    measurement.freeBytes = freeBytes;
    measurement.measuredAt = Date.now();
  }
}

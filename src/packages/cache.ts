/**
 * The cache of installed packages, which every process that uses a state folder shares. Each entry is a directory:
 *
 *     NAME/lock                  held exclusively to create or remove the entry, and shared while a call uses it
 *     NAME/content/record.json   its modification time is the entry's last use
 *     NAME/content/packages      a tar file or a directory, if the entry has packages
 *     NAME/users/DIGEST          an empty file for each skill that may use the entry
 */
import { hash, randomUUID } from 'node:crypto';
import { existsSync, readFileSync, renameSync, statSync, utimesSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { isLockTaken, LOCK_FILE, tryLock, tryLockShared } from '../dir-lock.ts';
import { describeCause, SandboxError, tryOrUndefined } from '../errors.ts';
import { parseJson } from '../json.ts';
import { GB, KB } from '../units.ts';

/** A tar file whose length is known. */
export interface Archive {
  bytes: number;
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>;
}

/** Packages in the form that the backend takes. They cannot be evicted until this is disposed. */
export interface InstalledPackages extends Disposable {
  archive?: Archive & { unpackedBytes: number };
  dir?: string;
  /** The variables with which programs find the packages. */
  env: Record<string, string>;
}

export interface CacheUsage {
  bytes: number;
  limitBytes: number;
}

interface StoredRecord<Value> {
  value: Value;
  /** The disk space that the packages take. */
  bytes: number;
}

const DEFAULT_LIMIT_BYTES = 10 * GB;
const LIMIT_FILE = '.limit';
/** The space of an entry's directories and its record. */
const ENTRY_BYTES = 16 * KB;
const RETRY_DELAY_MS = 50;
/** Release 0.1.0 stored each entry as files with these extensions. They can only be evicted. */
const OLD_ENTRY = /\.(tar|json|lock)$/;
const REMOVED_PREFIX = '.removed-';

const removeTree = (path: string) => rm(path, { recursive: true, force: true });

export function throwCacheError(error: unknown): never {
  const message = `The state folder cannot keep the skill's dependencies: ${describeCause(error)}.`;
  const hint = 'Free some space with `sandbox cache clear`, or set SANDBOX_STATE to a writable folder that has room.';
  throw new SandboxError('BACKEND_UNAVAILABLE', message, hint);
}

export class CacheEntry<Value> {
  readonly dir: string;
  readonly packagesPath: string;
  readonly #recordPath: string;

  constructor(dir: string) {
    this.dir = dir;
    this.packagesPath = join(dir, 'content/packages');
    this.#recordPath = join(dir, 'content/record.json');
  }

  read(): StoredRecord<Value> | undefined {
    return tryOrUndefined(() => parseJson(readFileSync(this.#recordPath, 'utf8')));
  }

  get lastUsedAt(): number {
    return statSync(this.#recordPath, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }

  /** Tells this entry from an earlier one of the same key, which was evicted. */
  get createdAt(): number {
    return statSync(join(this.dir, 'content'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }

  touch(): void {
    tryOrUndefined(() => utimesSync(this.#recordPath, new Date(), new Date()));
  }

  /** Call this while holding the entry. */
  async addUser(user: string): Promise<void> {
    await mkdir(join(this.dir, 'users'), { recursive: true }).catch(throwCacheError);
    await writeFile(join(this.dir, 'users', user), '').catch(throwCacheError);
  }

  hasUser(user: string): boolean {
    return existsSync(join(this.dir, 'users', user));
  }

  /** Keeps the entry from being removed. Returns undefined if it does not exist. */
  async hold(signal: AbortSignal): Promise<Disposable | undefined> {
    while (this.read()) {
      const lock = this.#tryLock(tryLockShared);
      if (lock && this.read()) {
        this.touch();
        return lock;
      }
      lock?.[Symbol.dispose]();
      await setTimeout(RETRY_DELAY_MS);
      signal.throwIfAborted();
    }
    return undefined;
  }

  /**
   * Runs `produce`, unless the entry exists or another call creates it meanwhile. `produce` gets the path for the
   * packages, and may return undefined to store nothing.
   */
  async create(
    signal: AbortSignal,
    produce: (packagesPath: string) => Promise<StoredRecord<Value> | undefined>,
  ): Promise<void> {
    while (!this.read()) {
      signal.throwIfAborted();
      using lock = this.#tryLock(tryLock);
      if (!lock) await setTimeout(RETRY_DELAY_MS);
      else if (!this.read()) return await this.#fill(produce);
    }
  }

  /** Returns false if a call uses the entry, is creating it, or has used it since `lastUsedAt`. */
  async remove(lastUsedAt: number): Promise<boolean> {
    using lock = this.#tryLock(tryLock);
    if (!lock || this.lastUsedAt > lastUsedAt) return false;
    await this.#discard();
    return true;
  }

  async #fill(produce: (packagesPath: string) => Promise<StoredRecord<Value> | undefined>): Promise<void> {
    const [staging, content] = [join(this.dir, 'staging'), join(this.dir, 'content')];
    try {
      // A process that was killed may have left either.
      await Promise.all([staging, content].map(removeTree));
      await mkdir(staging).catch(throwCacheError);
      const record = await produce(join(staging, 'packages'));
      if (!record) return;
      await writeFile(join(staging, 'record.json'), JSON.stringify(record)).catch(throwCacheError);
      await rename(staging, content);
    } finally {
      if (!this.read()) await this.#discard();
    }
  }

  /** The entry is renamed first, so that no call ever sees a part of it. */
  async #discard(): Promise<void> {
    const removed = join(this.dir, '..', REMOVED_PREFIX + randomUUID());
    tryOrUndefined(() => renameSync(this.dir, removed));
    await removeTree(removed);
  }

  #tryLock(lock: typeof tryLock): Disposable | undefined {
    const existed = existsSync(this.dir);
    try {
      return lock(this.dir, LOCK_FILE);
    } catch (error) {
      const wasRemoved = (existed || lock === tryLockShared) && !existsSync(this.dir);
      return isLockTaken(error) || wasRemoved ? undefined : throwCacheError(error);
    }
  }
}

export class PackageCache {
  readonly #dir: string;

  constructor(stateDir: string) {
    this.#dir = join(stateDir, 'dependencies');
  }

  /** `key` must hold everything that the entry depends on. */
  getEntry<Value>(key: unknown[]): CacheEntry<Value> {
    return new CacheEntry(join(this.#dir, hash('sha256', JSON.stringify(key))));
  }

  /** Returns the stored result of `produce`, which runs once however many calls and processes need it. */
  async memoize<Value>(key: unknown[], signal: AbortSignal, produce: () => Promise<Value>): Promise<Value> {
    const entry = this.getEntry<Value>(key);
    let record = entry.read();
    while (!record) {
      await entry.create(signal, async () => ({ value: await produce(), bytes: 0 }));
      record = entry.read();
      await this.evict();
    }
    entry.touch();
    return record.value;
  }

  async getUsage(): Promise<CacheUsage> {
    const bytes = (await this.#listByLastUse()).reduce((sum, entry) => sum + entry.bytes, 0);
    return { bytes, limitBytes: await this.getLimit() };
  }

  async getLimit(): Promise<number> {
    return Number(await readFile(join(this.#dir, LIMIT_FILE), 'utf8').catch(() => '')) || DEFAULT_LIMIT_BYTES;
  }

  async setLimit(bytes: number): Promise<void> {
    await mkdir(this.#dir, { recursive: true, mode: 0o700 }).catch(throwCacheError);
    await writeFile(join(this.#dir, LIMIT_FILE), String(bytes)).catch(throwCacheError);
  }

  /** Removes the least recently used entries that no call holds, until the rest fit. Default: the cache's limit. */
  async evict(maxBytes?: number): Promise<void> {
    const abandoned = (await this.#listNames()).filter((name) => name.startsWith(REMOVED_PREFIX));
    for (const name of abandoned) await removeTree(join(this.#dir, name));
    const limit = maxBytes ?? (await this.getLimit());
    const entries = await this.#listByLastUse();
    // Removing other entries would never make room for one that exceeds the limit by itself.
    let excess = entries.reduce((sum, { bytes }) => sum + (bytes > limit ? 0 : bytes), 0) - limit;
    for (const { bytes, lastUsedAt, remove } of entries) {
      if (bytes > limit) await remove();
      // An entry that was never used is what a killed install left, and its size is unknown.
      else if ((excess > 0 || lastUsedAt === 0) && (await remove())) excess -= bytes;
    }
  }

  #listNames(): Promise<string[]> {
    return readdir(this.#dir).catch(() => []);
  }

  async #listByLastUse(): Promise<{ bytes: number; lastUsedAt: number; remove(): Promise<boolean> }[]> {
    const names = (await this.#listNames()).filter((name) => /^[\da-f]{64}/.test(name));
    const entries = names.map((name) => {
      const path = join(this.#dir, name);
      if (OLD_ENTRY.test(name)) {
        const { size = 0, mtimeMs = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
        return { bytes: size, lastUsedAt: mtimeMs, remove: () => removeTree(path).then(() => true) };
      }
      const entry = new CacheEntry(path);
      const bytes = ENTRY_BYTES + (entry.read()?.bytes ?? 0);
      const { lastUsedAt } = entry;
      return { bytes, lastUsedAt, remove: () => entry.remove(lastUsedAt) };
    });
    return entries.sort((a, b) => a.lastUsedAt - b.lastUsedAt);
  }
}

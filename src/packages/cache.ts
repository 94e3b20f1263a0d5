/** Caches installed packages in the state directory, as archives that are never unpacked on the host. */
import { hash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, readFile, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { describeCause, getErrorCode, SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import { MB } from '../units.ts';

/** A tar file whose length is known. */
export interface Archive {
  bytes: number;
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>;
}

const LOCK_REFRESH_INTERVAL_MS = 2000;
const LOCK_STALE_MS = 15_000;

/** A JSON record with an optional archive. It is created once, however many calls and processes need it. */
export class CacheEntry<Metadata> {
  readonly #dir: string;
  readonly #basePath: string;

  /** `key` must hold everything that the entry depends on. */
  constructor(stateDir: string, key: unknown[]) {
    this.#dir = join(stateDir, 'dependencies');
    this.#basePath = join(this.#dir, hash('sha256', JSON.stringify(key)));
  }

  /** The record is written last, so if it exists, the archive is complete. */
  read(): Promise<Metadata | undefined> {
    return readFile(`${this.#basePath}.json`, 'utf8')
      .then(parseJson)
      .catch(() => undefined);
  }

  async openArchive(): Promise<Archive | undefined> {
    const path = `${this.#basePath}.tar`;
    const stats = await stat(path).catch(() => undefined);
    const chunks = {
      [Symbol.asyncIterator]: () => createReadStream(path, { highWaterMark: MB })[Symbol.asyncIterator](),
    };
    return stats && { bytes: stats.size, chunks };
  }

  /** Stores what `produce` returns, unless `isDone` finds that another call has created the entry meanwhile. */
  async create(
    signal: AbortSignal,
    isDone: () => Promise<unknown>,
    produce: (saveArchive: (tar: Readable) => Promise<void>) => Promise<Metadata>,
  ): Promise<void> {
    await using _lock = await this.#lock(signal);
    if (await isDone()) return;
    const metadata = await produce((tar) => this.#write('tar', tar));
    await this.#write('json', Readable.from([JSON.stringify(metadata)]));
  }

  async #write(extension: string, content: Readable): Promise<void> {
    const tempPath = join(`${this.#basePath}.lock`, randomUUID());
    await pipeline(content, createWriteStream(tempPath, { mode: 0o600 })).catch(throwCacheError);
    await rename(tempPath, `${this.#basePath}.${extension}`);
  }

  /** The lock is a directory whose holder keeps updating its mtime. Clearing it also removes the temporary files. */
  async #lock(signal: AbortSignal): Promise<AsyncDisposable> {
    const lock = `${this.#basePath}.lock`;
    const clear = () => rm(lock, { recursive: true, force: true });
    await mkdir(this.#dir, { recursive: true, mode: 0o700 }).catch(throwCacheError);
    while (!(await tryCreateDir(lock))) {
      const stats = await stat(lock).catch(() => undefined);
      if (stats && Date.now() - stats.mtimeMs > LOCK_STALE_MS) await clear();
      await setTimeout(100);
      signal.throwIfAborted();
    }
    const refresh = () => utimes(lock, new Date(), new Date()).catch(() => {});
    const refreshTimer = setInterval(refresh, LOCK_REFRESH_INTERVAL_MS);
    return {
      async [Symbol.asyncDispose]() {
        clearInterval(refreshTimer);
        await clear();
      },
    };
  }
}

/** Returns false if the directory already exists. */
function tryCreateDir(path: string): Promise<boolean> {
  return mkdir(path).then(
    () => true,
    (error) => (getErrorCode(error) === 'EEXIST' ? false : throwCacheError(error)),
  );
}

function throwCacheError(error: unknown): never {
  const message = `The state folder cannot keep the skill's dependencies: ${describeCause(error)}.`;
  const hint = 'Set SANDBOX_STATE to a folder that the sandbox can write to.';
  throw new SandboxError('BACKEND_UNAVAILABLE', message, hint);
}

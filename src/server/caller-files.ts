/**
 * Stores the files that HTTP callers upload and that their calls write, and deletes old ones. Each caller has a
 * directory, with one subdirectory for each upload or execution, named by its id.
 */
import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { invalidInput, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import type { InternalCallOptions } from '../runtime/call.ts';
import { toStoreError } from '../store/database.ts';
import { getDirSize } from '../store/disk-quota.ts';
import { isGeneratedName } from '../store/state-dir.ts';
import type { Store } from '../store/store.ts';
import { DAY, GB, KB, MB } from '../units.ts';

export const MAX_UPLOAD_BYTES = 256 * MB;
const MAX_CONCURRENT_UPLOADS = 8;
/** Limits for each caller. The oldest files are deleted first. */
const DEFAULT_RETENTION = { ms: DAY, bytes: 2 * GB };
const SWEEP_EVERY = { ms: 600_000, bytes: 256 * MB };
/** The approximate disk space that even an empty file or directory uses. */
const ENTRY_OVERHEAD_BYTES = 4 * KB;

const isSafeRelativePath = (path: string) =>
  Buffer.byteLength(path) <= HARD_LIMITS.pathBytes &&
  path.split('/').every((name) => /^(?!\.\.?$)[^\p{Cc}\p{Cs}\\]+$/u.test(name) && Buffer.byteLength(name) < 256);

type DirUsage = { dir: string; bytes: number; mtimeMs: number };

async function measureDir(dir: string): Promise<DirUsage> {
  return { dir, bytes: ENTRY_OVERHEAD_BYTES + (await getDirSize(dir)), mtimeMs: (await stat(dir)).mtimeMs };
}

export class CallerFiles implements AsyncDisposable {
  readonly #store: Store;
  readonly #retention: typeof DEFAULT_RETENTION;
  readonly #uploading = new Map<string, number>();
  readonly #timer = setInterval(() => this.sweep(), SWEEP_EVERY.ms).unref();
  #bytesSinceSweep = 0;
  #sweeping: Promise<void> | undefined;

  constructor(store: Store, retention = DEFAULT_RETENTION) {
    this.#store = store;
    this.#retention = retention;
  }

  /** Confines a call's files to the caller's directory. The skill sees the file `ID/data.csv` as `data.csv`. */
  callOptionsFor(caller: string): Required<Pick<InternalCallOptions, 'fileSource' | 'defaultOutDir'>> {
    const dir = this.#store.filesDir(caller);
    return {
      fileSource: { dir, toSandboxPath: (path) => path.replace(/^[^/]*\/?/, '') },
      defaultOutDir: (id) => join(dir, id),
    };
  }

  async upload(caller: string, name: string, chunks: AsyncIterable<Buffer>) {
    if (!isSafeRelativePath(name))
      throw invalidInput('`name` must be a relative path without "." or ".." parts.', 'For example: ?name=data/a.csv');
    const count = (change: number) => this.#uploading.set(caller, (this.#uploading.get(caller) ?? 0) + change);
    if (Number(this.#uploading.get(caller)) >= MAX_CONCURRENT_UPLOADS)
      throw new SandboxError('OVERLOADED', `You have ${MAX_CONCURRENT_UPLOADS} uploads in progress.`, 'Retry shortly.');
    const [id, hash] = [randomUUID(), createHash('sha256')];
    const dir = join(this.#store.filesDir(caller), id);
    count(1);
    try {
      await mkdir(dirname(join(dir, name)), { recursive: true, mode: 0o700 });
      const file = createWriteStream(join(dir, name), { flags: 'wx', mode: 0o600 });
      const { diskQuota } = this.#store;
      await pipeline(async function* () {
        await diskQuota.refreshAndRequireQuota(caller);
        for await (const chunk of chunks) {
          await diskQuota.refreshAndRequireQuota(caller);
          hash.update(chunk);
          yield chunk;
        }
      }, file);
      this.recordWrites([{ bytes: file.bytesWritten }]);
      return { file: `${id}/${name}`, bytes: file.bytesWritten, sha256: hash.digest('hex') };
    } catch (error) {
      await rm(dir, { recursive: true, force: true });
      throw toStoreError(this.#store.dir, error);
    } finally {
      count(-1);
    }
  }

  async download(caller: string, id: string, path: string): Promise<{ content: Readable; bytes: number }> {
    const file = isSafeRelativePath(path)
      ? await open(join(this.#store.filesDir(caller), id, path)).catch(() => undefined)
      : undefined;
    const stats = await file?.stat();
    if (file && stats?.isFile()) return { content: file.createReadStream(), bytes: stats.size };
    await file?.close();
    const hint = "A file's URL is meta.outDir, a slash, and its path in meta.files. Files are kept for up to a day.";
    throw new SandboxError('NOT_FOUND', 'You have no such file.', hint);
  }

  remove(caller: string, id: string): Promise<void> {
    return rm(join(this.#store.filesDir(caller), id), { recursive: true, force: true });
  }

  recordWrites(files: { bytes: number }[]): void {
    for (const { bytes } of files) this.#bytesSinceSweep += bytes + 2 * ENTRY_OVERHEAD_BYTES;
    if (this.#bytesSinceSweep > SWEEP_EVERY.bytes) this.sweep();
  }

  /** Deletes expired files. Never rejects: what cannot be deleted now is retried by the next sweep. */
  sweep(): Promise<void> {
    this.#sweeping ??= this.#sweepAll().finally(() => {
      this.#sweeping = undefined;
    });
    return this.#sweeping;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#timer);
    await this.#sweeping;
  }

  async #sweepAll(): Promise<void> {
    this.#bytesSinceSweep = 0;
    const listDir = async (dir: string) => (await readdir(dir).catch(() => [])).map((name) => join(dir, name));
    for (const callerDir of await listDir(this.#store.filesDir())) {
      // If the state directory is inside a project, the user's own files may be here, and must not be deleted.
      if (!isGeneratedName(basename(callerDir))) continue;
      const dirs: DirUsage[] = [];
      for (const dir of await listDir(callerDir)) {
        const usage = await measureDir(dir).catch(() => undefined);
        if (usage) dirs.push(usage);
      }
      let newerBytes = 0;
      for (const { dir, bytes, mtimeMs } of dirs.sort((a, b) => b.mtimeMs - a.mtimeMs)) {
        if (newerBytes > this.#retention.bytes || Date.now() - mtimeMs > this.#retention.ms)
          await rm(dir, { recursive: true, force: true }).catch(() => {});
        newerBytes += bytes;
      }
    }
  }
}

/** Finds out whether a listed skill's files would load, without holding them in memory. */
import { accessSync, constants } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { forEachCooperatively } from '../concurrency.ts';
import { SandboxError } from '../errors.ts';
import { FileStamps } from '../skill/file-stamps.ts';
import { findEntry } from '../skill/skill.ts';
import { listFiles, takeSnapshot } from '../skill/snapshot.ts';
import { type CatalogEntry, type CatalogProblem, toCatalogProblem } from './entry.ts';

type FileEntry = Exclude<CatalogEntry, { kind: 'host' }>;
type Result = { stamps: FileStamps; problem?: CatalogProblem; isPartial?: true };

/** In a catalog with more files than this, a result is reused for a while without looking at the files again. */
const MAX_FILES_CHECKED_EACH_TIME = 2000;
const MAX_AGE_MS = 10_000;

export function damagedCopyError(digest: string): SandboxError {
  const message = `The stored copy of ${digest} is missing, or has been changed.`;
  return new SandboxError('INVALID_SKILL', message, 'Add it again from its source.');
}

export class FileChecker {
  readonly #copiesDir: string;
  readonly #results = new WeakMap<FileEntry, Result & { checkedAt: number }>();
  #yieldedAt = 0;

  constructor(copiesDir: string) {
    this.#copiesDir = copiesDir;
  }

  /** Returns the check for one listing. */
  begin(): (entry: FileEntry) => Promise<CatalogProblem | undefined> {
    let files = 0;
    return async (entry) => {
      const last = this.#results.get(entry);
      files += last?.stamps.size ?? 0;
      if (last && files > MAX_FILES_CHECKED_EACH_TIME && performance.now() - last.checkedAt < MAX_AGE_MS)
        return last.problem;
      if (performance.now() - this.#yieldedAt > 5) this.#yieldedAt = await setImmediate().then(() => performance.now());
      const isCurrent = last && !last.isPartial && (await last.stamps.areUnchangedAsync());
      const result = isCurrent ? last : await this.#check(entry);
      this.#results.set(entry, { ...result, checkedAt: performance.now() });
      return result.problem;
    };
  }

  /** A stored copy is hashed. The files of a skill in a folder are only listed. */
  async #check(entry: FileEntry): Promise<Result> {
    const stamps = new FileStamps();
    const path = entry.kind === 'added' ? join(this.#copiesDir, entry.path) : entry.path;
    try {
      if (entry.kind === 'added') {
        const snapshot = await takeSnapshot(path, stamps).catch(() => undefined);
        if (!snapshot) throw damagedCopyError(entry.digest);
        if (snapshot.digest !== entry.digest)
          return { stamps, problem: toCatalogProblem(path, damagedCopyError(entry.digest), entry.name) };
      } else {
        const { files } = await listFiles(path, stamps, []);
        await forEachCooperatively(files, ({ realPath }) => accessSync(realPath, constants.R_OK));
        const paths = files.map((file) => file.path);
        findEntry(entry, paths);
      }
      return { stamps };
    } catch (error) {
      // Stamps cannot show that a missing folder is back, or that a link's target has gone.
      return { stamps, isPartial: true, problem: toCatalogProblem(path, error, entry.name) };
    }
  }
}

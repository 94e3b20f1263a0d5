import { lstatSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';

/** File times move in steps, so two writes this close together could carry the same one. */
const TIMESTAMP_RESOLUTION_MS = 20;
/** On a file system that keeps whole seconds. */
const COARSE_TIMESTAMP_RESOLUTION_MS = 2000;
/** This many files take a fraction of a millisecond. */
const FILES_PER_SLICE = 128;

type FileStamp = Pick<Stats, 'ino' | 'size' | 'ctimeMs'>;

function isUnchanged([path, { ino, size, ctimeMs }]: [string, FileStamp]): boolean {
  try {
    const now = lstatSync(path);
    return now.ctimeMs === ctimeMs && now.ino === ino && now.size === size;
  } catch {
    return false;
  }
}

/** What the files and folders behind a loaded skill looked like, to tell cheaply whether it must be read again. */
export class FileStamps {
  readonly #stamps = new Map<string, FileStamp>();
  #hasRecentChange = false;
  #lastCheck = Promise.resolve(true);
  /** The check that has yet to begin. */
  #nextCheck: Promise<boolean> | undefined;

  /** Call this before reading `path`. */
  record(path: string): Stats {
    const stats = lstatSync(path);
    const { ino, size, ctimeMs } = stats;
    this.#hasRecentChange ||=
      Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? COARSE_TIMESTAMP_RESOLUTION_MS : TIMESTAMP_RESOLUTION_MS);
    if (!this.#stamps.has(path)) this.#stamps.set(path, { ino, size, ctimeMs });
    return stats;
  }

  areUnchanged(): boolean {
    return !this.#hasRecentChange && this.#stamps.entries().every(isUnchanged);
  }

  /**
   * As `areCurrent`, but a large skill is checked a slice at a time, so that its calls do not hold up those of others.
   * Calls that arrive during a check share the next one, since this one may have passed a file that has just changed.
   */
  async areUnchangedAsync(): Promise<boolean> {
    if (this.#stamps.size <= FILES_PER_SLICE) return this.areUnchanged();
    this.#nextCheck ??= this.#lastCheck.then(async () => {
      this.#nextCheck = undefined;
      let checked = 0;
      for (const entry of this.#stamps) {
        if (!isUnchanged(entry)) return false;
        if (++checked % FILES_PER_SLICE === 0) await setImmediate();
      }
      return !this.#hasRecentChange;
    });
    this.#lastCheck = this.#nextCheck;
    return this.#nextCheck;
  }
}

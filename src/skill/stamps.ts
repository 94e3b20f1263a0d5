import { lstatSync, type Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';

/** File times move in steps, so two writes this close together could carry the same one. */
const STEP_MS = 20;
/** On a file system that keeps whole seconds. */
const COARSE_STEP_MS = 2000;
/** This many files take a fraction of a millisecond. */
const SLICE = 128;

type Stamp = Pick<Stats, 'ino' | 'size' | 'ctimeMs'>;

function isUnchanged([path, { ino, size, ctimeMs }]: [string, Stamp]): boolean {
  try {
    const now = lstatSync(path);
    return now.ctimeMs === ctimeMs && now.ino === ino && now.size === size;
  } catch {
    return false;
  }
}

/** What the files and folders behind a loaded skill looked like, to tell cheaply whether it must be read again. */
export class Stamps {
  readonly #seen = new Map<string, Stamp>();
  #tooRecent = false;
  #lastCheck = Promise.resolve(true);
  /** The check that has yet to begin. */
  #nextCheck: Promise<boolean> | undefined;

  /** Call this before reading `path`. */
  add(path: string): Stats {
    const stats = lstatSync(path);
    const { ino, size, ctimeMs } = stats;
    this.#tooRecent ||= Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? COARSE_STEP_MS : STEP_MS);
    if (!this.#seen.has(path)) this.#seen.set(path, { ino, size, ctimeMs });
    return stats;
  }

  areCurrent(): boolean {
    return !this.#tooRecent && this.#seen.entries().every(isUnchanged);
  }

  /**
   * As `areCurrent`, but a large skill is checked a slice at a time, so that its calls do not hold up those of others.
   * Calls that arrive during a check share the next one, since this one may have passed a file that has just changed.
   */
  async check(): Promise<boolean> {
    if (this.#seen.size <= SLICE) return this.areCurrent();
    this.#nextCheck ??= this.#lastCheck.then(async () => {
      this.#nextCheck = undefined;
      let checked = 0;
      for (const entry of this.#seen) {
        if (!isUnchanged(entry)) return false;
        if (++checked % SLICE === 0) await setImmediate();
      }
      return !this.#tooRecent;
    });
    this.#lastCheck = this.#nextCheck;
    return this.#nextCheck;
  }
}

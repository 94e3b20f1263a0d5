import { lstatSync, type Stats } from 'node:fs';

/** File times move in steps, so two writes this close together could carry the same one. */
const STEP_MS = 20;
/** On a file system that keeps whole seconds. */
const COARSE_STEP_MS = 2000;

/** What the files and folders behind a loaded skill looked like, to tell cheaply whether it must be read again. */
export class Stamps {
  readonly #seen = new Map<string, { ino: number; size: number; ctimeMs: number }>();
  #tooRecent = false;

  /** Call this before reading `path`. */
  add(path: string): Stats {
    const stats = lstatSync(path);
    const { ino, size, ctimeMs } = stats;
    this.#tooRecent ||= Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? COARSE_STEP_MS : STEP_MS);
    if (!this.#seen.has(path)) this.#seen.set(path, { ino, size, ctimeMs });
    return stats;
  }

  areCurrent(): boolean {
    try {
      return (
        !this.#tooRecent &&
        this.#seen.entries().every(([path, { ino, size, ctimeMs }]) => {
          const now = lstatSync(path);
          return now.ctimeMs === ctimeMs && now.ino === ino && now.size === size;
        })
      );
    } catch {
      return false;
    }
  }
}

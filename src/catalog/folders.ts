/** Finds the skills in some folders, and keeps up with changes there. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isManifestName } from '../skill/manifest.ts';
import { isDefaultEntry, SCRIPT } from '../skill/skill.ts';
import { inSlices, isCarriedName } from '../skill/snapshot.ts';
import { Stamps } from '../skill/stamps.ts';
import { type Entry, type Problem, problemAt, readOutline } from './entry.ts';

export type Finding = { entry: Entry; problem?: undefined } | { entry?: undefined; problem: Problem };
type Known = Finding & { stamps: Stamps; given: string };

const DEEPEST = 6;
const MOST_FOLDERS = 100_000;
/** To look at this many manifests takes a few milliseconds. A larger catalog is looked over in the background. */
const FEW = 300;
const FRESH_MS = 1000;

function read(path: string, given: string): Known {
  const stamps = new Stamps();
  try {
    return { stamps, given, entry: { ...readOutline(path, stamps), kind: 'folder', path, sources: [path, given] } };
  } catch (error) {
    return { stamps, given, problem: problemAt(path, error) };
  }
}

export class Folders {
  /** By real path. It is another map whenever anything has changed. */
  found: ReadonlyMap<string, Known> = new Map();
  readonly #roots: string[];
  /** The folders that hold skills, whose times show that one came or went. */
  #outline: { stamps: Stamps; missing: string[] } | undefined;
  #scannedAt = 0;
  #scanning: Promise<void> = Promise.resolve();
  #queued: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(roots: string[]) {
    this.#roots = roots;
  }

  /** A skill that came or went is always noticed. `isThorough` also asks for an edit that was made just now. */
  async refresh(isThorough: boolean): Promise<void> {
    const isWhole = this.#outline?.stamps.areCurrent() && !this.#outline.missing.some(existsSync);
    const isDue = this.found.size <= FEW && (isThorough || performance.now() - this.#scannedAt > FRESH_MS);
    if (!isWhole || isDue) await this.scan();
  }

  /** One that is under way may have passed what has changed, so callers share the next. */
  scan(): Promise<void> {
    this.#queued ??= this.#scanning.then(() => {
      this.#queued = undefined;
      this.#scanning = this.#scan();
      return this.#scanning;
    });
    return this.#queued;
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
  }

  async #scan(): Promise<void> {
    const outline = { stamps: new Stamps(), missing: this.#roots.filter((root) => !existsSync(root)) };
    const found = new Map<string, Known>();
    const visited = new Set<string>();
    const earlier = this.found;

    function* visit(given: string, knownPath: string | undefined, depth: number): Generator<void> {
      let path = given;
      try {
        if (!knownPath) outline.stamps.add(given);
        path = knownPath ?? realpathSync.native(given);
        if (visited.has(path) || visited.add(path).size > MOST_FOLDERS) return;
        const known = earlier.get(path);
        if (known?.entry && known.given === given && known.stamps.areCurrent())
          return yield void found.set(path, known);
        const stats = statSync(path);
        if (stats.isFile() && depth <= 1 && SCRIPT.test(path)) found.set(path, read(path, given));
        if (!stats.isDirectory()) return;
        const entries = readdirSync(path, { withFileTypes: true });
        if (entries.some(({ name }) => isManifestName(name) || (depth > 0 && isDefaultEntry(name)))) {
          const now = known?.problem && known.stamps.areCurrent() ? known : read(path, given);
          return yield void found.set(path, now);
        }
        // A link counts only where it leads straight to a skill.
        if (depth === DEEPEST || (depth > 0 && !knownPath)) return;
        outline.stamps.add(path);
        // What is listed after the stamp is taken cannot be older than it.
        for (const entry of readdirSync(path, { withFileTypes: true })) {
          if (!isCarriedName(entry.name) || entry.name === 'node_modules' || (entry.isFile() && depth > 0)) continue;
          yield* visit(join(given, entry.name), entry.isSymbolicLink() ? undefined : join(path, entry.name), depth + 1);
        }
      } catch (error) {
        found.set(path, { stamps: new Stamps(), given: '', problem: problemAt(path, error) });
      }
    }

    for (const root of this.#roots)
      if (!outline.missing.includes(root)) await inSlices(visit(root, undefined, 0), () => {});
    const isSame = found.size === earlier.size && found.entries().every(([path, known]) => earlier.get(path) === known);
    if (!isSame) this.found = found;
    this.#outline = outline;
    this.#scannedAt = performance.now();
    clearTimeout(this.#timer);
    // This keeps the looking to a few percent of one core.
    if (found.size > FEW && !this.#isClosed)
      this.#timer = setTimeout(() => this.scan(), Math.max(FRESH_MS, found.size / 2)).unref();
  }
}

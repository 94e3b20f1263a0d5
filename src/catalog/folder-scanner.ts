/** Finds the skills in some folders, and keeps up with changes there. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { FileStamps } from '../skill/file-stamps.ts';
import { isManifestName } from '../skill/manifest.ts';
import { isDefaultEntry, SCRIPT_EXTENSION } from '../skill/skill.ts';
import { forEachCooperatively, isIncludedName } from '../skill/snapshot.ts';
import { type CatalogEntry, type CatalogProblem, readManifestSummary, toCatalogProblem } from './entry.ts';

export type ScanResult = { entry: CatalogEntry; problem?: undefined } | { entry?: undefined; problem: CatalogProblem };
type CachedScanResult = ScanResult & { stamps: FileStamps; listedPath: string };

const MAX_DEPTH = 6;
const MAX_VISITED_PATHS = 100_000;
/** To look at this many manifests takes a few milliseconds. A larger catalog is looked over in the background. */
const MAX_SKILLS_FOR_INLINE_SCAN = 300;
const RESCAN_INTERVAL_MS = 1000;

function readSkillAt(path: string, listedPath: string): CachedScanResult {
  const stamps = new FileStamps();
  try {
    return {
      stamps,
      listedPath,
      entry: { ...readManifestSummary(path, stamps), kind: 'folder', path, sources: [path, listedPath] },
    };
  } catch (error) {
    return { stamps, listedPath, problem: toCatalogProblem(path, error) };
  }
}

export class FolderScanner {
  /** By real path. It is another map whenever anything has changed. */
  results: ReadonlyMap<string, CachedScanResult> = new Map();
  readonly #roots: string[];
  /** The folders that hold skills, whose times show that one came or went. */
  #tree: { stamps: FileStamps; missing: string[] } | undefined;
  #scannedAt = 0;
  #scanning: Promise<void> = Promise.resolve();
  #queued: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(roots: string[]) {
    this.#roots = roots;
  }

  /** A skill that came or went is always noticed. `isThorough` also asks for an edit that was made just now. */
  async refresh(detectEdits: boolean): Promise<void> {
    const isTreeUnchanged = this.#tree?.stamps.areUnchanged() && !this.#tree.missing.some(existsSync);
    const isDue =
      this.results.size <= MAX_SKILLS_FOR_INLINE_SCAN &&
      (detectEdits || performance.now() - this.#scannedAt > RESCAN_INTERVAL_MS);
    if (!isTreeUnchanged || isDue) await this.scan();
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
    const tree = { stamps: new FileStamps(), missing: this.#roots.filter((root) => !existsSync(root)) };
    const results = new Map<string, CachedScanResult>();
    const visited = new Set<string>();
    const previous = this.results;

    function* visit(listedPath: string, knownRealPath: string | undefined, depth: number): Generator<void> {
      let path = listedPath;
      try {
        if (!knownRealPath) tree.stamps.record(listedPath);
        path = knownRealPath ?? realpathSync.native(listedPath);
        if (visited.has(path) || visited.add(path).size > MAX_VISITED_PATHS) return;
        const cached = previous.get(path);
        if (cached?.entry && cached.listedPath === listedPath && cached.stamps.areUnchanged())
          return yield void results.set(path, cached);
        const stats = statSync(path);
        if (stats.isFile() && depth <= 1 && SCRIPT_EXTENSION.test(path))
          results.set(path, readSkillAt(path, listedPath));
        if (!stats.isDirectory()) return;
        const entries = readdirSync(path, { withFileTypes: true });
        if (entries.some(({ name }) => isManifestName(name) || (depth > 0 && isDefaultEntry(name)))) {
          const result = cached?.problem && cached.stamps.areUnchanged() ? cached : readSkillAt(path, listedPath);
          return yield void results.set(path, result);
        }
        // A link counts only where it leads straight to a skill.
        if (depth === MAX_DEPTH || (depth > 0 && !knownRealPath)) return;
        tree.stamps.record(path);
        // What is listed after the stamp is taken cannot be older than it.
        for (const entry of readdirSync(path, { withFileTypes: true })) {
          if (!isIncludedName(entry.name) || entry.name === 'node_modules' || (entry.isFile() && depth > 0)) continue;
          yield* visit(
            join(listedPath, entry.name),
            entry.isSymbolicLink() ? undefined : join(path, entry.name),
            depth + 1,
          );
        }
      } catch (error) {
        results.set(path, { stamps: new FileStamps(), listedPath: '', problem: toCatalogProblem(path, error) });
      }
    }

    for (const root of this.#roots)
      if (!tree.missing.includes(root)) await forEachCooperatively(visit(root, undefined, 0), () => {});
    const isUnchanged =
      results.size === previous.size && results.entries().every(([path, cached]) => previous.get(path) === cached);
    if (!isUnchanged) this.results = results;
    this.#tree = tree;
    this.#scannedAt = performance.now();
    clearTimeout(this.#timer);
    // This keeps the looking to a few percent of one core.
    if (results.size > MAX_SKILLS_FOR_INLINE_SCAN && !this.#isClosed)
      this.#timer = setTimeout(() => this.scan(), Math.max(RESCAN_INTERVAL_MS, results.size / 2)).unref();
  }
}

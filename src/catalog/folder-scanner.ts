/** Keeps the list of the skills in the skills folders current, by rescanning the folders. */
import { forEachCooperatively, timeSliced } from '../concurrency.ts';
import { type CachedScanResult, FolderWalk } from './folder-walk.ts';
import type { SkippedPath } from './skipped.ts';

/** Checking this many manifests takes a few milliseconds. A larger catalog is rescanned in the background. */
const MAX_SKILLS_FOR_INLINE_SCAN = 300;
const RESCAN_INTERVAL_MS = 1000;

export class FolderScanner {
  /** Keyed by real path. The map is replaced when anything changes, so callers can compare it by identity. */
  results: ReadonlyMap<string, CachedScanResult> = new Map();
  readonly #roots: string[];
  #lastWalk: FolderWalk | undefined;
  #scannedAt = 0;
  #scanning: Promise<void> = Promise.resolve();
  #queued: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(roots: string[]) {
    this.#roots = roots;
  }

  /** Always notices an added or removed skill, unless it is nested. That counts as an edit of the skill that holds it. */
  async refresh(detectEdits: boolean): Promise<void> {
    const isDue =
      this.results.size <= MAX_SKILLS_FOR_INLINE_SCAN &&
      (detectEdits || performance.now() - this.#scannedAt > RESCAN_INTERVAL_MS);
    if (!this.#lastWalk?.isCurrent() || isDue) await this.scan();
  }

  /** Queues a scan, shared by all waiting callers. A scan that is already running might miss the latest change. */
  scan(): Promise<void> {
    this.#queued ??= this.#scanning.then(() => {
      this.#queued = undefined;
      this.#scanning = this.#scan();
      return this.#scanning;
    });
    return this.#queued;
  }

  async listSkipped(): Promise<SkippedPath[]> {
    return this.#lastWalk?.listSkipped() ?? [];
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await Promise.all(this.results.values().map(({ stamps }) => stamps.close()));
  }

  async #scan(): Promise<void> {
    const [walk, previous] = [new FolderWalk(this.#roots), this.results];
    const unchanged = new Map<string, CachedScanResult>();
    for await (const [path, cached] of timeSliced(previous))
      if (await cached.stamps.areUnchangedAsync()) unchanged.set(path, cached);
    await forEachCooperatively(walk.run(unchanged), () => {});
    const { results } = walk;
    for (const [path, cached] of previous) if (results.get(path) !== cached) void cached.stamps.close();
    const isUnchanged =
      results.size === previous.size && results.entries().every(([path, cached]) => previous.get(path) === cached);
    if (!isUnchanged) this.results = results;
    this.#lastWalk = walk;
    this.#scannedAt = performance.now();
    clearTimeout(this.#timer);
    // The interval grows with the catalog, which keeps rescanning to a few percent of one core.
    if (results.size > MAX_SKILLS_FOR_INLINE_SCAN && !this.#isClosed)
      this.#timer = setTimeout(() => this.scan(), Math.max(RESCAN_INTERVAL_MS, results.size / 2)).unref();
  }
}

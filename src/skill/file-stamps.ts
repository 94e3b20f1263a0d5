/** Records the metadata of a skill's files, to detect cheaply whether the skill must be read again. */
import { lstatSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { forEachCooperatively, timeSliced } from '../concurrency.ts';
import { tryOrUndefined } from '../errors.ts';
import { FileWatcher } from './file-watcher.ts';

/** File timestamps are coarse, so two writes within this interval may get the same timestamp. */
const TIMESTAMP_RESOLUTION_MS = 20;
/** The same, for file systems that store whole seconds. */
const COARSE_TIMESTAMP_RESOLUTION_MS = 2000;
/** Checking this many files takes about a tenth of a millisecond. */
const MAX_SMALL_SIZE = 64;
/** A new mount causes no event, and neither does a write to a file that stays mapped into memory. */
const FULL_CHECK_INTERVAL_MS = 60_000;

type Entry = [path: string, stamp: Pick<Stats, 'dev' | 'ino' | 'size' | 'ctimeMs'>];

function isUnchanged([path, { ino, size, ctimeMs }]: Entry): boolean {
  const now = tryOrUndefined(() => lstatSync(path));
  return now?.ctimeMs === ctimeMs && now.ino === ino && now.size === size;
}

export class FileStamps {
  readonly #stamps = new Map<Entry[0], Entry[1]>();
  #mayWatch: boolean;
  #watched: { watcher: FileWatcher; others: Entry[] } | undefined;
  #isStale = false;
  #fullCheckAt = 0;
  #lastCheck: Promise<unknown> = Promise.resolve();
  /** A check that is queued and has not started yet. */
  #nextCheck: Promise<boolean> | undefined;

  /** With `mayWatch`, the first check of many files starts to watch them, and the owner must call `close`. */
  constructor({ mayWatch = false } = {}) {
    this.#mayWatch = mayWatch;
  }

  /** Call this before reading `path`, so that a write during the read is detected as a change. */
  record(path: string): Stats {
    const stats = lstatSync(path);
    const { dev, ino, size, ctimeMs } = stats;
    this.#isStale ||=
      Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? COARSE_TIMESTAMP_RESOLUTION_MS : TIMESTAMP_RESOLUTION_MS);
    if (!this.#stamps.has(path)) this.#stamps.set(path, { dev, ino, size, ctimeMs });
    return stats;
  }

  get size(): number {
    return this.#stamps.size;
  }

  get isLarge(): boolean {
    return this.#stamps.size > MAX_SMALL_SIZE;
  }

  areUnchanged(): boolean {
    return !this.#isStale && this.#stamps.entries().every(isUnchanged);
  }

  /**
   * Like `areUnchanged`, but yields to the event loop while it checks a large skill. Callers that arrive during a check
   * share the next check, because the running one may already have passed a file that has just changed.
   */
  async areUnchangedAsync(): Promise<boolean> {
    if (!this.isLarge) return this.areUnchanged();
    this.#nextCheck ??= this.#lastCheck.then(() => {
      this.#nextCheck = undefined;
      return this.#check();
    });
    this.#lastCheck = this.#nextCheck;
    return this.#nextCheck;
  }

  /** Stops watching. Later checks look at every file. */
  close(): Promise<unknown> {
    this.#mayWatch = false;
    this.#lastCheck = this.#lastCheck.then(() => {
      const watcher = this.#watched?.watcher;
      this.#watched = undefined;
      return watcher?.close();
    });
    return this.#lastCheck;
  }

  async #check(): Promise<boolean> {
    if (this.#isStale) return false;
    if (this.#watched && !this.#watched.watcher.takeEvents()) {
      if (performance.now() - this.#fullCheckAt > FULL_CHECK_INTERVAL_MS) void this.#compareAll();
      return this.#compare(this.#watched.others);
    }
    // The watches come first, so that a change is either an event or is found by the comparison.
    if (this.#mayWatch && !this.#watched) await this.#watch();
    return this.#compareAll();
  }

  async #watch(): Promise<void> {
    const watcher = FileWatcher.open();
    if (!watcher) return;
    const others: Entry[] = [];
    await forEachCooperatively(this.#stamps, ([path, stamp]) => {
      // Nothing reports that a folder above the skill was replaced, so the topmost paths are always compared.
      if (!watcher.add(path, stamp.dev) || !this.#stamps.has(dirname(path))) others.push([path, stamp]);
    });
    this.#watched = { watcher, others };
  }

  #compareAll(): Promise<boolean> {
    this.#fullCheckAt = performance.now();
    return this.#compare(this.#stamps);
  }

  async #compare(entries: Iterable<Entry>): Promise<boolean> {
    for await (const entry of timeSliced(entries)) {
      this.#isStale ||= !isUnchanged(entry);
      if (this.#isStale) break;
    }
    return !this.#isStale;
  }
}

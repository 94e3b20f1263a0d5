/** Caches the skills that a worker has received, by digest. They stay in memory, so what was verified is what runs. */
import { SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { computeDigest, type Snapshot, type SnapshotFile } from '../../skill/snapshot.ts';

const MAX_CACHED_SNAPSHOTS = 1000;

/** Other runs of the same skill wait until this is filled or disposed of, so that a skill is transferred only once. */
export interface SnapshotReservation extends Disposable {
  snapshot: Snapshot | undefined;
  /** Throws if the files do not match the reserved digest. */
  fill(files: Map<string, SnapshotFile>): Snapshot;
}

export class SnapshotCache {
  /** In least-recently-used order. */
  readonly #cache = new Map<string, Snapshot>();
  readonly #fetching = new Map<string, Promise<void>>();

  async reserve(digest: string): Promise<SnapshotReservation> {
    while (this.#fetching.has(digest)) await this.#fetching.get(digest);
    const snapshot = this.#cache.get(digest);
    const { promise, resolve } = Promise.withResolvers<void>();
    if (snapshot) this.#store(snapshot);
    else this.#fetching.set(digest, promise);
    const release = () => {
      if (this.#fetching.get(digest) === promise) this.#fetching.delete(digest);
      resolve();
    };
    const fill = (files: Map<string, SnapshotFile>) => {
      release();
      if (computeDigest(files) !== digest)
        throw new SandboxError(
          'BACKEND_UNAVAILABLE',
          "The skill's files, as they reached the worker, do not have its digest. Nothing was run.",
          'Report this as a bug.',
        );
      const bytes = files.values().reduce((sum, file) => sum + file.bytes.length, 0);
      return this.#store({ files, digest, bytes, warnings: [] });
    };
    return { snapshot, fill, [Symbol.dispose]: release };
  }

  #store(snapshot: Snapshot): Snapshot {
    const isNew = !this.#cache.delete(snapshot.digest);
    let bytes = isNew ? this.#cache.values().reduce((sum, cached) => sum + cached.bytes, snapshot.bytes) : 0;
    for (const [digest, oldest] of this.#cache) {
      if (bytes <= HARD_LIMITS.skillBytes && this.#cache.size < MAX_CACHED_SNAPSHOTS) break;
      this.#cache.delete(digest);
      bytes -= oldest.bytes;
    }
    this.#cache.set(snapshot.digest, snapshot);
    return snapshot;
  }
}

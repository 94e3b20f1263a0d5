/** The skills that a worker has fetched, by digest. They are kept in memory, so what was verified is what runs. */
import { CEILINGS } from '../../ceilings.ts';
import { SandboxError } from '../../errors.ts';
import { type CarriedFile, digestOf, type Snapshot } from '../../skill/snapshot.ts';

const MOST_KEPT = 1000;

/** Until it has been given the files or is disposed of, other runs of the same skill wait for it. */
export interface Reservation extends Disposable {
  snapshot: Snapshot | undefined;
  /** Throws unless these are the files of that digest. */
  fill(files: Map<string, CarriedFile>): Snapshot;
}

export class Snapshots {
  /** Least recently used first. */
  readonly #kept = new Map<string, Snapshot>();
  readonly #fetching = new Map<string, Promise<void>>();

  async reserve(digest: string): Promise<Reservation> {
    while (this.#fetching.has(digest)) await this.#fetching.get(digest);
    const snapshot = this.#kept.get(digest);
    const { promise, resolve } = Promise.withResolvers<void>();
    if (snapshot) this.#keep(snapshot);
    else this.#fetching.set(digest, promise);
    const release = () => {
      if (this.#fetching.get(digest) === promise) this.#fetching.delete(digest);
      resolve();
    };
    const fill = (files: Map<string, CarriedFile>) => {
      release();
      if (digestOf(files) !== digest)
        throw new SandboxError(
          'BACKEND_UNAVAILABLE',
          "The skill's files, as they reached the worker, do not have its digest. Nothing was run.",
          'Report this as a bug.',
        );
      const bytes = files.values().reduce((sum, file) => sum + file.bytes.length, 0);
      return this.#keep({ files, digest, bytes, warnings: [] });
    };
    return { snapshot, fill, [Symbol.dispose]: release };
  }

  #keep(snapshot: Snapshot): Snapshot {
    const isNew = !this.#kept.delete(snapshot.digest);
    let bytes = isNew ? this.#kept.values().reduce((sum, one) => sum + one.bytes, snapshot.bytes) : 0;
    for (const [digest, oldest] of this.#kept) {
      if (bytes <= CEILINGS.skillBytes && this.#kept.size < MOST_KEPT) break;
      this.#kept.delete(digest);
      bytes -= oldest.bytes;
    }
    this.#kept.set(snapshot.digest, snapshot);
    return snapshot;
  }
}

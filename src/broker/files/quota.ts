/** Counts a call's files against `limits.disk` and `limits.files`. */
import { type Limits, limitError } from '../../policy/limits.ts';
import type { DenialSink } from '../events.ts';
import { QuotaError } from './errors.ts';

/** Bytes, and files, folders and links. An amount of bytes may be negative, for a file that shrinks. */
type Usage = Partial<Record<'files' | 'disk', number>>;

export class Quota {
  readonly #limits: Limits;
  readonly #denials: DenialSink;
  readonly #used = { files: 0, disk: 0 };

  constructor(limits: Limits, denials: DenialSink) {
    this.#limits = limits;
    this.#denials = denials;
  }

  /** Records a denial of `path` and throws if either limit would be exceeded. Nothing is charged then. */
  charge({ files = 0, disk = 0 }: Usage, path: string): void {
    const total = { files: this.#used.files + files, disk: this.#used.disk + disk };
    const exceeded = (['files', 'disk'] as const).find((limit) => total[limit] > this.#limits[limit]);
    if (!exceeded) return void Object.assign(this.#used, total);
    const error = limitError(exceeded, this.#limits);
    this.#denials.deny({ kind: 'limit', target: path, reason: error.message }, error);
    throw new QuotaError(error);
  }

  refund({ files = 0, disk = 0 }: Usage): void {
    this.#used.files -= files;
    this.#used.disk -= disk;
  }
}

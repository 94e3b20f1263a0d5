/** How many calls, and how much input, a sandbox holds at once. */
import { SandboxError } from '../errors.ts';
import { KB } from '../units.ts';
import type { Call } from './options.ts';

/** Inputs up to this size are bounded by the number of calls alone. */
const SMALL_INPUT = 16 * KB;

const overloaded = (why: string) => new SandboxError('OVERLOADED', `${why} Nothing was run.`, 'Call again shortly.');

export class Admission {
  readonly #most: { calls: number; bytes: number };
  #calls = 0;
  #bytes = 0;

  constructor(most: { calls: number; bytes: number }) {
    this.#most = most;
  }

  /** Throws if there is no room. */
  admit({ input, stdin, args }: Call): Disposable {
    const bytes = args.reduce((sum, { length }) => sum + length, (input?.length ?? 0) + (stdin?.length ?? 0));
    if (this.#calls >= this.#most.calls) throw overloaded(`${this.#most.calls} calls are running or waiting already.`);
    if (bytes > SMALL_INPUT && this.#bytes + bytes > this.#most.bytes)
      throw overloaded('Too many calls with large inputs are under way.');
    this.#calls++;
    this.#bytes += bytes;
    return {
      [Symbol.dispose]: () => {
        this.#calls--;
        this.#bytes -= bytes;
      },
    };
  }
}

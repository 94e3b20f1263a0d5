/** Limits how many calls, and how many bytes of input, each caller may have running or waiting. */
import { SandboxError } from '../../errors.ts';
import { FairSemaphore } from '../../fair-semaphore.ts';
import { KB } from '../../units.ts';
import type { Call } from '../call.ts';

/** Inputs up to this size are not counted, because the limit on calls already bounds their total. */
const SMALL_INPUT_BYTES = 16 * KB;

const overloadedError = (reason: string) =>
  new SandboxError('OVERLOADED', `${reason} Nothing was run.`, 'Call again shortly.');

export class Admission {
  readonly #calls: FairSemaphore;
  readonly #bytes: FairSemaphore;

  /** `limits` is what one caller may use while there are no other callers. */
  constructor(limits: { calls: number; bytes: number }) {
    this.#calls = FairSemaphore.withPerCallerLimit(limits.calls);
    this.#bytes = FairSemaphore.withPerCallerLimit(limits.bytes);
  }

  /** Throws OVERLOADED if the caller has used up its share. Dispose of the result when the call ends. */
  admit({ caller, input, stdin, args }: Call): Disposable {
    const bytes = args.reduce((sum, { length }) => sum + length, (input?.length ?? 0) + (stdin?.length ?? 0));
    const permit = this.#calls.tryAcquire(caller);
    if (!permit) {
      const held = this.#calls.heldBy(caller);
      throw overloadedError(
        held > 0
          ? `${held} of your calls are running or waiting, which is your share of the queue.`
          : 'The queue is full.',
      );
    }
    if (bytes <= SMALL_INPUT_BYTES) return permit;

    using permits = new DisposableStack();
    permits.use(permit);
    if (!permits.use(this.#bytes.tryAcquire(caller, bytes)))
      throw overloadedError('Too many calls with large inputs are under way.');
    return permits.move();
  }
}

/** Stops the saving of a run's files when the call is canceled or its time is up. */
import { addAbortListener } from 'node:events';
import type { SavingSignals } from '../changes/change-sets.ts';
import { type Limits, limitError } from '../policy/limits.ts';
import type { Execution } from './execution.ts';

/** Files that may no longer be applied get this long to be held, so that the skill's work is not lost. */
const HOLD_GRACE_MS = 5000;

/** `startedAt` is when the skill started, on the call's clock. */
export function openSavingDeadline(
  { signal, clock }: Pick<Execution, 'signal' | 'clock'>,
  limits: Limits,
  startedAt: number,
): SavingSignals & Disposable {
  const [apply, hold, resources] = [new AbortController(), new AbortController(), new DisposableStack()];
  const stop = (reason: unknown) => {
    if (apply.signal.aborted) return;
    apply.abort(reason);
    resources.use(clock.setDeadline(HOLD_GRACE_MS, () => hold.abort(reason)));
  };
  const timeOut = () => stop(limitError('timeout', limits, 'Running the skill and saving its files took longer than'));
  const remainingMs = startedAt + limits.timeout - clock.now();
  if (signal.aborted) stop(signal.reason);
  else if (remainingMs <= 0) timeOut();
  else {
    resources.use(addAbortListener(signal, () => stop(signal.reason)));
    resources.use(clock.setDeadline(remainingMs, timeOut));
  }
  return { apply: apply.signal, hold: hold.signal, [Symbol.dispose]: () => resources.dispose() };
}

/** Stops the saving of a run's files when the call is canceled or its time is up. */
import { addAbortListener } from 'node:events';
import type { SavingSignals } from '../changes/change-sets.ts';
import { type Limits, limitError } from '../policy/limits.ts';
import type { Execution } from './execution.ts';

/** A canceled call's files get this long to be held. After a timeout they are always held, however long that takes. */
const HOLD_GRACE_MS = 5000;

/** `startedAt` is when the skill started, on the call's clock. */
export function openSavingDeadline(
  { signal, clock }: Pick<Execution, 'signal' | 'clock'>,
  limits: Limits,
  startedAt: number,
): SavingSignals & Disposable {
  const [apply, hold, resources] = [new AbortController(), new AbortController(), new DisposableStack()];
  const cancel = () => {
    apply.abort(signal.reason);
    resources.use(clock.setDeadline(HOLD_GRACE_MS, () => hold.abort(signal.reason)));
  };
  if (signal.aborted) cancel();
  else resources.use(addAbortListener(signal, cancel));
  const timeOut = () =>
    apply.abort(limitError('timeout', limits, 'Running the skill and saving its files took longer than'));
  const remainingMs = startedAt + limits.timeout - clock.now();
  if (remainingMs <= 0) timeOut();
  else resources.use(clock.setDeadline(remainingMs, timeOut));
  return { apply: apply.signal, hold: hold.signal, [Symbol.dispose]: () => resources.dispose() };
}

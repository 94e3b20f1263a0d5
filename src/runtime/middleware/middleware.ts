/** Defines middleware, which wraps the pipeline to add a feature such as retries, and runs a list of it. */
import { SandboxError, toSandboxError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { buildErrorEnvelope, type CallOutcome, type Execution } from '../execution.ts';
import type { RuntimeServices } from '../services.ts';

/** `next` runs the inner middleware and the pipeline, and never rejects. A thrown error becomes an error envelope. */
export type Middleware<Context extends Execution> = (
  services: RuntimeServices,
  context: Context,
  next: (context: Context) => Promise<CallOutcome>,
) => Promise<CallOutcome>;

export function toErrorOutcome(error: unknown, execution: Execution): CallOutcome {
  const { signal } = execution;
  // An aborted wait rejects with Node's AbortError, but the signal has the real reason.
  const cause = signal.aborted && !(error instanceof SandboxError) ? signal.reason : error;
  return { envelope: buildErrorEnvelope(cause, execution) };
}

/** Runs `handler` inside the middleware, of which the first is the outermost. Never rejects. */
export async function runMiddleware<Context extends Execution>(
  [first, ...rest]: Middleware<Context>[],
  services: RuntimeServices,
  context: Context,
  handler: (context: Context) => Promise<CallOutcome>,
): Promise<CallOutcome> {
  try {
    return await (first?.(services, context, (inner) => runMiddleware(rest, services, inner, handler)) ??
      handler(context));
  } catch (error) {
    return toErrorOutcome(error, context);
  }
}

/** Does bookkeeping after a run. If `write` fails, it is retried later, and the caller's result gets a warning. */
export function writeOrDefer(store: Store, outcome: CallOutcome, label: string, write: () => void): CallOutcome {
  try {
    write();
  } catch (error) {
    outcome.envelope.meta.warnings.push(`${label} could not be stored yet. ${toSandboxError(error).message}`);
    store.retryLater(write);
  }
  return outcome;
}

/** Polls for something that another process holds, such as a concurrency slot or an idempotency key. */
import { setTimeout } from 'node:timers/promises';

const MAX_INTERVAL_MS = 100;

/** Calls `attempt` with backoff and jitter until it returns a value. Returns undefined after `timeoutMs`. */
export async function poll<Value>(
  attempt: () => Value | undefined,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<Value | undefined> {
  const deadline = performance.now() + timeoutMs;
  for (let interval = 5; ; interval = Math.min(2 * interval, MAX_INTERVAL_MS)) {
    const value = attempt();
    if (value !== undefined || performance.now() >= deadline) return value;
    await setTimeout(interval * (0.5 + Math.random()), undefined, { signal });
  }
}

import { setTimeout } from 'node:timers/promises';

const MAX_INTERVAL_MS = 100;

/** Waits for what another process holds. Undefined if `attempt` has given nothing else by the end of `ms`. */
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

import { setTimeout } from 'node:timers/promises';

const LONGEST_PAUSE_MS = 100;

/** Waits for what another process holds. Undefined if `attempt` has given nothing else by the end of `ms`. */
export async function poll<Value>(
  attempt: () => Value | undefined,
  ms: number,
  signal: AbortSignal,
): Promise<Value | undefined> {
  const deadline = performance.now() + ms;
  for (let pause = 5; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    const value = attempt();
    if (value !== undefined || performance.now() >= deadline) return value;
    await setTimeout(pause * (0.5 + Math.random()), undefined, { signal });
  }
}

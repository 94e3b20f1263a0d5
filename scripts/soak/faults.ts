/** The faults that the soak injects while calls run. Each fault restarts what it stopped. */
import { setTimeout } from 'node:timers/promises';
import type { Deployment } from './deployment.ts';
import { kill, type ProcessTracker } from './processes.ts';

export const pick = <Item>(items: Item[]): Item => items[Math.floor(Math.random() * items.length)] as Item;

function faultsOf(deployment: Deployment, tracker: ProcessTracker): Record<string, () => Promise<unknown>> {
  const replaceWorker = (signal: 'SIGTERM' | 'SIGKILL') => async () => {
    const name = pick(['a', 'b']);
    await deployment.stop(name, signal);
    await deployment.startWorker(name);
  };
  const stopRedis = (ms: number) => async () => {
    await deployment.redis.kill();
    await setTimeout(ms);
    await deployment.redis.start();
  };
  const killSome = (pattern: RegExp, count: number) => () => {
    const processes = tracker.living().filter(({ command }) => pattern.test(command));
    const shuffled = processes.sort(() => Math.random() - 0.5);
    return Promise.all(shuffled.slice(0, count).map(kill)).then((killed) => killed.includes(true));
  };
  const restartEngine = async () => {
    await deployment.daemon?.kill();
    await deployment.startEngine();
  };
  return {
    'The server that runs skills itself is killed': () => deployment.replaceServer('local'),
    "The fleet's server is killed": () => deployment.replaceServer('fleet'),
    "A fleet's worker is killed": replaceWorker('SIGKILL'),
    "A fleet's worker is drained": replaceWorker('SIGTERM'),
    'Three isolate workers or zygotes are killed': killSome(/^\S+ --no-node-snapshot /, 3),
    'Redis is killed, for 1 s': stopRedis(1000),
    'Redis is killed, for 10 s': stopRedis(10_000),
    async 'Redis is frozen, for 4 s'() {
      deployment.redis.signal('SIGSTOP');
      await setTimeout(4000);
      deployment.redis.signal('SIGCONT');
    },
    ...(deployment.daemon && { 'The engine is killed': restartEngine }),
    ...(deployment.backends.includes('native') && {
      "Two of the native sandboxes' bubblewrap processes are killed": killSome(/^\S*bwrap --args /, 2),
    }),
  };
}

/** Injects every fault, in a new order each round, until the signal fires. Returns how often each found a target. */
export async function injectFaults(
  deployment: Deployment,
  processes: ProcessTracker,
  pauseMs: number,
  signal: AbortSignal,
): Promise<Map<string, number>> {
  const faults = Object.entries(faultsOf(deployment, processes));
  const counts = new Map(faults.map(([name]) => [name, 0]));
  for (;;) {
    for (const [name, cause] of faults.sort(() => Math.random() - 0.5)) {
      await setTimeout(pauseMs);
      if (signal.aborted) return counts;
      processes.living();
      if ((await cause()) !== false) counts.set(name, Number(counts.get(name)) + 1);
    }
  }
}

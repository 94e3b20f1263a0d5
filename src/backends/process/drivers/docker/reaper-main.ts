/** The reaper's program: removes every container whose owner label equals its argument. */
import { setTimeout } from 'node:timers/promises';
import { OWNER_LABEL } from './container-options.ts';
import { createDockerClient, withTimeout } from './engine.ts';

const docker = createDockerClient();

/** Returns whether every removal succeeded. */
async function removeContainers(): Promise<boolean> {
  const filters = { label: [`${OWNER_LABEL}=${process.argv[2]}`] };
  const remaining = await docker.listContainers({ all: true, filters, ...withTimeout() });
  const removals = remaining.map(({ Id }) => docker.getContainer(Id).remove({ force: true, ...withTimeout() }));
  return (await Promise.allSettled(removals)).every(({ status }) => status === 'fulfilled');
}

/** There are always several rounds, because the engine may still be creating a container that the host requested. */
const DELAYS_MS = [0, 1000, 4000];
/** An unreachable engine gets a minute to come back. */
const RETRY_DELAYS_MS = [10_000, 15_000, 30_000];

async function reap(): Promise<void> {
  let isClean = false;
  for (const [round, delayMs] of [...DELAYS_MS, ...RETRY_DELAYS_MS].entries()) {
    if (isClean && round >= DELAYS_MS.length) return;
    await setTimeout(delayMs);
    isClean = await removeContainers().catch(() => false);
  }
}

void reap();

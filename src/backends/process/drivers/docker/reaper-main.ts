/** The janitor's program: removes the containers of the one host, dead or closed, that its argument names. */
import { setTimeout } from 'node:timers/promises';
import { OWNER_LABEL } from './container-options.ts';
import { createDockerClient, withTimeout } from './engine.ts';

const docker = createDockerClient();

/** Whether nothing is left. */
async function removeContainers(): Promise<boolean> {
  const filters = { label: [`${OWNER_LABEL}=${process.argv[2]}`] };
  const remaining = await docker.listContainers({ all: true, filters, ...withTimeout() });
  const removals = remaining.map(({ Id }) => docker.getContainer(Id).remove({ force: true, ...withTimeout() }));
  return (await Promise.allSettled(removals)).every(({ status }) => status === 'fulfilled');
}

/** The engine may still be creating one that the host asked for with its last breath. */
const DELAYS_MS = [0, 1000, 4000];
/** An engine that is away gets a minute to come back. */
const RETRY_DELAYS_MS = [10_000, 15_000, 30_000];

let isClean = false;
for (const [round, delayMs] of [...DELAYS_MS, ...RETRY_DELAYS_MS].entries()) {
  if (isClean && round >= DELAYS_MS.length) break;
  await setTimeout(delayMs);
  isClean = await removeContainers().catch(() => false);
}

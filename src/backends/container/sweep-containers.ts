/** The janitor's program: removes the containers of the one host, dead or closed, that its argument names. */
import { setTimeout } from 'node:timers/promises';
import { OWNER_LABEL } from './confinement.ts';
import { openEngine, patience } from './engine.ts';

const docker = openEngine();

/** Whether nothing is left. */
async function sweep(): Promise<boolean> {
  const filters = { label: [`${OWNER_LABEL}=${process.argv[2]}`] };
  const left = await docker.listContainers({ all: true, filters, ...patience() });
  const removals = left.map(({ Id }) => docker.getContainer(Id).remove({ force: true, ...patience() }));
  return (await Promise.allSettled(removals)).every(({ status }) => status === 'fulfilled');
}

/** The engine may still be creating one that the host asked for with its last breath. */
const ALWAYS_MS = [0, 1000, 4000];
/** An engine that is away gets a minute to come back. */
const WHILE_FAILING_MS = [10_000, 15_000, 30_000];

let isClean = false;
for (const [round, pause] of [...ALWAYS_MS, ...WHILE_FAILING_MS].entries()) {
  if (isClean && round >= ALWAYS_MS.length) break;
  await setTimeout(pause);
  isClean = await sweep().catch(() => false);
}

/** The janitor's program: removes the containers of the one dead host that its argument names. */
import { setTimeout } from 'node:timers/promises';
import { OWNER_LABEL } from './confinement.ts';
import { openEngine, patience } from './engine.ts';

const docker = openEngine();
// The engine may still be creating one that the host asked for with its last breath.
for (const pause of [0, 1000, 4000]) {
  await setTimeout(pause);
  const left = await docker.listContainers({
    all: true,
    filters: { label: [`${OWNER_LABEL}=${process.argv[2]}`] },
    ...patience(),
  });
  await Promise.allSettled(left.map(({ Id }) => docker.getContainer(Id).remove({ force: true, ...patience() })));
}

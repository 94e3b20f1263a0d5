/** Which backends work on this machine. */
import type { Backends } from '../../backends/backends.ts';
import { getErrorMessage } from '../../errors.ts';
import type { FleetBackend } from '../notices.ts';

/** Resolves with what is wrong, or with undefined. */
export type BackendProbe = () => Promise<string | undefined>;

async function pingEngine(): Promise<string | undefined> {
  const {
    toEngineError: engineError,
    createDockerClient: openEngine,
    withTimeout: patience,
  } = await import('../../backends/process/drivers/docker/engine.ts');
  try {
    // dockerode's types lack the options that it takes.
    const docker: { ping(options: object): unknown } = openEngine();
    await docker.ping(patience());
    return undefined;
  } catch (error) {
    return engineError(error).message;
  }
}

export function createProbes({ workers }: Backends): Record<FleetBackend, BackendProbe> {
  let hasWorked = false;
  return {
    // An engine comes and goes, and the isolate does not.
    async isolate() {
      try {
        if (!hasWorked)
          await workers.use('', { reuse: 'never', jail: 'auto' }, new AbortController().signal, async () => {});
        hasWorked = true;
        return undefined;
      } catch (error) {
        return getErrorMessage(error);
      }
    },
    container: pingEngine,
  };
}

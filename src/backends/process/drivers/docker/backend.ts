/** The container backend: the process backend with Docker as its driver, which is loaded on first use. */
import { mayHaveEngine, noEngineError } from '../../../../engine-address.ts';
import { SandboxError } from '../../../../errors.ts';
import { defaultStateDir } from '../../../../paths.ts';
import type { PolicySettings } from '../../../../policy/settings.ts';
import type { Diagnosis, RemoteWorkers, RunSpec, Support } from '../../../backend.ts';
import { ProcessBackend } from '../../backend.ts';
import type { Driver, ProcessOptions } from '../../driver.ts';

/** An engine answers a ping at once, so a longer wait would only delay the calls that can do without it. */
const PING_TIMEOUT_MS = 5000;
const PING_INTERVAL_MS = 30_000;

/** While no worker has either process backend, the call waits for a container. */
async function askWorkers(workers: RemoteWorkers): Promise<Support> {
  const isNativeOnly = (await workers.haveOffered('native')) && !(await workers.haveOffered('container'));
  return isNativeOnly ? { isSupported: false, reason: 'no worker has a Docker engine' } : { isSupported: true };
}

export class ContainerBackend extends ProcessBackend {
  readonly name = 'container';
  readonly sandboxNoun = 'a container';
  #ping: { support: Promise<Support>; expiresAt: number } | undefined;

  async supports({ policy }: Pick<RunSpec, 'policy'>, isRequested: boolean, workers?: RemoteWorkers): Promise<Support> {
    if (isRequested || policy.isContainerConfigured) return { isSupported: true };
    if (workers) return askWorkers(workers);
    if (!this.#ping || performance.now() > this.#ping.expiresAt)
      this.#ping = { support: this.#pingEngine(), expiresAt: performance.now() + PING_INTERVAL_MS };
    return this.#ping.support;
  }

  /** Once an engine has answered, its later outages are errors. They must not move calls to another kind of sandbox. */
  async #pingEngine(): Promise<Support> {
    try {
      // Loading the engine's client would only delay a command on a machine that has none.
      if (!mayHaveEngine()) throw noEngineError();
      await this.load();
      await this.probe(AbortSignal.timeout(PING_TIMEOUT_MS));
      this.#ping = { support: Promise.resolve({ isSupported: true }), expiresAt: Number.POSITIVE_INFINITY };
      return { isSupported: true };
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      const reason = error.details.cannotLimit ? 'the Docker engine cannot enforce limits' : 'no Docker engine answers';
      return { isSupported: false, reason, hint: `To use a container: ${error.hint}` };
    }
  }

  protected async createDriver({ isLongLived }: ProcessOptions): Promise<Driver> {
    return (await import('./driver.ts')).createDockerDriver(isLongLived);
  }

  static async diagnose(hasFallback: boolean, settings: PolicySettings): Promise<Diagnosis> {
    const backend = new ContainerBackend({ size: 1, isLongLived: false, state: defaultStateDir() });
    try {
      return await (await import('./diagnose.ts')).diagnoseEngine(backend, hasFallback, settings);
    } finally {
      await backend.close();
    }
  }
}

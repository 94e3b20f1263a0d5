/** The container backend: its engine, images, pool and installed dependencies. It loads when a call first needs it. */
import { once } from 'node:events';
import type { FairSemaphoreOptions } from '../../fair-semaphore.ts';
import { describePackages, findDependencies } from '../../packages/dependencies.ts';
import { Installer } from '../../packages/installer.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import type { Plan, Prospect } from '../backend.ts';
import { createDockerClient, toEngineError } from './drivers/docker/engine.ts';
import { ImageResolver } from './drivers/docker/image.ts';
import { ContainerPool } from './drivers/docker/pool.ts';
import { runInContainer, toSandboxConfig } from './run.ts';

const UNINSTALLED =
  'The skill\'s dependencies are not installed, as the policy says "install: deny". `sandbox prepare` installs them.';

export class Containers {
  readonly #closed = new AbortController();
  readonly #images: ImageResolver;
  readonly #pool: ContainerPool;
  readonly #installer: Installer;

  constructor(pooling: { size: number; staysUp: boolean; state: string } & FairSemaphoreOptions) {
    const docker = createDockerClient();
    this.#images = new ImageResolver(docker, this.#closed.signal);
    this.#pool = new ContainerPool(docker, pooling);
    this.#installer = new Installer(this.#pool, pooling.state);
  }

  async plan({ skill, script, policy, journal, signal, caller }: Prospect): Promise<Plan> {
    const image = await this.#imageId(policy.container.image, signal);
    const declared = findDependencies(skill, script, policy);
    for (const warning of declared.warnings) journal.warn(warning);
    const supply = await this.#installer.resolve({ declared, digest: skill.digest, image, policy, signal, caller });
    let dependencies = await supply?.find();
    const isLacking = supply !== undefined && dependencies === undefined;
    // A script often needs none of what its skill declares, so it is given its chance.
    const isUninstalled = isLacking && policy.install === 'deny';
    if (isUninstalled) journal.warn(UNINSTALLED);
    const downloads = isLacking && !isUninstalled ? describePackages(declared) : [];
    return {
      downloads,
      async download() {
        journal.emit({ type: 'install.started', packages: downloads });
        await supply?.install();
        dependencies = await supply?.find();
        journal.emit({ type: 'install.ended' });
      },
      run: (run) => runInContainer(this.#pool, run, { image, dependencies, isUninstalled }),
    };
  }

  /** Starts spares for the calls that no rule gives other limits. */
  async warm(settings: PolicySettings): Promise<void> {
    this.#pool.warm(toSandboxConfig(settings, await this.#imageId(settings.container.image, this.#closed.signal)));
  }

  close(): Promise<void> {
    this.#closed.abort();
    return this.#pool.close();
  }

  /** A build goes on for the other calls when one is canceled. */
  async #imageId(name: string, signal: AbortSignal): Promise<string> {
    const done = new AbortController();
    signal.throwIfAborted();
    try {
      return String(await Promise.race([this.#images.resolve(name), once(signal, 'abort', done)]));
    } catch (error) {
      throw toEngineError(error);
    } finally {
      done.abort();
      signal.throwIfAborted();
    }
  }
}

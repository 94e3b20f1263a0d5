/** The Docker driver: each sandbox is a container that serves one call. */
import { guardEngine } from '../../../../broker/own-services.ts';
import type { PolicySettings } from '../../../../policy/settings.ts';
import type { Driver } from '../../driver.ts';
import { toContainerConfig } from './container-options.ts';
import { createDockerClient, getEngineAddress, getHttpStatus, throwEngineError } from './engine.ts';
import { assertCanLimit, type EngineInfo, pingEngine, readEngineInfo } from './engine-info.ts';
import { ImageResolver } from './image.ts';
import { ContainerPool } from './pool.ts';
import { CONTAINER_WORDING } from './wording.ts';

export function createDockerDriver(isLongLived: boolean): Driver {
  const docker = createDockerClient();
  const guard = guardEngine(getEngineAddress(docker));
  const closed = new AbortController();
  const images = new ImageResolver(docker, closed.signal);
  const pool = new ContainerPool(docker, isLongLived);
  /** Read once, before the first image is resolved, and so before any container is taken. */
  let engine: EngineInfo;
  async function checkEngine(signal?: AbortSignal): Promise<void> {
    const isPodman = await pingEngine(docker, signal);
    engine ??= assertCanLimit(await readEngineInfo(docker, isPodman));
  }
  async function resolveImage({ container, dependencies }: PolicySettings): Promise<string> {
    if (!engine) await checkEngine();
    return images.resolve(container.image, dependencies.apt);
  }
  return {
    wording: CONTAINER_WORDING,
    resolveImage: (settings) => resolveImage(settings).catch(throwEngineError),
    take: (config, willRecur) => pool.take(toContainerConfig(config, engine), willRecur),
    warm: (config) => pool.warm(toContainerConfig(config, engine)),
    // An engine that refuses a request is there, so calls go to it, and report the refusal.
    probe: (signal) => checkEngine(signal).catch((error) => void (getHttpStatus(error) || throwEngineError(error))),
    close() {
      closed.abort();
      return pool.close().finally(() => guard?.[Symbol.dispose]());
    },
  };
}

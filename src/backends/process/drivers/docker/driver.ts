/** The Docker driver: each sandbox is a container that serves one call. */
import type { Driver } from '../../driver.ts';
import { toContainerConfig } from './container-options.ts';
import { createDockerClient, requestEngine, throwEngineError } from './engine.ts';
import { ImageResolver } from './image.ts';
import { ContainerPool } from './pool.ts';
import { CONTAINER_WORDING } from './wording.ts';

export function createDockerDriver(isLongLived: boolean): Driver {
  const docker = createDockerClient();
  const closed = new AbortController();
  const images = new ImageResolver(docker, closed.signal);
  const pool = new ContainerPool(docker, isLongLived);
  return {
    wording: CONTAINER_WORDING,
    resolveImage: ({ container, dependencies }) =>
      images.resolve(container.image, dependencies.apt).catch(throwEngineError),
    take: (config, willRecur) => pool.take(toContainerConfig(config), willRecur),
    warm: (config) => pool.warm(toContainerConfig(config)),
    probe: (signal) => requestEngine<void>(docker, 'GET', '/_ping', { signal }).catch(throwEngineError),
    close() {
      closed.abort();
      return pool.close();
    },
  };
}

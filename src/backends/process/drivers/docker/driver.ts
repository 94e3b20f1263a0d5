/** The Docker driver: each sandbox is a container that serves one call. */
import { guardEngine } from '../../../../broker/own-services.ts';
import type { Driver, SandboxSettings } from '../../driver.ts';
import { packFiles } from './archive.ts';
import { toContainerConfig } from './container-options.ts';
import { Containers } from './containers.ts';
import { createDockerClient, getEngineAddress, getHttpStatus, throwEngineError } from './engine.ts';
import { assertCanLimit, type EngineInfo, pingEngine, readEngineInfo } from './engine-info.ts';
import { ImageResolver } from './image.ts';
import { CONTAINER_WORDING } from './wording.ts';

export function createDockerDriver(isLongLived: boolean): Driver {
  const docker = createDockerClient();
  const guard = guardEngine(getEngineAddress(docker));
  const closed = new AbortController();
  const images = new ImageResolver(docker, closed.signal);
  const containers = new Containers(docker, isLongLived);
  /** Read once, before the first image is resolved, and so before any container is taken. */
  let engine: EngineInfo;
  /** A command closes its early start's driver twice, and must not wait twice for an engine that does not answer. */
  let closing: Promise<void> | undefined;
  async function checkEngine(signal?: AbortSignal): Promise<void> {
    const isPodman = await pingEngine(docker, signal);
    engine ??= assertCanLimit(await readEngineInfo(docker, isPodman, closed.signal));
  }
  async function resolveImage({ container, dependencies }: SandboxSettings, mayBuild = true): Promise<string> {
    if (!engine) await checkEngine(closed.signal);
    return images.resolve(container.image, dependencies.apt ?? [], mayBuild);
  }
  return {
    wording: CONTAINER_WORDING,
    resolveImage: (settings, options) => resolveImage(settings, options?.mayBuild).catch(throwEngineError),
    sparesPerKey: 2,
    async createTemplate(sandboxConfig) {
      const config = toContainerConfig(sandboxConfig, engine);
      return { key: JSON.stringify(config), start: () => containers.start(config) };
    },
    storeSkill: async (files) => ({ archive: await packFiles(files) }),
    // An engine that refuses a request is there, so calls go to it, and report the refusal.
    probe: (signal) => checkEngine(signal).catch((error) => void (getHttpStatus(error) || throwEngineError(error))),
    close() {
      closed.abort();
      closing ??= containers.close().finally(() => guard?.[Symbol.dispose]());
      return closing;
    },
  };
}

/** Finds the image that a policy names, and derives from it one that has the agent and the policy's apt packages. */
import { hash } from 'node:crypto';
import type Docker from 'dockerode';
import { getErrorCode } from '../../../../errors.ts';
import { buildAptImage, buildImage, getRuntimeVersion, VERSION_LABEL } from './build.ts';
import { getHttpStatus, requestEngine, unavailableError } from './engine.ts';

export const DEFAULT_IMAGE = 'skill-sandbox:1';

/** Returns undefined if the engine has no such image. dockerode's own method takes no signal, and could hang. */
export function inspectImage(
  docker: Docker,
  name: string,
  signal?: AbortSignal,
): Promise<Docker.ImageInspectInfo | undefined> {
  return requestEngine<Docker.ImageInspectInfo>(docker, 'GET', `/images/${name}/json`, { signal }).catch((error) =>
    getHttpStatus(error) === 404 ? undefined : Promise.reject(error),
  );
}

const shortHash = (text: string) => hash('sha256', text).slice(0, 16);

export class ImageResolver {
  readonly #docker: Docker;
  readonly #closed: AbortSignal;
  /** By tag: the builds that are running, and those that failed on a wrong package name and would do so again. */
  readonly #builds = new Map<string, Promise<void>>();

  constructor(docker: Docker, closed: AbortSignal) {
    this.#docker = docker;
    this.#closed = closed;
  }

  /** Returns the id of the image `name`, or of a copy of it that has this release's agent and `aptPackages`. */
  async resolve(name: string, aptPackages: string[], mayBuild: boolean): Promise<string> {
    const base = await this.#resolveWithAgent(name, mayBuild);
    if (aptPackages.length === 0) return base;
    const packages = [...new Set(aptPackages)].sort();
    const tag = `skill-sandbox-apt:${shortHash([base, ...packages].join(' '))}`;
    const build = () => buildAptImage(this.#docker, tag, base, packages, this.#closed);
    return (await this.#inspectOrBuild(tag, mayBuild, build)).Id;
  }

  async #resolveWithAgent(name: string, mayBuild: boolean): Promise<string> {
    const image = await (name === DEFAULT_IMAGE
      ? this.#inspectOrBuild(name, mayBuild, () => buildImage(this.#docker, name, undefined, this.#closed))
      : inspectImage(this.#docker, name, this.#closed));
    if (!image)
      throw unavailableError(
        `The Docker engine has no image ${name}.`,
        'Build or pull it, or correct container.image in the policy.',
      );
    // The engine would back each volume with a directory on its own disk, which no quota covers.
    if (Object.keys(image.Config.Volumes ?? {}).length > 0)
      throw unavailableError(`The image ${name} declares a VOLUME, which a skill could fill.`, 'Rebuild without it.');
    if (image.Config.Labels?.[VERSION_LABEL] === getRuntimeVersion()) return image.Id;
    // The image comes from another release or another source. It stays unchanged, as the base of a new image.
    const tag = `skill-sandbox-layered:${shortHash(image.Id + getRuntimeVersion())}`;
    return (await this.#inspectOrBuild(tag, mayBuild, () => buildImage(this.#docker, tag, image.Id, this.#closed))).Id;
  }

  async #inspectOrBuild(tag: string, mayBuild: boolean, build: () => Promise<void>): Promise<Docker.ImageInspectInfo> {
    const found = await inspectImage(this.#docker, tag, this.#closed);
    if (found) return found;
    if (!mayBuild) throw new Error(`The image ${tag} has not been built.`);
    await (this.#builds.get(tag) ?? this.#startBuild(tag, build));
    return requestEngine(this.#docker, 'GET', `/images/${tag}/json`);
  }

  #startBuild(tag: string, build: () => Promise<void>): Promise<void> {
    const building = build();
    this.#builds.set(tag, building);
    building.then(
      () => this.#builds.delete(tag),
      (error) => getErrorCode(error) === 'INVALID_POLICY' || this.#builds.delete(tag),
    );
    return building;
  }
}

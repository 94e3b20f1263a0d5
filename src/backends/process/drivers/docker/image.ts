/** Finds the image that a policy names, builds the default image, and adds the agent to an image that lacks it. */
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type Docker from 'dockerode';
import { parseJson } from '../../../../json.ts';
import { PACKAGE_ROOT } from '../../../../paths.ts';
import { getHttpStatus, requestEngine, unavailableError } from './engine.ts';

export const DEFAULT_IMAGE = 'skill-sandbox:1';
const BUILD_CONTEXT = join(PACKAGE_ROOT, 'dist/container');
const VERSION_LABEL = 'skill-sandbox.runtime';
const PROXY_VARIABLE = /^(https?|no)_proxy$/i;

interface BuildProgress {
  stream?: string;
  status?: string;
  progressDetail?: object;
  errorDetail?: { message: string };
  /** Deprecated since version 1.48 of the API. */
  error?: string;
}

let version: string | undefined;
/** Returns the hash of everything that this release puts into an image. */
function getRuntimeVersion(): string {
  version ??= readFileSync(join(BUILD_CONTEXT, 'version'), 'utf8');
  return version;
}

/** Progress goes to stderr. */
export async function buildImage(
  docker: Docker,
  tag: string,
  base: string | undefined,
  signal?: AbortSignal,
): Promise<void> {
  process.stderr.write(`Building the image ${tag}.\n`);
  const proxies = Object.entries(process.env).filter(([name]) => PROXY_VARIABLE.test(name));
  const progress = await docker.buildImage(
    { context: BUILD_CONTEXT, src: ['Dockerfile', 'runtime'] },
    {
      t: tag,
      buildargs: { ...Object.fromEntries(proxies), ...(base && { BASE: base }) } as Record<string, string>,
      labels: { [VERSION_LABEL]: getRuntimeVersion() },
      // Only this project's Dockerfile runs here, and an engine that is set up for sandboxes may have no other network.
      networkmode: 'host',
      forcerm: true,
      abortSignal: signal,
    },
  );
  for await (const line of createInterface({ input: progress })) {
    const {
      stream,
      status,
      progressDetail,
      errorDetail,
      error = errorDetail?.message,
    }: BuildProgress = parseJson(line || '{}');
    if (error) {
      throw unavailableError(
        `The image ${tag} could not be built: ${error}`,
        'Run `sandbox image build --base IMAGE`, with an image that the engine has or can pull, and that has apt and Node 24.',
      );
    }
    process.stderr.write(stream ?? (status && !progressDetail ? `${status}\n` : ''));
  }
}

/** Returns undefined if the engine has no such image. dockerode's own method takes no signal, and could hang. */
export function inspectImage(docker: Docker, name: string): Promise<Docker.ImageInspectInfo | undefined> {
  return requestEngine<Docker.ImageInspectInfo>(docker, 'GET', `/images/${name}/json`).catch((error) =>
    getHttpStatus(error) === 404 ? undefined : Promise.reject(error),
  );
}

export class ImageResolver {
  readonly #docker: Docker;
  readonly #closed: AbortSignal;
  readonly #building = new Map<string, Promise<void>>();

  constructor(docker: Docker, closed: AbortSignal) {
    this.#docker = docker;
    this.#closed = closed;
  }

  /** Returns the id of the image `name`, or of a copy of it that has this release's agent. */
  async resolve(name: string): Promise<string> {
    const image = await (name === DEFAULT_IMAGE
      ? this.#inspectOrBuild(name, undefined)
      : inspectImage(this.#docker, name));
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
    const tag = `skill-sandbox-layered:${hash('sha256', image.Id + getRuntimeVersion()).slice(0, 16)}`;
    return (await this.#inspectOrBuild(tag, image.Id)).Id;
  }

  async #inspectOrBuild(tag: string, base: string | undefined): Promise<Docker.ImageInspectInfo> {
    const found = await inspectImage(this.#docker, tag);
    if (found) return found;
    const building =
      this.#building.get(tag) ??
      buildImage(this.#docker, tag, base, this.#closed).finally(() => this.#building.delete(tag));
    this.#building.set(tag, building);
    await building;
    return requestEngine(this.#docker, 'GET', `/images/${tag}/json`);
  }
}

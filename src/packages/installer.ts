/** Finds a call's dependencies in the image or in the cache, or says what would have to be downloaded. */
import * as z from 'zod/mini';
import type { ContainerPool } from '../backends/process/drivers/docker/pool.ts';
import type { Setting } from '../backends/process/run.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { GB, KB } from '../units.ts';
import { CacheEntry } from './cache.ts';
import type { Dependencies } from './declared.ts';
import { corruptInstallError, runInstallJob } from './install-job.ts';
import { type RegistryConfig, readNpmRegistries, readPipRegistries } from './registries.ts';

export interface InstallRequest {
  declared: Dependencies;
  digest: string;
  image: string;
  policy: EffectivePolicy;
  signal: AbortSignal;
  caller?: string;
}

export interface PackageSet {
  /** Undefined until they are installed. */
  find(): Promise<Setting['dependencies']>;
  install(): Promise<void>;
}

/** No package's code runs in a probe, so it can be believed. */
const probeResult = z.object({ isSatisfied: z.boolean(), index: z.string(), files: z.string() });
/** An install's own word, which only sizes the room that its archive is unpacked in. */
const installResult = z.object({
  bytes: z.int().check(z.gte(0), z.lte(4 * GB)),
  entries: z.int().check(z.gte(0), z.lte(1e6)),
});
/**
 * That room raises the kernel's cap on memory, so the archive's real size bounds it. A file of one byte grows the most:
 * from 1 KB in the archive to a page and its entry.
 */
const MAX_UNPACK_RATIO = 6;
const NO_REGISTRY: RegistryConfig = { sources: [], env: {} };

export class Installer {
  readonly #pool: ContainerPool;
  readonly #stateDir: string;
  /** Asking npm or pip takes longer than a call. */
  readonly #registries = new Map<string, RegistryConfig>();

  constructor(pool: ContainerPool, state: string) {
    this.#pool = pool;
    this.#stateDir = state;
  }

  /** Undefined if the image has it all. Nothing is downloaded here, and none of the skill runs. */
  async resolve(request: InstallRequest): Promise<PackageSet | undefined> {
    const { pip, npm } = request.declared;
    const requirements = `${pip.join('\n')}\n`;
    const probe = pip.length > 0 ? await this.#probe(requirements, request) : undefined;
    const needsPip = probe?.isSatisfied === false;
    if (!needsPip && !npm) return undefined;

    const [pipConfig, npmConfig] = await Promise.all([
      needsPip ? this.#getRegistries(probe.index, () => readPipRegistries(probe)) : NO_REGISTRY,
      npm ? this.#getRegistries('npm', readNpmRegistries) : NO_REGISTRY,
    ]);
    const registries = {
      sources: [...pipConfig.sources, ...npmConfig.sources],
      env: { ...pipConfig.env, ...npmConfig.env },
    };
    const lists = {
      'requirements.txt': needsPip ? requirements : undefined,
      'package.json': npm?.manifest,
      'package-lock.json': npm?.lock,
      npmrc: npmConfig.npmrc,
    };
    const entry = new CacheEntry<z.infer<typeof installResult>>(this.#stateDir, [
      request.digest,
      lists,
      request.image,
      registries.env,
    ]);
    const find = async () => {
      const [size, archive] = [await entry.read(), await entry.openArchive()];
      if (!size || !archive) return undefined;
      const claimed = size.bytes + size.entries * 2 * KB;
      return { ...archive, unpackedBytes: Math.min(claimed, archive.bytes * MAX_UNPACK_RATIO) };
    };
    const install = () =>
      entry.create(request.signal, find, async (saveArchive) => {
        const { data } = installResult.safeParse(
          await runInstallJob(this.#pool, { ...request, task: 'install', lists, registries, saveArchive }),
        );
        if (!data) throw corruptInstallError();
        return data;
      });
    return { find, install };
  }

  async #probe(requirements: string, request: InstallRequest): Promise<z.infer<typeof probeResult>> {
    const entry = new CacheEntry<z.infer<typeof probeResult>>(this.#stateDir, ['probe', requirements, request.image]);
    const job = {
      ...request,
      task: 'probe' as const,
      lists: { 'requirements.txt': requirements },
      registries: NO_REGISTRY,
    };
    const cached = await entry.read();
    if (cached) return cached;
    await entry.create(
      request.signal,
      () => entry.read(),
      async () => probeResult.parse(await runInstallJob(this.#pool, job)),
    );
    return probeResult.parse(await entry.read());
  }

  async #getRegistries(key: string, read: () => Promise<RegistryConfig>): Promise<RegistryConfig> {
    const registries = this.#registries.get(key) ?? (await read());
    this.#registries.set(key, registries);
    return registries;
  }
}

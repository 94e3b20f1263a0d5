/** Finds a call's dependencies in the image or in the cache, and installs them into the cache on request. */
import * as z from 'zod/mini';
import type { EffectivePolicy } from '../policy/effective.ts';
import { GB, KB } from '../units.ts';
import { type Archive, CacheEntry } from './cache.ts';
import type { Dependencies } from './dependencies.ts';
import { corruptInstallError, type RunInstallScript, runInstallJob } from './install-job.ts';
import { readNpmRegistries } from './registries/npm.ts';
import { readPipRegistries } from './registries/pip.ts';
import type { RegistryConfig } from './registries/registry.ts';

export interface InstallRequest {
  declared: Dependencies;
  /** The skill's digest. Packages run code when they install, so no two skills share an install. */
  digest: string;
  /** Identifies the programs and libraries that the sandbox already has. */
  image: string;
  policy: EffectivePolicy;
  signal: AbortSignal;
  runScript: RunInstallScript;
}

export type InstalledPackages = Archive & { unpackedBytes: number };

export interface PackageSet {
  /** Returns undefined until the packages are installed. */
  find(): Promise<InstalledPackages | undefined>;
  install(): Promise<void>;
}

/** `index` and `files` are pip's built-in addresses. No package's code runs in a probe, so it can be trusted. */
const probeResult = z.object({ isSatisfied: z.boolean(), index: z.string(), files: z.string() });
type ProbeResult = z.infer<typeof probeResult>;
/** The unpacked size, as the install reports it. A package's code could have forged it. */
const installResult = z.object({
  bytes: z.int().check(z.gte(0), z.lte(4 * GB)),
  entries: z.int().check(z.gte(0), z.lte(1e6)),
});
/**
 * The unpacked size raises the kernel's memory cap, so it is bounded by the archive's real size. A file of one byte
 * grows the most: from 1 KB in the archive to a page and a directory entry.
 */
const MAX_UNPACK_RATIO = 6;
const NO_REGISTRY: RegistryConfig = { sources: [], env: {} };

export class Installer {
  readonly #stateDir: string;
  /** Cached, because asking npm or pip takes longer than a call. */
  readonly #registries = new Map<string, RegistryConfig>();

  constructor(stateDir: string) {
    this.#stateDir = stateDir;
  }

  /** Returns undefined if the image already has everything. Downloads nothing, and runs none of the skill. */
  async resolve(request: InstallRequest): Promise<PackageSet | undefined> {
    const { declared, digest, image, policy, signal, runScript } = request;
    const { pip, npm } = declared;
    const requirements = `${pip.join('\n')}\n`;
    const probe = pip.length > 0 ? await this.#probe(requirements, request) : undefined;
    const needsPip = probe?.isSatisfied === false;
    if (!needsPip && !npm) return undefined;

    const [pipConfig, npmConfig] = await Promise.all([
      needsPip ? this.#getRegistries(probe.index, () => readPipRegistries(probe)) : NO_REGISTRY,
      npm ? this.#getRegistries('npm', readNpmRegistries) : NO_REGISTRY,
    ]);
    const env = { ...pipConfig.env, ...npmConfig.env };
    const registries = { sources: [...pipConfig.sources, ...npmConfig.sources], env };
    const lists = {
      'requirements.txt': needsPip ? requirements : undefined,
      'package.json': npm?.manifest,
      'package-lock.json': npm?.lock,
      npmrc: npmConfig.npmrc,
    };
    const entry = new CacheEntry<z.infer<typeof installResult>>(this.#stateDir, [digest, lists, image, env]);
    const find = async () => {
      const [size, archive] = [await entry.read(), await entry.openArchive()];
      if (!size || !archive) return undefined;
      const reportedBytes = size.bytes + size.entries * 2 * KB;
      return { ...archive, unpackedBytes: Math.min(reportedBytes, archive.bytes * MAX_UNPACK_RATIO) };
    };
    const install = () =>
      entry.create(signal, find, async (saveArchive) => {
        const printed = await runInstallJob({ task: 'install', lists, registries, policy, runScript, saveArchive });
        const { data } = installResult.safeParse(printed);
        if (!data) throw corruptInstallError();
        return data;
      });
    return { find, install };
  }

  async #probe(requirements: string, { image, policy, signal, runScript }: InstallRequest): Promise<ProbeResult> {
    const entry = new CacheEntry<ProbeResult>(this.#stateDir, ['probe', requirements, image]);
    const read = () => entry.read();
    const cached = await read();
    if (cached) return cached;
    const lists = { 'requirements.txt': requirements };
    await entry.create(signal, read, async () =>
      probeResult.parse(await runInstallJob({ task: 'probe', lists, registries: NO_REGISTRY, policy, runScript })),
    );
    return probeResult.parse(await read());
  }

  async #getRegistries(key: string, read: () => Promise<RegistryConfig>): Promise<RegistryConfig> {
    const registries = this.#registries.get(key) ?? (await read());
    this.#registries.set(key, registries);
    return registries;
  }
}

/** Finds a call's dependencies in the image or in the cache, and installs them into the cache on request. */
import type { Readable } from 'node:stream';
import * as z from 'zod/mini';
import type { EffectivePolicy } from '../policy/effective.ts';
import { GB, KB } from '../units.ts';
import { type InstalledPackages, PackageCache } from './cache.ts';
import type { Dependencies } from './dependencies.ts';
import { corruptInstallError, type RunInstallScript, runInstallJob } from './install-job.ts';
import { readNpmRegistries } from './registries/npm.ts';
import { readPipRegistries } from './registries/pip.ts';
import type { RegistryConfig } from './registries/registry.ts';
import { openPackages, type PackageForm, type StoredPackages, storePackages } from './stored-packages.ts';

export interface InstallRequest {
  declared: Dependencies;
  /** The skill's digest. Packages run code when they install, so no two skills share an install. */
  digest: string;
  /** Identifies the programs and libraries that the sandbox already has. */
  image: string;
  policy: EffectivePolicy;
  signal: AbortSignal;
  runScript: RunInstallScript;
  warn(warning: string): void;
}

export interface PackageSet {
  /** Returns undefined until the packages are installed. */
  find(): Promise<{ warnings: string[] } | undefined>;
  install(onProgress: (message: string) => void): Promise<void>;
  /** Call this once the packages are found or installed. */
  use(): Promise<InstalledPackages>;
}

/** `index` and `files` are pip's built-in addresses. No package's code runs in a probe, so it can be trusted. */
const probeResult = z.object({ isSatisfied: z.boolean(), index: z.string(), files: z.string() });
type ProbeResult = z.infer<typeof probeResult>;
/** The unpacked size, as the install reports it. A package's code could have forged it. */
const installResult = z.object({
  bytes: z.int().check(z.gte(0), z.lte(4 * GB)),
  entries: z.int().check(z.gte(0), z.lte(1e6)),
});
const NO_REGISTRY: RegistryConfig = { sources: [], env: {} };

export class Installer {
  readonly cache: PackageCache;
  readonly #form: PackageForm;
  /** Cached, because asking npm or pip takes longer than a call. */
  readonly #registries = new Map<string, RegistryConfig>();

  constructor(stateDir: string, form: PackageForm) {
    this.cache = new PackageCache(stateDir);
    this.#form = form;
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
    const entry = this.cache.getEntry<StoredPackages>([digest, lists, image, env]);
    const install = () =>
      entry.create(signal, async (path) => {
        let bytes = 0;
        const saveArchive = async (tar: Readable) => {
          bytes = await storePackages(tar, path, this.#form);
        };
        const printed = await runInstallJob({ task: 'install', lists, registries, policy, runScript, saveArchive });
        const { data } = installResult.safeParse(printed);
        if (!data) throw corruptInstallError();
        return { bytes, value: { unpackedBytes: data.bytes + data.entries * 2 * KB, env: {} } };
      });
    const use = async () => {
      const packages = await openPackages(entry, this.#form, signal);
      if (!packages) throw corruptInstallError();
      return packages;
    };
    return { find: async () => entry.read() && { warnings: [] }, install, use };
  }

  #probe(requirements: string, { image, policy, signal, runScript }: InstallRequest): Promise<ProbeResult> {
    const lists = { 'requirements.txt': requirements };
    return this.cache.memoize(['probe', requirements, image], signal, async () =>
      probeResult.parse(await runInstallJob({ task: 'probe', lists, registries: NO_REGISTRY, policy, runScript })),
    );
  }

  async #getRegistries(key: string, read: () => Promise<RegistryConfig>): Promise<RegistryConfig> {
    const registries = this.#registries.get(key) ?? (await read());
    this.#registries.set(key, registries);
    return registries;
  }
}

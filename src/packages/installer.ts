/** Finds a call's dependencies in the image or in the cache, and installs them into the cache on request. */
import { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { formatSize, MB } from '../units.ts';
import { type CacheEntry, type InstalledPackages, PackageCache } from './cache.ts';
import type { Dependencies } from './dependencies.ts';
import { type JobContext, type JobObservation, type RunInstallScript, runInstallJob } from './install-job.ts';
import { type Registries, setUpInstall } from './install-setup.ts';
import type { InstallLists, InstallTask, Inventory, TaskResult } from './protocol.ts';
import { readNpmRegistries } from './registries/npm.ts';
import { readPythonRegistries } from './registries/python.ts';
import { installIntoCache, openPackages, type PackageForm, type StoredPackages } from './stored-packages.ts';

/** An install whose packages a call uses, or that has failed for it. A later report replaces one of the same id. */
export interface ReportedInstall {
  /** The same for every call of the skill that needs these packages. */
  id: string;
  /** Undefined if the install failed. */
  inventory: Inventory | undefined;
  /** False if the install is known to have run no package's code. */
  mayHaveRunCode: boolean;
  /** Downloads the packages again, runs their install scripts and builds, and discards the result. */
  repeat(observation: JobObservation, signal: AbortSignal): Promise<TaskResult<'run-scripts'>>;
  /** Returns the result of `produce`, which is stored for this one install unless that failed. */
  memoize<Value>(key: unknown, signal: AbortSignal, produce: () => Promise<Value>): Promise<Value>;
}

/** How jobs run for one call and its image. */
export interface InstallContext {
  /** The skill's digest. */
  digest: string;
  /** Identifies the programs and libraries that the sandbox already has. */
  image: string;
  policy: EffectivePolicy;
  signal: AbortSignal;
  runScript: RunInstallScript;
  warn(warning: string): void;
  onInstall?(install: ReportedInstall): void;
}

interface InstallRequest extends InstallContext {
  declared: Dependencies;
}

export interface PackageSet {
  /** Returns undefined until the packages are installed for this skill. */
  find(): Promise<Pick<StoredPackages, 'skipped' | 'inventory'> | undefined>;
  install(onProgress: (message: string) => void): Promise<void>;
  /** Call this once the packages are found or installed. */
  use(): Promise<InstalledPackages>;
}

const withoutCredentials = (key: string, value: unknown) =>
  ['authorization', 'connection'].includes(key) ? undefined : value;

/** Keeps a result for later calls, but not a failure. */
function once<Value>(read: () => Promise<Value>): () => Promise<Value> {
  let value: Value | undefined;
  return async () => (value ??= await read());
}

export class Installer {
  readonly #cache: PackageCache;
  readonly #form: PackageForm;
  readonly #readPythonRegistries = once(readPythonRegistries);
  readonly #readNpmRegistries = once(readNpmRegistries);

  constructor(stateDir: string, form: PackageForm) {
    this.#cache = new PackageCache(stateDir);
    this.#form = form;
  }

  /** Returns undefined if the image already has everything. Downloads nothing, and runs none of the skill. */
  async resolve(request: InstallRequest): Promise<PackageSet | undefined> {
    const { pip, npm, inferred, requiresPython = [] } = request.declared;
    const usesPython = pip.length + inferred.pip.length + requiresPython.length > 0;
    const python = usesPython ? await this.#inspect({ kind: 'check-python', pip, requiresPython }, request) : null;
    if (usesPython && !python)
      request.warn("The skill's Python packages are not installed: the sandbox has no python3.");
    for (const versions of python?.unmet ?? [])
      request.warn(`The skill asks for Python ${versions}, and runs on the sandbox's Python ${python?.version}.`);

    const needsPip = python !== null && (!python.isSatisfied || inferred.pip.length > 0);
    const needsNpm = npm !== undefined || inferred.npm.length > 0;
    if (!needsPip && !needsNpm) return undefined;
    const lists = { pip: needsPip ? pip : [], npm, inferred: { ...inferred, pip: needsPip ? inferred.pip : [] } };
    const [pythonRegistries, npmRegistries] = await Promise.all([
      needsPip ? this.#readPythonRegistries() : undefined,
      needsNpm ? this.#readNpmRegistries() : undefined,
    ]);
    return this.#createSet(request, lists, { python: pythonRegistries, npm: npmRegistries });
  }

  /** Lists what a sandbox has before anything is installed. */
  listPreinstalled(context: InstallContext): Promise<Inventory> {
    return this.#inspect({ kind: 'inventory' }, context);
  }

  #inspect<Task extends InstallTask>(task: Task, context: InstallContext): Promise<TaskResult<Task['kind']>> {
    const { image, policy, signal } = context;
    return this.#cache.memoize([task, image, policy.native], signal, () => runInstallJob(task, context));
  }

  #createSet(request: InstallRequest, lists: InstallLists, registries: Registries): PackageSet {
    const { digest, image, policy, signal } = request;
    const [cache, form] = [this.#cache, this.#form];
    const key = [lists, image, JSON.stringify(registries, withoutCredentials)];
    // Skills share an install only if no package's code ran in it. Each still needs its own permission to use it, or
    // any skill could read a private package by naming it.
    const [shared, own] = [cache.getEntry<StoredPackages>(key), cache.getEntry<StoredPackages>([...key, digest])];
    const findEntry = (): CacheEntry<StoredPackages> | undefined =>
      [own, ...(shared.hasUser(digest) ? [shared] : [])].find((entry) => entry.read());
    let mayDownload = policy.install === 'allow';

    /** A report without an `entry` describes a failed install, unless a later one replaces it. */
    function report(entry?: CacheEntry<StoredPackages>): void {
      if (!request.onInstall) return;
      const createdAt = entry?.createdAt;
      request.onInstall({
        id: own.dir,
        inventory: entry?.read()?.value.inventory,
        mayHaveRunCode: entry !== shared,
        async repeat(observation, signal) {
          const context = { ...request, signal };
          using setup = await setUpInstall({ ...context, cache, form, registries });
          const task = { kind: 'run-scripts', lists, python: setup.python } as const;
          return await runInstallJob(task, { ...context, ...setup, observation });
        },
        memoize: (name, signal, produce) =>
          entry ? cache.memoize([...key, digest, createdAt, name], signal, produce) : produce(),
      });
    }

    const createEntry = (context: JobContext) =>
      own.create(signal, async (ownPath) => {
        await using resources = new AsyncDisposableStack();
        const setUp = once(async () =>
          resources.use(await setUpInstall({ ...context, cache, form, image, registries })),
        );
        const run = async (path: string, mayBuild: boolean) => {
          const { python, ...setup } = await setUp();
          return installIntoCache({ kind: 'install', lists, python, mayBuild }, { ...context, ...setup }, path, form);
        };
        await shared.create(signal, (path) => run(path, false));
        if (shared.read()) return undefined;
        // A package's code may well fail because the install's sandbox has stopped what it tried to do.
        report();
        return await run(ownPath, true);
      });

    const install = async (onProgress?: JobContext['onProgress']): Promise<InstalledPackages> => {
      mayDownload = true;
      await createEntry({ ...request, onProgress });
      const entry = own.read() ? own : shared;
      const packages = await openPackages(entry, form, signal);
      // Another call's eviction came first.
      if (!packages) return install(onProgress);
      using held = new DisposableStack();
      held.use(packages);
      report(entry);
      await entry.addUser(digest);
      await cache.evict();
      const [bytes, limit] = [entry.read()?.bytes ?? 0, await cache.getLimit()];
      if (bytes > limit)
        request.warn(
          `The packages take ${Math.ceil(bytes / MB)}MB, which is over the cache's limit of ${formatSize(limit)}, so later calls may have to install them again. Raise it with \`sandbox cache limit\`.`,
        );
      held.move();
      return packages;
    };

    return {
      async find() {
        const entry = findEntry();
        entry?.touch();
        return entry?.read()?.value;
      },
      install: async (onProgress) => (await install(onProgress))[Symbol.dispose](),
      async use() {
        const entry = findEntry();
        const packages = entry && (await openPackages(entry, form, signal));
        if (packages) report(entry);
        if (packages || mayDownload) return packages ?? install();
        const message = "The skill's packages were evicted from the cache just before the call started.";
        throw new SandboxError(
          'MISSING_DEPENDENCY',
          message,
          'Raise the limit with `sandbox cache limit`, and call again.',
        );
      },
    };
  }
}

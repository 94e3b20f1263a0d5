/**
 * Gets an approved install what it needs: uv or npm where the sandbox has none, and the addresses of the registries.
 * The public registries' addresses are those that pip, uv and npm have built in.
 */
import { join } from 'node:path';
import { SandboxError } from '../errors.ts';
import type { InstalledPackages, PackageCache } from './cache.ts';
import { type CondaPackage, loadCondaForge } from './conda-forge.ts';
import { type JobContext, runInstallJob } from './install-job.ts';
import type { IndexSettings, TaskResult } from './protocol.ts';
import { type NpmRegistries, readNpmRegistries } from './registries/npm.ts';
import { addDefaultIndex, type PythonRegistries, readsDefault } from './registries/python.ts';
import { installIntoCache, openPackages, type PackageForm, type StoredPackages } from './stored-packages.ts';
import { describeInstall } from './system-packages.ts';

/** The operator's settings for each kind of package that the install has. */
export interface Registries {
  python: PythonRegistries | undefined;
  npm: NpmRegistries | undefined;
}

interface SetupContext extends JobContext {
  cache: PackageCache;
  form: PackageForm;
  image: string;
  registries: Registries;
}

type Probe = TaskResult<'find-tools'>;
type Setup = Pick<JobContext, 'sources' | 'npmrc' | 'tools'> & Disposable & { python: IndexSettings | undefined };

const CONDA_PACKAGES = {
  uv: { spec: 'uv', folder: 'uv', binary: 'bin/uv' },
  npm: { spec: 'nodejs=24', folder: 'node24', binary: 'bin/node' },
} satisfies Record<string, CondaPackage>;

/** The result is not cached, because an error here tells the user to install a tool and try again. */
const probeTools = (context: JobContext, asksNpm: boolean) => runInstallJob({ kind: 'find-tools', asksNpm }, context);

function missingToolError(tool: 'uv' | 'npm', form: PackageForm, cause: string): SandboxError {
  const message = `The sandbox has ${tool === 'uv' ? 'neither uv nor pip' : 'no npm'} to install packages with. ${cause}`;
  const onHost =
    tool === 'uv'
      ? `${describeInstall('python3-pip')} If python3 is not the system's, put uv on PATH instead.`
      : describeInstall(tool);
  const hint = form === 'archive' ? `Add ${tool} to the image.` : onHost;
  return new SandboxError('BACKEND_UNAVAILABLE', message.trim(), hint);
}

/** A download for the host suits only a sandbox that mounts the host's directories. */
async function getFromCondaForge(tool: 'uv' | 'npm', form: PackageForm): Promise<InstalledPackages> {
  if (form === 'archive') throw missingToolError(tool, form, '');
  const conda = loadCondaForge();
  const path = conda.findDownloaded(CONDA_PACKAGES[tool]);
  const result = path ? { path } : await conda.download(CONDA_PACKAGES[tool], `${tool} is not installed.`);
  if ('failure' in result) throw missingToolError(tool, form, result.failure);
  return { dir: join(result.path, '../..'), env: {}, [Symbol.dispose]() {} };
}

/** Returns undefined if the operator's indexes do not supply uv. */
async function getUvFromIndex(context: SetupContext, registries: PythonRegistries, { defaults }: Probe) {
  const { cache, form, image, signal } = context;
  const { sources, settings } = addDefaultIndex(registries, defaults);
  if (sources.length === 0) return undefined;
  const task = { kind: 'fetch-uv', python: settings } as const;
  const entry = cache.getEntry<StoredPackages>([task, image]);
  try {
    await entry.create(signal, (path) => installIntoCache(task, { ...context, sources }, path, form));
  } catch (error) {
    if (!(error instanceof SandboxError) || error.code !== 'MISSING_DEPENDENCY') throw error;
  }
  return openPackages(entry, form, signal);
}

/** `isFromConda` means that the tools were missing from `probe`, so it does not have their default addresses. */
async function getTools(
  context: SetupContext,
  probe: Probe,
): Promise<{ tools?: InstalledPackages; isFromConda?: true }> {
  const { registries, form } = context;
  const { has } = probe;
  const lacksUv = registries.python && !has.uv;
  if (registries.npm && !has.npm) {
    // A sandbox can be given only one directory of tools.
    if (lacksUv && !has.pip) throw missingToolError('uv', form, 'It has no npm either.');
    return { tools: await getFromCondaForge('npm', form), isFromConda: true };
  }
  if (!registries.python || has.uv) return {};
  const knowsIndexes = has.pip || !registries.python.usesDefault;
  const tools = knowsIndexes ? await getUvFromIndex(context, registries.python, probe) : undefined;
  return tools || has.pip ? { tools } : { tools: await getFromCondaForge('uv', form), isFromConda: true };
}

/** Only pip knows which host has the public index's files. Without pip, the index's own links say so. */
async function resolveIndexes(context: JobContext, registries: PythonRegistries, { index, files }: Probe['defaults']) {
  if (files || !index || !readsDefault(registries, index)) return addDefaultIndex(registries, { index, files });
  const found = await runInstallJob(
    { kind: 'find-files', index },
    { ...context, sources: [{ url: index, connection: registries.connection }] },
  );
  return addDefaultIndex(registries, { index, ...found });
}

export async function setUpInstall(context: SetupContext): Promise<Setup> {
  const { registries } = context;
  const asksNpm = registries.npm?.usesDefault ?? false;
  const probe = await probeTools(context, asksNpm);
  const { tools, isFromConda } = await getTools(context, probe);
  using resources = new DisposableStack();
  resources.use(tools);

  const { defaults } = isFromConda ? await probeTools({ ...context, tools }, asksNpm) : probe;
  const python = registries.python && (await resolveIndexes(context, registries.python, defaults));
  const npm = asksNpm ? await readNpmRegistries(defaults.npmRegistry) : registries.npm;
  const held = resources.move();
  return {
    python: python?.settings,
    sources: [...(python?.sources ?? []), ...(npm?.sources ?? [])],
    npmrc: npm?.npmrc,
    tools,
    [Symbol.dispose]: () => held.dispose(),
  };
}

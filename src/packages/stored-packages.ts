/** Stores the packages that an install produces, in the form that its backend takes, and opens them for a call. */
import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { describeCause, getErrorCode, SandboxError } from '../errors.ts';
import { PAGE_BYTES } from '../page-size.ts';
import { GB, KB, MB } from '../units.ts';
import { type CacheEntry, type InstalledPackages, throwCacheError } from './cache.ts';
import { type JobContext, runInstallJob } from './install-job.ts';
import type { InstallTask, Inventory, Skipped } from './protocol.ts';

/** An `archive` is unpacked only inside sandboxes, so it also suits a host whose file system differs from theirs. */
export type PackageForm = 'archive' | 'directory';

export interface StoredPackages {
  /** As the install reported it. A package's code could have forged it. */
  unpackedBytes: number;
  env: Record<string, string>;
  skipped: Skipped;
  inventory: Inventory;
}

const PYTHON_ENV = { PYTHONUSERBASE: '/run/sandbox/deps/python' };
const MAX_INSTALL_BYTES = 4 * GB;
/**
 * The unpacked size raises the kernel's memory cap, so it is bounded by the archive's real size. A file of one byte
 * grows the most: from 1 KB in the archive to a page and a directory entry.
 */
const MAX_UNPACK_RATIO = PAGE_BYTES / KB + 2;

/** Returns the disk space that the packages take. */
async function storePackages(tar: Readable, path: string, form: PackageForm): Promise<number> {
  if (form === 'archive') {
    await pipeline(tar, createWriteStream(path, { mode: 0o600 })).catch(throwCacheError);
    return (await stat(path)).size;
  }
  const { unpackPackages } = await import('./unpack.ts');
  try {
    return await unpackPackages(tar, path, MAX_INSTALL_BYTES);
  } catch (error) {
    if (['ENOSPC', 'EDQUOT'].includes(getErrorCode(error) ?? '')) throwCacheError(error);
    const message = `The installed packages cannot be unpacked: ${describeCause(error)}.`;
    throw new SandboxError('MISSING_DEPENDENCY', message, "Check the skill's dependencies.");
  } finally {
    tar.destroy();
  }
}

/** Runs the task, and returns the record for a cache entry whose packages are at `path`. */
export async function installIntoCache(
  task: InstallTask & { kind: 'install' | 'fetch-uv' },
  context: JobContext,
  path: string,
  form: PackageForm,
): Promise<{ bytes: number; value: StoredPackages } | undefined> {
  let bytes = 0;
  const result = await runInstallJob(task, context, async (tar) => {
    bytes = await storePackages(tar, path, form);
  });
  if (!result) return undefined;
  const skipped = result.skipped.map(({ name, cause }) => ({ name, cause: cause.replace(/\s+/g, ' ').slice(0, 400) }));
  const env: StoredPackages['env'] = task.kind === 'install' && task.python ? PYTHON_ENV : {};
  const unpackedBytes = result.bytes + result.entries * 2 * KB;
  return { bytes, value: { unpackedBytes, env, skipped, inventory: result.inventory } };
}

/** Returns undefined if the entry does not exist. */
export async function openPackages(
  entry: CacheEntry<StoredPackages>,
  form: PackageForm,
  signal: AbortSignal,
): Promise<InstalledPackages | undefined> {
  const held = await entry.hold(signal);
  const record = held && entry.read();
  if (!record) return undefined;
  const { bytes, value } = record;
  const path = entry.packagesPath;
  const common = { env: value.env, [Symbol.dispose]: () => held[Symbol.dispose]() };
  if (form === 'directory') return { ...common, dir: path };
  const chunks = {
    [Symbol.asyncIterator]: () => createReadStream(path, { highWaterMark: MB })[Symbol.asyncIterator](),
  };
  const unpackedBytes = Math.min(value.unpackedBytes, bytes * MAX_UNPACK_RATIO);
  return { ...common, archive: { bytes, chunks, unpackedBytes } };
}

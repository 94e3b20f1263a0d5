/**
 * Loads and saves a persistent directory, such as a skill's HOME. On the host it is an index file plus one file for
 * each content, named by its hash. So no name, mode or link that a skill chose reaches the host's file system.
 */
import { createWriteStream } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { forEachInBatches } from '../../../concurrency.ts';
import { LOCK_FILE, lockDir } from '../../../dir-lock.ts';
import { getErrorCode } from '../../../errors.ts';
import { type Limits, limitError } from '../../../policy/limits.ts';
import { HOME_DIR } from '../../../sandbox-paths.ts';
import { describeLink, parentOf } from '../fs-entry.ts';
import { type FileRecord, importFile } from '../import-files.ts';
import type { FileNode } from '../nodes.ts';
import { openContent, type ScannedFiles } from '../scan.ts';
import type { PersistentRoot, VirtualFs } from '../virtual-fs.ts';
import { CorruptDataError, INDEX_FILE, readIndex, writeIndex } from './index-file.ts';
import {
  applyDiff,
  diffListing,
  findExceededLimit,
  isFile,
  type ListedFile,
  type Listing,
  listFiles,
} from './listing.ts';

/** One call's use of a persistent directory. */
export interface PersistentDirState {
  root: PersistentRoot;
  /** Where it is stored on the host. */
  dir: string;
  /** Its contents when the call began. `loadPersistentDir` sets this. */
  loaded: Listing;
}

const contentHashes = (listing: Listing) => new Set(listFiles(listing).map(({ sha256 }) => sha256));

async function loadFile({ dir, root }: PersistentDirState, vfs: VirtualFs, path: string, file: ListedFile) {
  // Some programs refuse to use a file in HOME that other users could read.
  const mode = (file.executable ? 0o755 : 0o644) & (root === HOME_DIR ? 0o700 : 0o777);
  const copy = await importFile(vfs, join(dir, file.sha256), path, { size: file.bytes, mode }).catch((error) => {
    if (getErrorCode(error) !== 'ENOENT') throw error;
  });
  if (copy?.sha256 !== file.sha256) throw new CorruptDataError('one of its files is missing or damaged');
  vfs.originals.set(path, { entry: { kind: 'file', ...copy, mode } });
}

/** Input files that are already in `vfs` take precedence over stored ones. Returns the files that were loaded. */
export async function loadPersistentDir(
  state: PersistentDirState,
  vfs: VirtualFs,
  signal: AbortSignal,
): Promise<FileRecord[]> {
  const { dir, root } = state;
  using _lock = await lockDir(dir, signal);
  state.loaded = await readIndex(dir);
  const files: FileRecord[] = [];
  const replaced = new Set<string>();
  vfs.persistentRoots.add(root);
  for (const [path, entry] of state.loaded) {
    signal.throwIfAborted();
    const location = replaced.has(parentOf(path)) ? undefined : vfs.locate(`${root}/${path}`);
    if (!location || (location.node && location.node.kind !== 'directory')) replaced.add(path);
    else if (location.node) continue;
    else if (entry === 'folder') {
      const { mode } = vfs.create(location, 'directory', 0o755);
      vfs.originals.set(location.path, { entry: { kind: 'directory', mode } });
    } else if (!isFile(entry)) {
      vfs.link(location, entry.link);
      vfs.originals.set(location.path, { entry: { kind: 'link', target: entry.link } });
      files.push({ path, ...describeLink(entry.link) });
    } else {
      await loadFile(state, vfs, location.path, entry);
      files.push({ path, bytes: entry.bytes, sha256: entry.sha256 });
    }
  }
  return files;
}

async function removeUnreferenced(dir: string, listing: Listing): Promise<void> {
  const referenced = contentHashes(listing).add(INDEX_FILE).add(LOCK_FILE);
  for (const name of await readdir(dir)) if (!referenced.has(name)) await rm(join(dir, name), { force: true });
}

/** Atomically stores this call's changes, on top of what other calls have stored since this call loaded. */
export async function savePersistentDir(
  { dir, loaded }: PersistentDirState,
  vfs: VirtualFs,
  files: ScannedFiles,
  limits: Limits,
  signal: AbortSignal,
): Promise<void> {
  const edits = diffListing(loaded, files);
  if (!edits) return;
  using _lock = await lockDir(dir, signal);
  let current = await readIndex(dir);
  const merged = applyDiff(current, edits);
  const limit = findExceededLimit(merged, limits);
  if (limit)
    throw limitError(limit, limits, `It would ${limit === 'disk' ? 'take more room' : 'have more entries'} than`);

  const stored = contentHashes(current);
  const missing = new Map<string, FileNode>();
  for (const [path, entry] of edits.updated) {
    const node = files.get(path)?.node;
    if (isFile(entry) && node?.kind === 'file' && !stored.has(entry.sha256)) missing.set(entry.sha256, node);
  }
  // Clean up before writing too, or each of several killed saves in a row would leave its files behind.
  await removeUnreferenced(dir, current);
  try {
    // Nothing reads a content file until the index names it, so it needs no temporary name.
    await forEachInBatches([...missing], async ([sha256, node]) =>
      pipeline(openContent(vfs, node), createWriteStream(join(dir, sha256), { mode: 0o600, flush: true }), {
        signal,
      }),
    );
    await writeIndex(dir, merged);
    current = merged;
  } finally {
    // If this fails, the next save removes the leftovers.
    await removeUnreferenced(dir, current).catch(() => {});
  }
}

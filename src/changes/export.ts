/** Copies the old or new files of a change set to a new folder, for a set that cannot be applied or undone in place. */
import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type FileEntry, hasSameContent } from '../broker/files/fs-entry.ts';
import { STAGING_PREFIX } from '../paths.ts';
import type { BlobDir } from './blobs.ts';
import type { ChangeSet } from './change-set.ts';
import { HostDir } from './host-dir.ts';
import { createInsideMover } from './roots.ts';
import { stage } from './staging.ts';

/** `destination` must be new or empty. It gets all of the files, or none. */
export async function exportFiles(
  set: ChangeSet,
  side: 'before' | 'after',
  blobs: BlobDir,
  destination: string,
): Promise<void> {
  const items = set.changes.flatMap(({ path, [side]: entry }) => (entry ? { path, entry, isNew: true } : []));
  const [host, paths] = [new HostDir(set), new Map(items.map(({ path, entry }) => [entry, path]))];
  // Content that is still in the output folder may not have been stored with the set.
  const source = async (entry: FileEntry) => {
    const path = String(paths.get(entry));
    const isOnHost = !blobs.has(entry) && hasSameContent((await host.read(path))?.entry, entry);
    return isOnHost ? join(set.folder, path) : blobs.read(entry);
  };
  const staging = join(dirname(destination), STAGING_PREFIX + randomUUID());
  await mkdir(dirname(destination), { recursive: true });
  try {
    const move = createInsideMover(items, host.gitRoot);
    await stage(
      staging,
      items.map((item) => ({ ...item, path: move(item.path) })),
      source,
    );
    await rename(join(staging, 'new'), destination);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

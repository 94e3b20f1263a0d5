/** Copies one side of a change set to a new folder, for a set that cannot be applied or undone where it belongs. */
import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type FileEntry, hasSameContent } from '../broker/files/entries.ts';
import { STAGING_PREFIX } from '../paths.ts';
import type { ChangeSet } from './change-set.ts';
import type { StoredContent } from './content.ts';
import { HostFolder } from './host-folder.ts';
import { stage } from './staging.ts';

/** `destination` must be new or empty. It gets all of the files, or none. */
export async function exportFiles(
  { folder, changes }: ChangeSet,
  side: 'before' | 'after',
  content: StoredContent,
  destination: string,
): Promise<void> {
  const items = changes.flatMap(({ path, [side]: entry }) => (entry ? { path, entry, isNew: true } : []));
  const [host, paths] = [new HostFolder(folder), new Map(items.map(({ path, entry }) => [entry, path]))];
  // What the output folder still has is not stored a second time.
  const source = async (entry: FileEntry) => {
    const path = String(paths.get(entry));
    const isOnHost = !content.has(entry) && hasSameContent((await host.read(path))?.entry, entry);
    return isOnHost ? join(folder, path) : content.pathOf(entry);
  };
  const staging = join(dirname(destination), STAGING_PREFIX + randomUUID());
  await mkdir(dirname(destination), { recursive: true });
  try {
    await stage(staging, items, source);
    await rename(join(staging, 'new'), destination);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

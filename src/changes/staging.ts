/** Writes a change set's new files to a staging directory, from which renames can put them in place. */
import { chmod, copyFile, lchown, mkdir, open, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type FileEntry, type FsEntry, parentOf } from '../broker/files/fs-entry.ts';
import { forEachInBatches } from '../concurrency.ts';
import type { Owner } from './change-set.ts';

/** Returns the path of a file that has this entry's content. */
export type ContentSource = (entry: FileEntry) => string | Promise<string>;

export interface StagedEntry {
  path: string;
  entry: FsEntry;
  /** The owner of the file that this one replaces or restores. */
  owner?: Owner;
  /** Whether the umask applies to the mode, as it does for anything that a skill has created. */
  isNew: boolean;
}

export async function copyContent(source: ContentSource, entry: FileEntry, destination: string): Promise<void> {
  if (entry.bytes === 0) await writeFile(destination, '', { mode: 0o600 });
  else await copyFile(await source(entry), destination);
}

/** Only root may change a file's owner. Other users can still keep its group, which the mode was chosen for. */
const setOwner = (path: string, [uid, gid]: Owner): Promise<void> =>
  lchown(path, uid, gid)
    .catch(() => lchown(path, -1, gid))
    .catch(() => {});

/** `items` is sorted by path. */
export async function stage(staging: string, items: StagedEntry[], source: ContentSource): Promise<void> {
  const newDir = join(staging, 'new');
  await mkdir(staging, { mode: 0o700 });
  // If this process is killed, `git add` must ignore the directory until the next command removes it.
  await writeFile(join(staging, '.gitignore'), '*\n');
  await mkdir(join(staging, 'old'));
  await mkdir(newDir);
  // Derive the umask from a new directory. Node can read it only by briefly changing it for every thread.
  const umaskAllows = (await stat(newDir)).mode & 0o777;

  const createdDirs = new Set(['']);
  for (const { path, entry, isNew } of items) {
    if (!createdDirs.has(parentOf(path))) await mkdir(join(newDir, parentOf(path)), { recursive: true });
    createdDirs.add(parentOf(path));
    if (entry.kind !== 'directory') continue;
    await mkdir(join(newDir, path), { mode: entry.mode | 0o700 });
    if (!isNew) await chmod(join(newDir, path), entry.mode | 0o700);
    createdDirs.add(path);
  }

  await forEachInBatches(items, async ({ path, entry, owner, isNew }) => {
    const staged = join(newDir, path);
    if (entry.kind === 'link') await symlink(entry.target, staged);
    if (entry.kind === 'file') {
      await copyContent(source, entry, staged);
      // The old file is about to be replaced, so a power failure must not leave an empty file in its place.
      if (owner) {
        await using file = await open(staged);
        await file.sync();
      }
      await chmod(staged, isNew ? entry.mode & umaskAllows : entry.mode);
    }
    if (owner) await setOwner(staged, owner);
  });
}

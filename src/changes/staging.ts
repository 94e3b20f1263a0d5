/** Writes a change set's new files beside their destination, so that renames alone can put them in place. */
import { chmod, copyFile, lchown, mkdir, open, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type FileEntry, type FsEntry, parentOf } from '../broker/files/fs-entry.ts';
import { forEachInBatches } from '../concurrency.ts';
import type { Owner } from './change-set.ts';

/** The path of a file that has this content. */
export type ContentSource = (entry: FileEntry) => string | Promise<string>;

export interface StagedEntry {
  path: string;
  entry: FsEntry;
  /** That of the file which it replaces, or of what it restores. */
  owner?: Owner;
  /** Whether the umask applies to its mode, as it does to anything that a skill has created. */
  isNew: boolean;
}

export async function copyContent(source: ContentSource, entry: FileEntry, destination: string): Promise<void> {
  if (entry.bytes === 0) await writeFile(destination, '', { mode: 0o600 });
  else await copyFile(await source(entry), destination);
}

async function syncFile(path: string): Promise<void> {
  await using file = await open(path);
  await file.sync();
}

/** Only root may give a file away. Anyone else can still keep its group, which its mode was chosen for. */
const setOwner = (path: string, [uid, gid]: Owner): Promise<void> =>
  lchown(path, uid, gid)
    .catch(() => lchown(path, -1, gid))
    .catch(() => {});

/** `items` is sorted by path. */
export async function stage(staging: string, items: StagedEntry[], source: ContentSource): Promise<void> {
  const newDir = join(staging, 'new');
  await mkdir(staging, { mode: 0o700 });
  // Should this process be killed, `git add` must not pick the folder up before the next command has removed it.
  await writeFile(join(staging, '.gitignore'), '*\n');
  await mkdir(join(staging, 'old'));
  await mkdir(newDir);
  // Node can read the umask only by changing it for a moment, in every thread.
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
      // The old file is about to go, so a loss of power must not leave an empty one in its place.
      if (owner) await syncFile(staged);
      await chmod(staged, isNew ? entry.mode & umaskAllows : entry.mode);
    }
    if (owner) await setOwner(staged, owner);
  });
}

/** Writes a change set's new files to a staging directory, from which renames can put them in place. */
import {
  chmodSync,
  closeSync,
  constants,
  fsync,
  lchownSync,
  mkdirSync,
  openSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { copyFile, mkdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Content } from '../broker/files/content.ts';
import { type FileEntry, type FsEntry, parentOf } from '../broker/files/fs-entry.ts';
import { forEachInBatches, timeSliced } from '../concurrency.ts';
import { tryOrUndefined } from '../errors.ts';
import type { Owner } from './change-set.ts';

/** Returns this entry's content. */
export type ContentSource = (entry: FileEntry) => Content | Promise<Content>;

export interface StagedEntry {
  path: string;
  entry: FsEntry;
  /** The owner of the file that this one replaces or restores. */
  owner?: Owner;
  /** Whether the umask applies to the mode, as it does for anything that a skill has created. */
  isNew: boolean;
}

/** Only root may change a file's owner. Other users can still keep its group, which the mode was chosen for. */
function setOwner(path: string, [uid, gid]: Owner): void {
  try {
    lchownSync(path, uid, gid);
  } catch {
    tryOrUndefined(() => lchownSync(path, -1, gid));
  }
}

export async function flushFile(path: string): Promise<void> {
  const descriptor = openSync(path, 'r');
  await promisify(fsync)(descriptor).finally(() => closeSync(descriptor));
}

/** `items` is sorted by path. */
export async function stage(
  staging: string,
  items: StagedEntry[],
  source: ContentSource,
  signal?: AbortSignal,
): Promise<void> {
  const newDir = join(staging, 'new');
  await mkdir(staging, { mode: 0o700 });
  // If this process is killed, `git add` must ignore the directory until the next command removes it.
  await writeFile(join(staging, '.gitignore'), '*\n');
  await mkdir(join(staging, 'old'));
  await mkdir(newDir);
  // Derive the umask from a new directory. Node can read it only by briefly changing it for every thread.
  const umaskAllows = (await stat(newDir)).mode & 0o777;

  const createdDirs = new Set(['']);
  const unfinished: (StagedEntry & { entry: FileEntry; copyOf?: string })[] = [];
  for await (const item of timeSliced(items, signal)) {
    const { path, entry, owner, isNew } = item;
    const staged = `${newDir}/${path}`;
    if (!createdDirs.has(parentOf(path))) mkdirSync(join(newDir, parentOf(path)), { recursive: true });
    createdDirs.add(parentOf(path));
    if (entry.kind === 'file') {
      const content = entry.bytes === 0 ? Buffer.alloc(0) : await source(entry);
      const isFinal = isNew && !owner;
      if (typeof content === 'string') unfinished.push({ ...item, entry, copyOf: content });
      else writeFileSync(staged, content, { flag: 'wx', mode: isFinal ? entry.mode & umaskAllows : 0o600 });
      if (typeof content !== 'string' && !isFinal) unfinished.push({ ...item, entry });
      continue;
    }
    if (entry.kind === 'link') symlinkSync(entry.target, staged);
    else {
      mkdirSync(staged, { mode: entry.mode | 0o700 });
      if (!isNew) chmodSync(staged, entry.mode | 0o700);
      createdDirs.add(path);
    }
    if (owner) setOwner(staged, owner);
  }

  const finish = async ({ path, entry, owner, isNew, copyOf }: (typeof unfinished)[number]) => {
    const staged = `${newDir}/${path}`;
    if (copyOf) await copyFile(copyOf, staged, constants.COPYFILE_EXCL);
    // The old file is about to be replaced, so a power failure must not leave an empty file in its place.
    if (owner) await flushFile(staged);
    chmodSync(staged, isNew ? entry.mode & umaskAllows : entry.mode);
    if (owner) setOwner(staged, owner);
  };
  await forEachInBatches(unfinished, finish, signal);
}

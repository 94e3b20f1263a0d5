/**
 * A folder that lasts from call to call. On the host it is an index, and each content under its hash: no name, mode or
 * link that a skill chose reaches the file system.
 */
import { createWriteStream } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { codeOf } from '../../../errors.ts';
import { type Limits, limitError } from '../../../policy/limits.ts';
import { copyIn, type FileRecord } from '../bring-in.ts';
import type { Stock, StockedFile } from '../stock.ts';
import { type FileTree, HOME, type Root } from '../tree.ts';
import { Damaged, INDEX, readIndex, writeIndex } from './index-file.ts';
import { editsOf, filesOf, type KeptFile, type Listing, limitPassedBy, merge, parentOf } from './listing.ts';
import { LOCK, lock } from './lock.ts';

/** One call's use of it. */
export interface KeptFolder {
  root: Root;
  /** On the host. */
  folder: string;
  /** What it held when the call began. `load` sets this. */
  loaded: Listing;
}

/** A disk flushes several files in the time of one. */
const AT_ONCE = 16;

const hashesIn = (listing: Listing) => new Set(filesOf(listing).map(({ sha256 }) => sha256));

async function loadFile(folder: string, tree: FileTree, path: string, file: KeptFile, root: Root): Promise<void> {
  // Some programs refuse a file of theirs in HOME that others could read.
  const mode = (file.executable ? 0o755 : 0o644) & (root === HOME ? 0o700 : 0o777);
  const copy = await copyIn(tree, join(folder, file.sha256), path, { size: file.bytes, mode }).catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (copy?.sha256 !== file.sha256) throw new Damaged('one of its files is missing or damaged');
}

/** What is in the tree already wins. Returns the files that went in. */
export async function load(kept: KeptFolder, tree: FileTree, signal: AbortSignal): Promise<FileRecord[]> {
  const { folder, root } = kept;
  using _lock = await lock(folder, signal);
  kept.loaded = await readIndex(folder);
  const files: FileRecord[] = [];
  const replaced = new Set<string>();
  tree.kept.add(root);
  for (const [path, entry] of kept.loaded) {
    signal.throwIfAborted();
    const place = replaced.has(parentOf(path)) ? undefined : tree.place(`${root}/${path}`);
    if (!place || place.node?.kind === 'file') replaced.add(path);
    else if (place.node) continue;
    else if (entry === 'folder') tree.create(place, 'directory', 0o755);
    else {
      await loadFile(folder, tree, place.path, entry, root);
      files.push({ path, bytes: entry.bytes, sha256: entry.sha256 });
    }
  }
  return files;
}

async function sweep(folder: string, listing: Listing): Promise<void> {
  const wanted = hashesIn(listing).add(INDEX).add(LOCK);
  for (const name of await readdir(folder)) if (!wanted.has(name)) await rm(join(folder, name), { force: true });
}

/** Nothing reads a content until the index names it, so it needs no draft. */
async function writeContents(folder: string, files: StockedFile[], signal: AbortSignal): Promise<void> {
  const write = async ({ sha256, open }: StockedFile) =>
    pipeline(open(), createWriteStream(join(folder, sha256), { mode: 0o600, flush: true }), { signal });
  for (let at = 0; at < files.length; at += AT_ONCE) {
    // No write may still be under way when the lock is let go.
    for (const result of await Promise.allSettled(files.slice(at, at + AT_ONCE).map(write)))
      if (result.status === 'rejected') throw result.reason;
  }
}

/** Stores how `stock` differs from what was `loaded`, on top of what other calls have stored since: all of it, or none. */
export async function save(
  { folder, loaded }: KeptFolder,
  stock: Stock,
  limits: Limits,
  signal: AbortSignal,
): Promise<void> {
  const edits = editsOf(loaded, stock);
  if (!edits) return;
  using _lock = await lock(folder, signal);
  let current = await readIndex(folder);
  const merged = merge(current, edits);
  const limit = limitPassedBy(merged, limits);
  if (limit)
    throw limitError(limit, limits, `It would ${limit === 'disk' ? 'take more room' : 'have more entries'} than`);

  const stored = hashesIn(current);
  const written = edits.written.flatMap(([path]) => stock.files.get(path) ?? []);
  const missing = new Map(written.flatMap((file) => (stored.has(file.sha256) ? [] : [[file.sha256, file] as const])));
  // First too, or saves that are killed one after another would each leave their contents behind.
  await sweep(folder, current);
  try {
    await writeContents(folder, [...missing.values()], signal);
    await writeIndex(folder, merged);
    current = merged;
  } finally {
    // The next save takes what this cannot.
    await sweep(folder, current).catch(() => {});
  }
}

/**
 * A folder that lasts from call to call. On the host it is an index, and each content under its hash: no name, mode or
 * link that a skill chose reaches the file system.
 */
import { createWriteStream } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { inBatches } from '../../../concurrency.ts';
import { codeOf } from '../../../errors.ts';
import { type Limits, limitError } from '../../../policy/limits.ts';
import { copyIn, type FileRecord } from '../bring-in.ts';
import { describeLink, parentOf } from '../entries.ts';
import type { FileNode } from '../nodes.ts';
import { contentOf, type ScannedFiles } from '../scan.ts';
import { type FileTree, HOME, type Root } from '../tree.ts';
import { Damaged, INDEX, readIndex, writeIndex } from './index-file.ts';
import { editsOf, filesOf, isFile, type KeptFile, type Listing, limitPassedBy, merge } from './listing.ts';
import { LOCK, lock } from './lock.ts';

/** One call's use of it. */
export interface KeptFolder {
  root: Root;
  /** On the host. */
  folder: string;
  /** What it held when the call began. `load` sets this. */
  loaded: Listing;
}

const hashesIn = (listing: Listing) => new Set(filesOf(listing).map(({ sha256 }) => sha256));

async function loadFile(folder: string, tree: FileTree, path: string, file: KeptFile, root: Root): Promise<void> {
  // Some programs refuse a file of theirs in HOME that others could read.
  const mode = (file.executable ? 0o755 : 0o644) & (root === HOME ? 0o700 : 0o777);
  const copy = await copyIn(tree, join(folder, file.sha256), path, { size: file.bytes, mode }).catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (copy?.sha256 !== file.sha256) throw new Damaged('one of its files is missing or damaged');
  tree.originals.set(path, { entry: { kind: 'file', ...copy, mode } });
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
    if (!place || (place.node && place.node.kind !== 'directory')) replaced.add(path);
    else if (place.node) continue;
    else if (entry === 'folder') {
      const { mode } = tree.create(place, 'directory', 0o755);
      tree.originals.set(place.path, { entry: { kind: 'directory', mode } });
    } else if (!isFile(entry)) {
      tree.link(place, entry.link);
      tree.originals.set(place.path, { entry: { kind: 'link', target: entry.link } });
      files.push({ path, ...describeLink(entry.link) });
    } else {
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

/** Stores how `files` differ from what was `loaded`, on top of what other calls have stored since: all of it, or none. */
export async function save(
  { folder, loaded }: KeptFolder,
  tree: FileTree,
  files: ScannedFiles,
  limits: Limits,
  signal: AbortSignal,
): Promise<void> {
  const edits = editsOf(loaded, files);
  if (!edits) return;
  using _lock = await lock(folder, signal);
  let current = await readIndex(folder);
  const merged = merge(current, edits);
  const limit = limitPassedBy(merged, limits);
  if (limit)
    throw limitError(limit, limits, `It would ${limit === 'disk' ? 'take more room' : 'have more entries'} than`);

  const stored = hashesIn(current);
  const missing = new Map<string, FileNode>();
  for (const [path, entry] of edits.written) {
    const node = files.get(path)?.node;
    if (isFile(entry) && node?.kind === 'file' && !stored.has(entry.sha256)) missing.set(entry.sha256, node);
  }
  // First too, or saves that are killed one after another would each leave their contents behind.
  await sweep(folder, current);
  try {
    // Nothing reads a content until the index names it, so it needs no draft.
    await inBatches([...missing], async ([sha256, node]) =>
      pipeline(contentOf(tree, node), createWriteStream(join(folder, sha256), { mode: 0o600, flush: true }), {
        signal,
      }),
    );
    await writeIndex(folder, merged);
    current = merged;
  } finally {
    // The next save takes what this cannot.
    await sweep(folder, current).catch(() => {});
  }
}

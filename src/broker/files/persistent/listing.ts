/** Lists the contents of a persistent directory, and merges one call's changes with those of others. No I/O. */
import { isDeepStrictEqual } from 'node:util';
import type { Limits } from '../../../policy/limits.ts';
import { KB } from '../../../units.ts';
import { OWNER_EXECUTE, parentOf } from '../fs-entry.ts';
import type { ScannedFiles } from '../scan.ts';

export interface ListedFile {
  bytes: number;
  sha256: string;
  executable: boolean;
}

export type ListedItem = ListedFile | { link: string } | 'folder';
/** Keyed by relative path. Every directory is listed, before its contents. */
export type Listing = Map<string, ListedItem>;

export interface ListingDiff {
  updated: [path: string, entry: ListedItem][];
  removed: [path: string, entry: ListedItem][];
}

/** In a container, and on most disks, a file occupies a multiple of this. */
const PAGE_BYTES = 4 * KB;

export const isFile = (entry: ListedItem): entry is ListedFile => typeof entry === 'object' && 'sha256' in entry;

export const listFiles = (listing: Listing): ListedFile[] => [...listing.values()].filter(isFile);

/** Adds missing parent directories, and drops the items whose parent is not a directory. */
function normalizeListing(entries: Map<string, ListedItem>): Listing {
  const listing: Listing = new Map();
  const add = (path: string): ListedItem | undefined => {
    const parent = parentOf(path);
    if (parent && (listing.get(parent) ?? add(parent)) !== 'folder') return undefined;
    return listing.set(path, entries.get(path) ?? 'folder').get(path);
  };
  for (const path of [...entries.keys()].sort()) add(path);
  return listing;
}

/** Returns undefined if the run changed nothing. */
export function diffListing(loaded: Listing, files: ScannedFiles): ListingDiff | undefined {
  const afterRun: Listing = new Map();
  for (const [path, { entry, node }] of files) {
    if (entry.kind === 'file')
      afterRun.set(path, { bytes: entry.bytes, sha256: entry.sha256, executable: (entry.mode & OWNER_EXECUTE) !== 0 });
    else afterRun.set(path, node.kind === 'link' ? { link: node.target } : 'folder');
  }
  const updated = [...afterRun].filter(([path, entry]) => !isDeepStrictEqual(entry, loaded.get(path)));
  const removed = [...loaded].filter(([path]) => !afterRun.has(path));
  return updated.length + removed.length > 0 ? { updated, removed } : undefined;
}

/** If two calls change one path, the later save wins. A removed directory stays if another call added to it. */
export function applyDiff(current: Listing, { updated, removed }: ListingDiff): Listing {
  const entries = new Map(current);
  for (const [path, entry] of removed)
    if ((entries.get(path) === 'folder') === (entry === 'folder')) entries.delete(path);
  for (const [path, entry] of updated) {
    entries.set(path, entry);
    for (let ancestor = parentOf(path); ancestor && entries.get(ancestor) !== 'folder'; ancestor = parentOf(ancestor))
      entries.set(ancestor, 'folder');
  }
  return normalizeListing(entries);
}

/** Returns the limit that would stop any backend from loading this listing, if there is one. */
export function findExceededLimit(listing: Listing, limits: Limits): 'disk' | 'files' | undefined {
  const sizes = listFiles(listing).map(({ bytes }) => bytes);
  const isOver = (unit: number) =>
    sizes.reduce((sum, bytes) => sum + Math.ceil(bytes / unit), 0) > Math.ceil(limits.disk / unit);
  if (isOver(1) || isOver(PAGE_BYTES)) return 'disk';
  return listing.size > limits.files ? 'files' : undefined;
}

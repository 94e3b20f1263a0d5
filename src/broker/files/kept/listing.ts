/** What a kept folder holds, and how one call's changes join those of others. It does no I/O. */
import { isDeepStrictEqual } from 'node:util';
import type { Limits } from '../../../policy/limits.ts';
import { KB } from '../../../units.ts';
import { OWNER_EXECUTE, parentOf } from '../entries.ts';
import type { ScannedFiles } from '../scan.ts';

export interface KeptFile {
  bytes: number;
  sha256: string;
  executable: boolean;
}

export type Entry = KeptFile | { link: string } | 'folder';
/** By relative path. Every folder is in it, and comes before what it holds. */
export type Listing = Map<string, Entry>;

export interface Edits {
  written: [path: string, entry: Entry][];
  removed: [path: string, entry: Entry][];
}

/** What a file takes in a container, and on most disks, is a multiple of this. */
const PAGE = 4 * KB;

export const isFile = (entry: Entry): entry is KeptFile => typeof entry === 'object' && 'sha256' in entry;

export const filesOf = (listing: Listing): KeptFile[] => [...listing.values()].filter(isFile);

/** Adds the folders that are missing, and leaves out what would lie below a file. */
function wellFormed(entries: Map<string, Entry>): Listing {
  const listing: Listing = new Map();
  const add = (path: string): Entry | undefined => {
    const parent = parentOf(path);
    if (parent && (listing.get(parent) ?? add(parent)) !== 'folder') return undefined;
    return listing.set(path, entries.get(path) ?? 'folder').get(path);
  };
  for (const path of [...entries.keys()].sort()) add(path);
  return listing;
}

/** Undefined if the run has left all as it was. */
export function editsOf(loaded: Listing, files: ScannedFiles): Edits | undefined {
  const left: Listing = new Map();
  for (const [path, { entry, node }] of files) {
    if (entry.kind === 'file')
      left.set(path, { bytes: entry.bytes, sha256: entry.sha256, executable: (entry.mode & OWNER_EXECUTE) !== 0 });
    else left.set(path, node.kind === 'link' ? { link: node.target } : 'folder');
  }
  const written = [...left].filter(([path, entry]) => !isDeepStrictEqual(entry, loaded.get(path)));
  const removed = [...loaded].filter(([path]) => !left.has(path));
  return written.length + removed.length > 0 ? { written, removed } : undefined;
}

/** Of two calls that touch one path, the later to save wins. A removed folder stays for what another has put in it. */
export function merge(current: Listing, { written, removed }: Edits): Listing {
  const entries = new Map(current);
  for (const [path, entry] of removed)
    if ((entries.get(path) === 'folder') === (entry === 'folder')) entries.delete(path);
  for (const [path, entry] of written) {
    entries.set(path, entry);
    for (let above = parentOf(path); above && entries.get(above) !== 'folder'; above = parentOf(above))
      entries.set(above, 'folder');
  }
  return wellFormed(entries);
}

/** The limit under which one of the backends could not load it, if any. */
export function limitPassedBy(listing: Listing, limits: Limits): 'disk' | 'files' | undefined {
  const sizes = filesOf(listing).map(({ bytes }) => bytes);
  const isOver = (unit: number) =>
    sizes.reduce((sum, bytes) => sum + Math.ceil(bytes / unit), 0) > Math.ceil(limits.disk / unit);
  if (isOver(1) || isOver(PAGE)) return 'disk';
  return listing.size > limits.files ? 'files' : undefined;
}

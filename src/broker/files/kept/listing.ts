/** What a kept folder holds, and how one call's changes join those of others. It does no I/O. */
import type { Limits } from '../../../policy/limits.ts';
import { KB } from '../../../units.ts';
import type { Stock } from '../stock.ts';

export interface KeptFile {
  bytes: number;
  sha256: string;
  executable: boolean;
}

export type Entry = KeptFile | 'folder';
/** By relative path. Every folder is in it, and comes before what it holds. */
export type Listing = Map<string, Entry>;

export interface Edits {
  written: [path: string, entry: Entry][];
  removed: [path: string, entry: Entry][];
}

/** What a file takes in a container, and on most disks, is a multiple of this. */
const PAGE = 4 * KB;

/** Empty for a path at the top. */
export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

export const isSame = (one: Entry, other: Entry | undefined): boolean =>
  typeof one === 'object' && typeof other === 'object'
    ? one.sha256 === other.sha256 && one.executable === other.executable
    : one === other;

export const filesOf = (listing: Listing): (KeptFile & { path: string })[] =>
  [...listing].flatMap(([path, entry]) => (entry === 'folder' ? [] : [{ path, ...entry }]));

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
export function editsOf(loaded: Listing, { files, emptyFolders }: Stock): Edits | undefined {
  const entries = new Map<string, Entry>(emptyFolders.map((path) => [path, 'folder']));
  for (const [path, { bytes, sha256, executable }] of files) entries.set(path, { bytes, sha256, executable });
  const left = wellFormed(entries);
  const written = [...left].filter(([path, entry]) => !isSame(entry, loaded.get(path)));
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

/**
 * Passes the files in the working directory, HOME and TMPDIR from one run to the next, as the runs of a review need.
 * They are held in memory, so no name or content that a skill chose reaches the host's file system or outlives the review.
 */
import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { isAtOrBelow } from '../../paths.ts';
import { HOME_DIR, TMP_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import { MB } from '../../units.ts';
import { findEdits } from './edits.ts';
import type { FsEntry } from './fs-entry.ts';
import { scanFiles } from './scan.ts';
import { isPathTooLong, type VirtualFs } from './virtual-fs.ts';

export const SHARED_ROOTS = [WORK_DIR, HOME_DIR, TMP_DIR];
export const SHARED_FILE_LIMITS = { disk: 64 * MB, files: 5000 };

interface SharedEntry {
  entry: FsEntry;
  content?: Buffer;
  /** No run has made it, so it gives way to the caller's own file. */
  isSample?: boolean;
}

export class SharedFiles {
  /** Whether a run has left more than `SHARED_FILE_LIMITS`, so that the next one lacks some of it. */
  hasOverflowed = false;
  /** By absolute path. Every parent below a root is a directory in this map, and comes first. */
  readonly #entries = new Map<string, SharedEntry>();
  readonly #excluded: string[];
  #bytes = 0;

  /** Each run gets the files at the `excluded` paths from elsewhere, so nothing may take their place. */
  constructor(excluded: string[] = []) {
    this.#excluded = excluded;
  }

  get usage(): typeof SHARED_FILE_LIMITS {
    return { disk: this.#bytes, files: this.#entries.size };
  }

  /** An empty directory does not count. */
  hasContentAt(path: string): boolean {
    const kind = this.#entries.get(path)?.entry.kind;
    return kind === 'file' || kind === 'link' || this.#entries.keys().some((key) => key.startsWith(`${path}/`));
  }

  clone(): SharedFiles {
    const copy = new SharedFiles(this.#excluded);
    for (const [path, shared] of this.#entries) copy.#entries.set(path, shared);
    copy.#bytes = this.#bytes;
    return copy;
  }

  /** Adds a file with its parents. It replaces only another sample, and is left out if its path cannot be used. */
  addSample(path: string, content: Buffer): void {
    const existing = this.#entries.get(path);
    if (existing && !existing.isSample) return;
    this.#remove(path);
    const entry = { kind: 'file', bytes: content.length, sha256: hash('sha256', content), mode: 0o644 } as const;
    this.#set(path, { entry, content, isSample: true });
  }

  /** Returns undefined unless the file is a sample that no run has changed. */
  readSample(path: string): Buffer | undefined {
    const shared = this.#entries.get(path);
    return shared?.isSample ? shared.content : undefined;
  }

  removeSample(path: string): void {
    if (this.readSample(path)) this.#remove(path);
  }

  /** Call this after the caller's own files are in `vfs`. What an earlier run has made of such a file replaces it. */
  loadInto(vfs: VirtualFs): void {
    vfs.sharedRoots = [HOME_DIR, TMP_DIR];
    for (const [path, { entry, content, isSample }] of this.#entries) {
      // A name may be too long, and one of the caller's files may be where a directory was.
      const location = tryOrUndefined(() => vfs.locate(path));
      if (location?.path !== path || location.node?.kind === 'directory') continue;
      if (location.node && (isSample || entry.kind === 'directory')) continue;
      if (location.node) vfs.removeRecursively(location);
      const free = { ...location, node: undefined };
      if (entry.kind === 'link') vfs.link(free, entry.target);
      else if (entry.kind === 'directory') vfs.create(free, 'directory', entry.mode);
      else if (content) {
        const file = vfs.create(free, 'file', entry.mode);
        vfs.write(file, path, 0, content);
        file.sha256 = entry.sha256;
      }
      vfs.originals.set(path, { ...vfs.originals.get(path), entry });
    }
  }

  async saveFrom(vfs: VirtualFs): Promise<void> {
    for (const root of SHARED_ROOTS) {
      const files = await scanFiles(vfs, root);
      for (const { path, entry } of findEdits(vfs, root, files)) {
        const [absolute, node] = [`${root}/${path}`, files.get(path)?.node];
        this.#remove(absolute);
        if (!entry || !this.#hasRoomFor(entry)) continue;
        const content = node?.kind === 'file' ? Buffer.from(vfs.read(node, 0, node.size)) : undefined;
        // The agent must be able to fill a directory.
        this.#set(absolute, { entry: entry.kind === 'directory' ? { ...entry, mode: 0o755 } : entry, content });
      }
    }
  }

  #hasRoomFor(entry: FsEntry): boolean {
    const bytes = this.#bytes + (entry.kind === 'file' ? entry.bytes : 0);
    const hasRoom = bytes <= SHARED_FILE_LIMITS.disk && this.#entries.size < SHARED_FILE_LIMITS.files;
    this.hasOverflowed ||= !hasRoom;
    return hasRoom;
  }

  #set(path: string, shared: SharedEntry): void {
    const root = SHARED_ROOTS.find((each) => path.startsWith(`${each}/`));
    const isInTheWay = (excluded: string) =>
      isAtOrBelow(excluded, path) || (shared.entry.kind !== 'directory' && isAtOrBelow(path, excluded));
    if (!root || isPathTooLong(path) || this.#excluded.some(isInTheWay)) return;
    const parent = posix.dirname(path);
    if (!this.#entries.has(parent)) this.#set(parent, { entry: { kind: 'directory', mode: 0o755 } });
    if (parent !== root && this.#entries.get(parent)?.entry.kind !== 'directory') return;
    if (!this.#hasRoomFor(shared.entry)) return;
    this.#entries.set(path, shared);
    this.#bytes += shared.content?.length ?? 0;
  }

  #remove(path: string): void {
    const isDir = this.#entries.get(path)?.entry.kind === 'directory';
    for (const each of isDir ? this.#entries.keys().filter((key) => isAtOrBelow(path, key)) : [path]) {
      this.#bytes -= this.#entries.get(each)?.content?.length ?? 0;
      this.#entries.delete(each);
    }
  }
}

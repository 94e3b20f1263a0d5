/**
 * One run's view of the user's project: the host's files without the hidden ones. It reads on demand, and remembers
 * each listing and each file's status from their first use, so that later changes on the host can be noticed. All paths
 * are absolute, and are the same on the host and in the sandbox.
 */
import { type Dirent, fstatSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { timeSliced } from '../../concurrency.ts';
import { getErrorCode, tryOrUndefined } from '../../errors.ts';
import { isAtOrBelow } from '../../paths.ts';
import { MB } from '../../units.ts';
import { FileError } from '../files/errors.ts';
import type { FsEntry } from '../files/fs-entry.ts';
import type { PathAlias } from './aliases.ts';
import { GitView, type Substitute } from './git/view.ts';
import { findHardLinkedFiles, toFileId } from './hard-links.ts';
import { createGlobMatcher, isThirdParty, USUAL_SECRETS } from './hidden-paths.ts';
import { type HidingOptions, HidingRules } from './hiding-rules.ts';
import { lstat, openFile, readEntries, readTree, useAndClose, withEntry } from './host-reads.ts';

export type EntryKind = FsEntry['kind'];

export interface WorkspaceOptions extends HidingOptions {
  /** Where the call starts: `dir`, or a folder in it. */
  cwd: string;
  aliases?: PathAlias[];
  warn?(message: string): void;
}

export interface WorkspaceScan {
  hidden: string[];
  /** Paths that do not exist yet. An overlay is a live view, so it covers them in advance. */
  anticipated: string[];
  substitutes: Map<string, Buffer>;
  /** Entries whose names are not UTF-8. They cannot be named here, so a folder among them was not searched for secrets. */
  invalidNames: string[];
  /** The number of visible entries. */
  entryCount: number;
}

interface Listing {
  visible: Map<string, EntryKind>;
  /** Why each other entry is not visible. `omitted`: a copy skipped it. `special`: a socket, a pipe or a device. */
  unseen: Map<string, 'hidden' | 'omitted' | 'special' | 'invalid-name'>;
}

/** How much of git's files is read in all. They stay in memory, and a project can hold any number of repositories. */
const MAX_GIT_BYTES = 256 * MB;

/** Each of these folders, the shallowest first, adds a few entries to an overlay's mask. */
const MAX_ANTICIPATING_DIRS = 32;

const kindOf = (entry: Dirent | Stats): EntryKind | undefined =>
  entry.isFile() ? 'file' : entry.isDirectory() ? 'directory' : entry.isSymbolicLink() ? 'link' : undefined;
const toStamp = ({ ino, size, mtimeMs, ctimeMs }: Stats) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

function listSubdirs(dir: string, listing: Listing | undefined): string[] {
  const subdirs: string[] = [];
  for (const [name, kind] of listing?.visible ?? []) if (kind === 'directory') subdirs.push(`${dir}/${name}`);
  return subdirs;
}

export class Workspace {
  readonly dir: string;
  readonly cwd: string;
  /** The repository's git directory, if that is outside `dir`. */
  readonly gitDir: string | undefined;
  /** `dir`, and its repository's git directory if that is outside. */
  readonly roots: string[];
  /** Other spellings of its folders, which work on the host and not in the sandbox. */
  readonly aliases: PathAlias[];
  readonly git: GitView;
  readonly rules: HidingRules;
  readonly #warn: WorkspaceOptions['warn'];
  readonly #listings = new Map<string, Listing>();
  readonly #stats = new Map<string, Stats | undefined>();
  #allDirs: string[] | undefined;
  #hardLinkedSecrets: Set<string> | undefined;
  #remainingGitBytes = MAX_GIT_BYTES;
  #scannedAt = Number.POSITIVE_INFINITY;

  constructor(options: WorkspaceOptions) {
    this.dir = options.dir;
    this.cwd = options.cwd;
    const isHidden = createGlobMatcher(options.hide, { ignoresCase: true })('.git');
    this.git = new GitView(options.dir, this, { isHidden });
    this.gitDir = this.git.outside?.common;
    this.roots = this.gitDir ? [options.dir, this.gitDir] : [options.dir];
    this.aliases = options.aliases ?? [];
    this.rules = new HidingRules(options, this.gitDir);
    this.#warn = options.warn;
  }

  /** Whether the path is one of the roots or is below one. It need not exist. */
  contains(path: string): boolean {
    return this.roots.some((root) => isAtOrBelow(root, path));
  }

  /** Empty unless `dir` is a visible folder of the workspace. */
  list(dir: string): ReadonlyMap<string, EntryKind> {
    return this.#getListing(dir)?.visible ?? new Map();
  }

  /** The paths in `dir` that the skill cannot see. */
  listUnseen(dir: string): string[] {
    return Array.from(this.#getListing(dir)?.unseen.keys() ?? [], (name) => `${dir}/${name}`);
  }

  /** Undefined unless the skill can see the path. No link on the way is followed. */
  kindOf(path: string): EntryKind | undefined {
    if (this.roots.includes(path)) return 'directory';
    return this.contains(path) ? this.list(dirname(path)).get(basename(path)) : undefined;
  }

  /** Whether the path, or a folder above it, exists and is hidden. */
  isHidden(path: string): boolean {
    if (!this.contains(path) || this.roots.includes(path)) return false;
    return this.#getListing(dirname(path))?.unseen.get(basename(path)) === 'hidden' || this.isHidden(dirname(path));
  }

  /** Like `isHidden`, but also true of what a copy has skipped, and of a socket. */
  isUnseen(path: string): boolean {
    if (!this.contains(path) || this.roots.includes(path)) return false;
    return this.#getListing(dirname(path))?.unseen.has(basename(path)) || this.isUnseen(dirname(path));
  }

  /** Whether the names alone would hide the path. Unlike `isHidden`, this does not tell whether it exists. */
  isHiddenByName(path: string): boolean {
    return this.contains(path) && !this.roots.includes(path) && this.rules.isHiddenByName(path);
  }

  isOmitted(path: string): boolean {
    return this.#listings.get(dirname(path))?.unseen.get(basename(path)) === 'omitted';
  }

  /** Records that a copy of the workspace has skipped the path. */
  omit(path: string): void {
    this.#conceal(path, 'omitted');
  }

  /** Also undefined if the entry has been removed or replaced since its folder was listed. */
  stat(path: string): Stats | undefined {
    const kind = this.kindOf(path);
    if (!kind) return undefined;
    if (!this.#stats.has(path)) {
      const stats = lstat(this.git.toStatPath(path));
      if (stats && this.#isLinkToSecret(stats)) return void this.#conceal(path, 'hidden');
      this.#stats.set(path, stats && kindOf(stats) === kind ? stats : undefined);
    }
    return this.#stats.get(path);
  }

  /** Whether the host's entry is still the one that the skill was shown. */
  isUnchanged(path: string): boolean {
    const [first, now] = [this.stat(path), lstat(path)];
    // An overlay shows files that have no recorded status. Their times tell whether they have changed since the scan.
    return first !== undefined && now !== undefined && toStamp(first) === toStamp(now) && now.ctimeMs < this.#scannedAt;
  }

  readLink(path: string): string {
    return withEntry(path, (pinned) => readlinkSync(pinned));
  }

  /** Returns a descriptor of a visible file, for reading. Check `findSubstitute` first. */
  open(path: string): number {
    if (!this.stat(path)) throw new FileError('ENOENT');
    return openFile(path);
  }

  /** Returns the host's content of a visible file, unless it is unreadable or larger than `maxBytes`. */
  readOriginal(path: string, maxBytes: number): Buffer | undefined {
    const read = (file: number) => (fstatSync(file).size <= maxBytes ? readFileSync(file) : undefined);
    return tryOrUndefined(() => useAndClose(this.open(path), read));
  }

  /** Reads a file whose content decides what the skill sees of it. One that is too large or unreadable is hidden. */
  readOrHide(path: string, maxBytes: number): Buffer | undefined {
    const bytes = this.readOriginal(path, Math.min(maxBytes, this.#remainingGitBytes));
    this.#remainingGitBytes -= bytes?.length ?? 0;
    if (bytes) return bytes;
    const name = JSON.stringify(relative(this.dir, path));
    if (this.stat(path))
      this.#warn?.(
        `git may fail in the sandbox. ${name} is hidden, because it is too large to check or cannot be read.`,
      );
    this.#conceal(path, 'hidden');
    return undefined;
  }

  findSubstitute(path: string): Substitute | undefined {
    return this.git.findSubstitute(path);
  }

  /**
   * A link or a git configuration in one folder can make a secret of a file in another. So a backend that reads on
   * demand must call this first. It lists the project's own folders, and reads the status of almost no file.
   */
  async findIndirectSecrets(signal: AbortSignal): Promise<void> {
    const dirs = [...this.roots];
    for await (const dir of timeSliced(dirs)) {
      signal.throwIfAborted();
      this.git.inspect(dir);
      for (const subdir of listSubdirs(dir, this.#getListing(dir)))
        if (!isThirdParty(relative(this.dir, subdir))) dirs.push(subdir);
    }
  }

  /** Lists every folder, to find all that an overlay must cover. It reads the status of almost no file. */
  async scan(signal: AbortSignal): Promise<WorkspaceScan> {
    this.#scannedAt = Date.now() + 1;
    const findUnlisted = (dir: string): string[] => {
      const listing = this.#listings.get(dir);
      return listing ? listSubdirs(dir, listing).flatMap(findUnlisted) : [dir];
    };
    await readTree(this.roots.flatMap(findUnlisted), (dir, read) => {
      signal.throwIfAborted();
      // A link that was found meanwhile may have hidden the folder.
      if (this.kindOf(dir) !== 'directory') return [];
      if (!this.#listings.has(dir)) this.#readListing(dir, read);
      return findUnlisted(dir);
    });
    if (this.#findHardLinkedSecrets().size > 0) {
      for await (const [dir, { visible }] of timeSliced(this.#listings))
        for (const [name, kind] of visible) if (kind === 'file') this.stat(`${dir}/${name}`);
    }
    const scan: WorkspaceScan = {
      hidden: [],
      anticipated: this.#anticipateSecrets(),
      substitutes: new Map(),
      invalidNames: [],
      entryCount: 0,
    };
    for await (const path of timeSliced(this.git.listCandidates())) {
      const { bytes, original } = this.findSubstitute(path) ?? {};
      if (bytes && bytes !== original) scan.substitutes.set(path, bytes);
    }
    for (const [dir, { visible, unseen }] of this.#listings) {
      scan.entryCount += visible.size;
      for (const [name, reason] of unseen)
        (reason === 'invalid-name' ? scan.invalidNames : scan.hidden).push(`${dir}/${name}`);
    }
    return { ...scan, hidden: [...new Set([...scan.hidden, ...this.git.listIndexLocks()])] };
  }

  listAllDirs(): string[] {
    if (this.#allDirs) return this.#allDirs;
    const dirs = [...this.roots];
    for (const dir of dirs) for (const subdir of listSubdirs(dir, this.#getListing(dir))) dirs.push(subdir);
    this.#allDirs = dirs;
    return dirs;
  }

  #anticipateSecrets(): string[] {
    const dirs = this.listAllDirs()
      .values()
      .filter((dir) => !/(^|\/)(\.|node_modules(\/|$))/.test(relative(this.dir, dir)));
    return [...new Set([this.cwd, ...dirs.take(MAX_ANTICIPATING_DIRS)])]
      .flatMap((dir) => USUAL_SECRETS.map((name) => `${dir}/${name}`))
      .filter((path) => !this.kindOf(path) && !this.isUnseen(path) && this.rules.isHiddenByName(path));
  }

  #getListing(dir: string): Listing | undefined {
    return this.#listings.get(dir) ?? (this.kindOf(dir) === 'directory' ? this.#readListing(dir) : undefined);
  }

  #readListing(dir: string, read = readEntries): Listing {
    const listing: Listing = { visible: new Map(), unseen: new Map() };
    let entries: Dirent[] = [];
    try {
      entries = read(dir);
    } catch (error) {
      const isInaccessible = /^E(ACCES|PERM|NOENT|NOTDIR|LOOP|NAMETOOLONG)$/.test(String(getErrorCode(error)));
      if (!isInaccessible || this.roots.includes(dir)) throw error;
      // A folder that cannot be listed may still let a file be opened by its name.
      this.#conceal(dir, 'hidden');
    }
    this.#listings.set(dir, listing);
    const hiddenLinks: string[] = [];
    for (const entry of entries) {
      const [{ name }, kind] = [entry, kindOf(entry)];
      const path = `${dir}/${name}`;
      if (name.includes('\ufffd') && !lstat(path)) listing.unseen.set(name, 'invalid-name');
      else if (!kind) listing.unseen.set(name, 'special');
      else if (!this.rules.mustHide(path, name, kind)) listing.visible.set(name, kind);
      else {
        listing.unseen.set(name, 'hidden');
        if (kind === 'link') hiddenLinks.push(path);
      }
    }
    for (const name of this.git.adjustListing(dir, listing.visible)) this.#conceal(`${dir}/${name}`, 'hidden');
    for (const target of hiddenLinks.flatMap((link) => this.rules.hideTarget(link) ?? []))
      this.#conceal(target, 'hidden');
    return listing;
  }

  #conceal(path: string, reason: 'hidden' | 'omitted'): void {
    const listing = this.#listings.get(dirname(path));
    if (listing?.visible.get(basename(path)) === 'directory') {
      this.#allDirs = undefined;
      if (reason === 'hidden') this.#forget(path);
    }
    if (listing?.visible.delete(basename(path))) listing.unseen.set(basename(path), reason);
  }

  /** A remembered listing would keep a hidden folder's entries visible. */
  #forget(dir: string): void {
    for (const subdir of listSubdirs(dir, this.#listings.get(dir))) this.#forget(subdir);
    this.#listings.delete(dir);
  }

  #isLinkToSecret(stats: Stats): boolean {
    return stats.isFile() && stats.nlink > 1 && this.#findHardLinkedSecrets().has(toFileId(stats));
  }

  /** Returns the ids of the hidden files that have another name somewhere. That takes a listing of every folder. */
  #findHardLinkedSecrets(): Set<string> {
    if (this.#hardLinkedSecrets) return this.#hardLinkedSecrets;
    const hidden = this.listAllDirs().flatMap((dir) => this.listUnseen(dir).filter((path) => this.isHidden(path)));
    const own = hidden.filter((path) => !isThirdParty(relative(this.dir, path)));
    // The state and the temp folder are among the others, and are too large to search.
    const files = [...this.rules.alwaysHidden].filter((path) => lstat(path)?.isFile());
    this.#hardLinkedSecrets = findHardLinkedFiles([...files, ...own]);
    return this.#hardLinkedSecrets;
  }
}

/**
 * One run's view of the user's project: the host's files without the hidden ones. It reads on demand, and remembers
 * each listing and each file's status from their first use, so that later changes on the host can be noticed. All paths
 * are absolute, and are the same on the host and in the sandbox.
 */
import {
  type Dirent,
  fstatSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { basename, dirname } from 'node:path';
import { timeSliced } from '../../concurrency.ts';
import { getErrorCode, tryOrUndefined } from '../../errors.ts';
import { isWithin, STAGING_PREFIX } from '../../paths.ts';
import { MB } from '../../units.ts';
import { FileError } from '../files/errors.ts';
import type { FsEntry } from '../files/fs-entry.ts';
import type { PathAlias } from './aliases.ts';
import { GitView, type Substitute } from './git/view.ts';
import { createGlobMatcher, isExample, isSecretDir, isSecretFile, leadsIntoFolder } from './hidden-paths.ts';
import { openFile, readTree, useAndClose, withDir, withEntry } from './host-reads.ts';

export type EntryKind = FsEntry['kind'];

export interface WorkspaceOptions {
  /** The project's folder. Like all these paths, it is a real path. */
  dir: string;
  /** Where the call starts: `dir`, or a folder in it. */
  cwd: string;
  aliases?: PathAlias[];
  /** The policy's globs. */
  hide: string[];
  show: string[];
  /** Paths that the operator has named for this call. They are shown although they look like secrets. */
  named: string[];
  /** The sandbox's own secrets and temporary files, which nothing can show. */
  privatePaths: string[];
}

export interface WorkspaceScan {
  hidden: string[];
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

/** Enough for a bundle of certificates with a key at its end. */
const KEY_SEARCH_BYTES = MB;

const kindOf = (entry: Dirent | Stats): EntryKind | undefined =>
  entry.isFile() ? 'file' : entry.isDirectory() ? 'directory' : entry.isSymbolicLink() ? 'link' : undefined;
const toFileId = ({ dev, ino }: Stats) => `${dev} ${ino}`;
const toStamp = ({ ino, size, mtimeMs, ctimeMs }: Stats) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
const readPinnedEntries = (dir: string) => withDir(dir, (pinned) => readdirSync(pinned, { withFileTypes: true }));
const lstat = (path: string) => tryOrUndefined(() => withEntry(path, (pinned) => lstatSync(pinned)));

/** Follows links, as a certificate often is one. The text only serves to decide, and never reaches the skill. */
function readStart(path: string): string {
  const read = (descriptor: number) => {
    const bytes = Buffer.allocUnsafe(Math.min(fstatSync(descriptor).size, KEY_SEARCH_BYTES));
    return bytes.toString('latin1', 0, readSync(descriptor, bytes));
  };
  return tryOrUndefined(() => useAndClose(openFile(realpathSync.native(path)), read)) ?? '';
}

function listSubdirs(dir: string, { visible }: Listing): string[] {
  const subdirs: string[] = [];
  for (const [name, kind] of visible) if (kind === 'directory') subdirs.push(`${dir}/${name}`);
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
  readonly #options: WorkspaceOptions;
  readonly #matchesHide: (path: string) => boolean;
  /** A glob such as `logs` or `config` is not meant for git's own files, so in `.git` only those that name it count. */
  readonly #matchesHideInGit: (path: string) => boolean;
  readonly #matchesShow: (path: string) => boolean;
  /** Paths that are hidden whatever their names are: the private ones, and the targets of hidden links. */
  readonly #alwaysHidden: Set<string>;
  readonly #listings = new Map<string, Listing>();
  readonly #stats = new Map<string, Stats | undefined>();
  #allDirs: string[] | undefined;
  #hardLinkedSecrets: Set<string> | undefined;
  #scannedAt = Number.POSITIVE_INFINITY;

  constructor(options: WorkspaceOptions) {
    this.dir = options.dir;
    this.cwd = options.cwd;
    this.#matchesHide = createGlobMatcher(options.hide, { ignoresCase: true });
    this.git = new GitView(options.dir, this, { isHidden: this.#matchesHide('.git') });
    this.gitDir = this.git.outside?.common;
    this.roots = this.gitDir ? [options.dir, this.gitDir] : [options.dir];
    this.aliases = options.aliases ?? [];
    this.#options = options;
    const gitGlobs = options.hide.filter((glob) => glob.includes('.git'));
    this.#matchesHideInGit = createGlobMatcher(gitGlobs, { ignoresCase: true });
    this.#matchesShow = createGlobMatcher(options.show, { ignoresCase: false });
    this.#alwaysHidden = new Set(options.privatePaths);
  }

  /** Whether the path is one of the roots or is below one. It need not exist. */
  contains(path: string): boolean {
    return this.roots.some((root) => `${path}/`.startsWith(`${root}/`));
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
    if (!this.contains(path) || this.roots.includes(path)) return false;
    const isInSecretDir = path.slice(this.dir.length).split('/').some(isSecretDir);
    return this.#isCovered(path, isInSecretDir || isSecretFile(basename(path), () => ''));
  }

  /** Whether the operator has asked for the path, or for something in it, by naming it or under `show`. */
  isRequested(path: string): boolean {
    const { named, show } = this.#options;
    const relative = path.slice(this.dir.length + 1);
    const isNamed = named.some((each) => isWithin(each, path) || isWithin(path, each));
    return isNamed || this.#matchesShow(relative) || show.some((glob) => leadsIntoFolder(glob, relative));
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

  /** Reads a file whose content decides what the skill sees of it. One that is too large or unreadable is hidden. */
  readOrHide(path: string, maxBytes: number): Buffer | undefined {
    const read = (file: number) => (fstatSync(file).size <= maxBytes ? readFileSync(file) : undefined);
    const bytes = tryOrUndefined(() => useAndClose(this.open(path), read));
    if (!bytes) this.#conceal(path, 'hidden');
    return bytes;
  }

  findSubstitute(path: string): Substitute | undefined {
    return this.git.findSubstitute(path);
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
      if (!this.#listings.has(dir)) this.#readListing(dir, read);
      return findUnlisted(dir);
    });
    if (this.#findHardLinkedSecrets().size > 0) {
      for await (const [dir, { visible }] of timeSliced(this.#listings))
        for (const [name, kind] of visible) if (kind === 'file') this.stat(`${dir}/${name}`);
    }
    const scan: WorkspaceScan = { hidden: [], substitutes: new Map(), invalidNames: [], entryCount: 0 };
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
    for (const dir of dirs) {
      const listing = this.#getListing(dir);
      if (listing) for (const subdir of listSubdirs(dir, listing)) dirs.push(subdir);
    }
    this.#allDirs = dirs;
    return dirs;
  }

  #getListing(dir: string): Listing | undefined {
    return this.#listings.get(dir) ?? (this.kindOf(dir) === 'directory' ? this.#readListing(dir) : undefined);
  }

  #readListing(dir: string, read = readPinnedEntries): Listing {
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
      else if (!this.#mustHide(path, name, kind)) listing.visible.set(name, kind);
      else {
        listing.unseen.set(name, 'hidden');
        if (kind === 'link') hiddenLinks.push(path);
      }
    }
    for (const name of this.git.adjustListing(dir, listing.visible)) this.#conceal(`${dir}/${name}`, 'hidden');
    for (const link of hiddenLinks) this.#hideTarget(link);
    return listing;
  }

  #mustHide(path: string, name: string, kind: EntryKind): boolean {
    if (this.#alwaysHidden.has(path) || name.startsWith(STAGING_PREFIX)) return true;
    const isSecret = kind === 'directory' ? isSecretDir(name) : isSecretFile(name, () => readStart(path));
    return this.#isCovered(path, isSecret);
  }

  /** Applies the policy's globs to a path that does or does not look like a secret. */
  #isCovered(path: string, isSecret: boolean): boolean {
    if (!isSecret && this.#options.hide.length === 0) return false;
    // A branch may have any name. If it were hidden, git would take its commits for garbage.
    if (this.git.isRefPath(path)) return false;
    if (!path.startsWith(`${this.dir}/`))
      return isSecret || this.#matchesHideInGit(`.git${path.slice(this.gitDir?.length)}`);
    const relative = path.slice(this.dir.length + 1);
    if ((/(^|\/)\.git\//.test(relative) ? this.#matchesHideInGit : this.#matchesHide)(relative)) return true;
    return isSecret && !this.#matchesShow(relative) && !this.#options.named.includes(path);
  }

  /** A secret is often a link to its real file, as in `.env -> config/local`. */
  #hideTarget(link: string): void {
    const target = tryOrUndefined(() => realpathSync.native(link));
    if (!target || !this.contains(target) || !lstat(target)?.isFile()) return;
    const isShown = this.#matchesShow(target.slice(this.dir.length + 1)) || this.#options.named.includes(target);
    if (isShown || isExample(basename(target))) return;
    this.#alwaysHidden.add(target);
    this.#conceal(target, 'hidden');
  }

  #conceal(path: string, reason: 'hidden' | 'omitted'): void {
    const listing = this.#listings.get(dirname(path));
    if (listing?.visible.get(basename(path)) === 'directory') this.#allDirs = undefined;
    if (listing?.visible.delete(basename(path))) listing.unseen.set(basename(path), reason);
  }

  #isLinkToSecret(stats: Stats): boolean {
    return stats.isFile() && stats.nlink > 1 && this.#findHardLinkedSecrets().has(toFileId(stats));
  }

  /** Returns the ids of the hidden files that have another name somewhere. That takes a listing of every folder. */
  #findHardLinkedSecrets(): Set<string> {
    if (this.#hardLinkedSecrets) return this.#hardLinkedSecrets;
    const hidden = this.listAllDirs().flatMap((dir) => this.listUnseen(dir).filter((path) => this.isHidden(path)));
    // A package manager links its files to a store, and its packages have sample keys, so those are no secrets.
    const own = hidden.filter((path) => !/\/(node_modules|site-packages)\//.test(path));
    const linked = [...own, ...this.#alwaysHidden].flatMap((path) => {
      const stats = lstat(path);
      return stats?.isFile() && stats.nlink > 1 ? toFileId(stats) : [];
    });
    this.#hardLinkedSecrets = new Set(linked);
    return this.#hardLinkedSecrets;
  }
}

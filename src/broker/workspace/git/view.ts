/** Decides what a skill sees of the git repositories in a workspace. All paths are absolute. */
import { basename, dirname, resolve } from 'node:path';
import type { FsEntry } from '../../files/fs-entry.ts';
import { MAX_INDEX_BYTES, type SiblingReader } from '../../files/git-index.ts';
import type { HidingRules } from '../hiding-rules.ts';
import { listIncludes, listValues, MAX_CONFIG_BYTES, parseConfig, resolveConfigPath } from './config-syntax.ts';
import { type CredentialFormat, hideCredentials } from './credentials.ts';
import {
  findNamedWorkTree,
  findOutsideGitDir,
  followDotGit,
  type GitDirs,
  isGitDir,
  listOuterConfigs,
  readPointer,
  readText,
} from './git-dir.ts';
import { markUnseen } from './skip-worktree.ts';

/** What a skill sees in place of a file of the host. */
export interface Substitute {
  /** The host's file, as it was when the substitute was made. */
  original: Buffer;
  /** It is `original` itself if the skill may as well read the host's file. */
  bytes: Buffer;
  /** Returns what to save on the host if the skill has changed the file to `written`. */
  restore(written: Buffer, readSibling: SiblingReader): Buffer;
  /** For an index, returns the hidden files that `written` no longer tracks as they were, by their paths in it. */
  listDropped?(written: Buffer, readSibling: SiblingReader): string[];
  /** Set if `original` may hold credentials. */
  credentials?: CredentialFormat;
  /** For a split index. */
  readShared?: SiblingReader;
}

type Listing = ReadonlyMap<string, FsEntry['kind']>;

/** The workspace's visible files. */
export interface WorkspaceFiles {
  rules: Pick<HidingRules, 'follow' | 'dependencies'>;
  contains(path: string): boolean;
  list(dir: string): Listing;
  /** Lists every folder, and returns their paths. */
  listAllDirs(): string[];
  listUnseen(dir: string): string[];
  stat(path: string): { mtimeMs: number } | undefined;
  /** Hides the file and returns undefined if it is larger than `maxBytes` or cannot be read. */
  readOrHide(path: string, maxBytes: number): Buffer | undefined;
}

type FileRole = CredentialFormat | 'index' | 'pointer' | 'lock';

/** The names that git itself uses at the top of a git directory. */
const GIT_NAMES =
  /^([A-Z_]+|(config|sharedindex)(\..*)?|index|packed-refs|shallow|description|objects|refs|reftable|logs|info|hooks|worktrees|modules|lfs|rr-cache|sequencer|rebase-(merge|apply))$/;
const WORK_TREE_CONFIGS = ['.gitmodules', '.lfsconfig', '.gitconfig'];
/** An editor's `git status` holds it for a moment. A copy of it would stop the skill's git for the whole call. */
const INDEX_LOCK = 'index.lock';
const LOCK_REASON = Buffer.from('its folder is outside the sandbox\n');

/** Far more than any user has. A project's configuration can name any file of the host. */
const MAX_UNSEEN_CONFIGS = 100;

/** The name `.git` counts too, which keeps a damaged repository's credentials hidden. */
const mayBeGitDir = (dir: string, names: Listing) => dir.endsWith('/.git') || isGitDir((name) => names.has(name));

const replaceWith = (original: Buffer, bytes: Buffer): Substitute => ({
  original,
  bytes,
  restore: (written) => written,
});

function hideIn(format: CredentialFormat, original: Buffer): Substitute {
  const { visible, restore } = hideCredentials(format, original.toString('latin1'));
  return {
    ...{ original, bytes: Buffer.from(visible, 'latin1'), credentials: format },
    restore: (written) => Buffer.from(restore(written.toString('latin1')), 'latin1'),
  };
}

export class GitView {
  /** Set if the project is a worktree or a submodule. */
  readonly outside: GitDirs | undefined;
  /** After the run, the hidden files whose entries the skill has removed from an index, or changed there. */
  readonly droppedFromIndex: string[] = [];
  readonly #problem: string | undefined;
  readonly #dir: string;
  readonly #files: WorkspaceFiles;
  /** For each folder that has been inspected, the innermost git directory that holds it. */
  readonly #gitDirs = new Map<string, string | undefined>();
  /** The files that need a look, by folder and name. */
  readonly #roles = new Map<string, Map<string, FileRole>>();
  readonly #substitutes = new Map<string, Substitute | undefined>();
  /** The files that the skill sees, although the host does not have them. */
  readonly #added = new Set<string>();
  /** The configuration files that the skill cannot see, and that have been searched for includes. */
  readonly #unseenConfigs = new Set<string>();
  /** The paths that the skill does not see as they are. They are found once, however many repositories there are. */
  #altered: string[] | undefined;

  /** `isHidden` says that the policy hides `.git`, and so the git directory that it leads to. */
  constructor(dir: string, files: WorkspaceFiles, { isHidden }: { isHidden: boolean }) {
    this.#dir = dir;
    this.#files = files;
    const found = isHidden ? undefined : findOutsideGitDir(dir);
    if (found && 'own' in found) this.outside = found;
    else if (found?.problem === 'around')
      this.#problem = `the project is inside its git directory, ${found.path}. Move it with \`git worktree move\`.`;
    else if (found)
      this.#problem = `.git leads to ${found.path}, which does not name this folder as its work tree. If you made that link, run \`git worktree repair\` in a worktree that has moved, or else \`git config core.worktree "$PWD"\` in the project.`;
  }

  /** Says why git will not work in the sandbox as it does outside, if that is known. */
  describeProblem(): string | undefined {
    const objects = `${this.outside?.common ?? `${this.#dir}/.git`}/objects`;
    if (!this.#files.list(`${objects}/info`).has('alternates')) return this.#problem;
    const lines = this.#files
      .readOrHide(`${objects}/info/alternates`, MAX_CONFIG_BYTES)
      ?.toString()
      .match(/^[^#\n].*/gm);
    if (!lines?.some((line) => !this.#files.contains(resolve(objects, line)))) return undefined;
    return 'the repository borrows objects from another one. To copy them, run `git repack -a -d` and remove objects/info/alternates.';
  }

  /** Changes a folder's new listing, and returns the names in it that must be hidden. */
  adjustListing(dir: string, visible: Map<string, FsEntry['kind']>): string[] {
    if (dir.endsWith('/git-crypt') && visible.has('keys')) return ['keys'];
    if (!mayBeGitDir(dir, visible)) return [];
    // A bare repository's folder can hold other things, such as its other worktrees.
    if (dir === this.outside?.common && !dir.split('/').includes('.git'))
      return [...visible.keys()].filter((name) => !GIT_NAMES.test(name));
    // git would prune the data of a worktree whose folder it cannot find, and then the objects that only that one uses.
    const isUnlockedWorktree = visible.get('gitdir') === 'file' && visible.has('commondir') && !visible.has('locked');
    if (isUnlockedWorktree && !this.#files.contains(readPointer(`${dir}/gitdir`) ?? dir)) {
      visible.set('locked', 'file');
      this.#added.add(`${dir}/locked`);
      this.#setRole(`${dir}/locked`, 'lock');
    }
    return visible.has(INDEX_LOCK) ? [INDEX_LOCK] : [];
  }

  /** Returns the locks that the user's git may take during the call, which an overlay would show. */
  listIndexLocks(): string[] {
    return [...this.#gitDirs].flatMap(([dir, gitDir]) => (dir === gitDir ? `${dir}/${INDEX_LOCK}` : []));
  }

  /** Returns the host's file whose status `path` has. That is another only for a file that the host lacks. */
  toStatPath(path: string): string {
    return this.#added.has(path) ? `${dirname(path)}/gitdir` : path;
  }

  /** Returns undefined for a file that the skill sees as it is. */
  findSubstitute(path: string): Substitute | undefined {
    if (this.#substitutes.has(path)) return this.#substitutes.get(path);
    const [dir, name] = [dirname(path), basename(path)];
    this.inspect(dir);
    const role = this.#roles.get(dir)?.get(name);
    if (!role || this.#files.list(dir).get(name) !== 'file') return undefined;
    this.#substitutes.set(path, this.#createSubstitute(path, role));
    return this.#substitutes.get(path);
  }

  /** Unlike `findSubstitute`, this makes none. */
  getSubstitute(path: string): Substitute | undefined {
    return this.#substitutes.get(path);
  }

  /** Returns every file that may have a substitute. */
  listCandidates(): string[] {
    for (const dir of this.#files.listAllDirs()) this.inspect(dir);
    return [...this.#roles].flatMap(([dir, roles]) => Array.from(roles.keys(), (name) => `${dir}/${name}`));
  }

  /**
   * Finds the substitute that a new file is, if the skill has moved a repository. Its credentials must move too, but to
   * no place where a later call could read them. `removed` are the paths with substitutes that are gone.
   */
  adoptMoved(path: string, removed: string[], read: () => Buffer): Substitute | undefined {
    const [, inner] = /.*(\/\.git\/.*)/s.exec(path) ?? [];
    const candidates = inner && !inner.startsWith('/.git/objects/') ? removed.filter((old) => old.endsWith(inner)) : [];
    const found = candidates.map((old) => this.#substitutes.get(old)).filter((each) => each?.bytes.equals(read()));
    if (found.length !== 1) return undefined;
    this.#substitutes.set(path, found[0]);
    return found[0];
  }

  /**
   * Finds the roles of a folder's files. A repository above it may include one of them, so those come first.
   * Returns the git directory that holds the folder, if any.
   */
  inspect(dir: string): string | undefined {
    if (this.#gitDirs.has(dir) || !this.#files.contains(dir)) return this.#gitDirs.get(dir);
    const above = this.inspect(dirname(dir));
    if (this.#gitDirs.has(dir)) return this.#gitDirs.get(dir);
    const names = this.#files.list(dir);
    const gitDir = mayBeGitDir(dir, names) ? dir : above;
    this.#gitDirs.set(dir, gitDir);
    if (gitDir === dir) {
      for (const name of names.keys()) if (name.startsWith('config')) this.#addConfig(`${dir}/${name}`, dirname(dir));
      this.#setRole(`${dir}/index`, 'index');
      this.#setRole(`${dir}/FETCH_HEAD`, 'log');
    } else if (gitDir && /^\/(logs|remotes|branches)(\/|$)/.test(dir.slice(gitDir.length))) {
      for (const name of names.keys()) this.#setRole(`${dir}/${name}`, 'log');
    }
    for (const name of WORK_TREE_CONFIGS) if (names.has(name)) this.#addConfig(`${dir}/${name}`, dir);
    if (dir === this.#dir) for (const path of listOuterConfigs(dir)) this.#addConfig(path, dir);
    if (names.has('.git')) {
      this.#setRole(`${dir}/.git`, 'pointer');
      this.inspect(followDotGit(dir) ?? dir);
    }
    return gitDir;
  }

  /** Returns false if the file has a role already. */
  #setRole(path: string, role: FileRole): boolean {
    const roles = this.#roles.get(dirname(path)) ?? new Map<string, FileRole>();
    if (roles.has(basename(path))) return false;
    this.#roles.set(dirname(path), roles.set(basename(path), role));
    return true;
  }

  #isVisibleFile(path: string): boolean {
    return this.#files.list(dirname(path)).get(basename(path)) === 'file';
  }

  /** Returns a configuration file's text the first time, and '' after that. A visible one gets its substitute. */
  #readConfig(path: string): string {
    if (!this.#isVisibleFile(path)) {
      if (this.#unseenConfigs.has(path) || this.#unseenConfigs.size >= MAX_UNSEEN_CONFIGS) return '';
      this.#unseenConfigs.add(path);
      return readText(path, 'latin1');
    }
    const original = this.#setRole(path, 'config') && this.#files.readOrHide(path, MAX_CONFIG_BYTES);
    if (!original) return '';
    // An overlay is given this copy, so that a credential which the user adds during the call stays hidden too.
    this.#substitutes.set(path, hideIn('config', original));
    this.#files.rules.dependencies.add(path);
    return original.toString('latin1');
  }

  /** Also adds the files that it includes, and those that it names as a store of credentials. */
  #addConfig(first: string, workTree: string): void {
    const { rules } = this.#files;
    const pending = [first];
    for (const named of pending) {
      const path = rules.follow(named);
      const tokens = parseConfig(path ? this.#readConfig(path) : '');
      for (const included of listIncludes(tokens, named)) pending.push(included);
      for (const helper of listValues(tokens, 'credential.helper')) {
        const [, file] = /--file[= ]["']?([^\s"']+)/.exec(helper) ?? [];
        const store = file && rules.follow(resolveConfigPath(workTree, file));
        if (store && this.#isVisibleFile(store)) this.#setRole(store, 'log');
      }
    }
  }

  #createSubstitute(path: string, role: FileRole): Substitute | undefined {
    if (role === 'lock') return replaceWith(LOCK_REASON, Buffer.from(LOCK_REASON));
    const original = this.#files.readOrHide(path, MAX_INDEX_BYTES);
    if (!original) return undefined;
    if (role === 'index') return this.#createIndexSubstitute(dirname(path), original);
    if (role !== 'pointer') {
      const substitute = hideIn(role, original);
      return substitute.bytes.equals(original) ? undefined : substitute;
    }
    // The path in a `.git` file may pass through a link that the sandbox does not have.
    const own = dirname(path) === this.#dir && this.outside?.own;
    return own && readPointer(path, 'gitdir: ') !== own
      ? replaceWith(original, Buffer.from(`gitdir: ${own}\n`))
      : undefined;
  }

  /** Every index has one: the user's `git status` rewrites it, and only the original shows that no more has changed. */
  #createIndexSubstitute(gitDir: string, original: Buffer): Substitute {
    const isSplit = this.#files
      .list(gitDir)
      .keys()
      .some((name) => name.startsWith('sharedindex.'));
    const read = (name: string) => this.#files.readOrHide(`${gitDir}/${name}`, MAX_INDEX_BYTES) ?? Buffer.alloc(0);
    const readShared = isSplit ? read : undefined;
    const mtimeMs = this.#files.stat(`${gitDir}/index`)?.mtimeMs ?? 0;
    return { original, readShared, ...markUnseen(original, mtimeMs, this.#listAltered(gitDir), readShared) };
  }

  /** Returns the paths in a repository's work tree that the skill does not see as they are, relative to it. */
  #listAltered(gitDir: string): string[] {
    const isProjects = followDotGit(this.#dir) === gitDir;
    const workTree = isProjects ? this.#dir : gitDir.endsWith('/.git') ? dirname(gitDir) : findNamedWorkTree(gitDir);
    if (!workTree || !this.#files.contains(workTree)) return [];
    this.#altered ??= this.#findAltered();
    const inWorkTree = this.#altered.filter(
      (path) => path.startsWith(`${workTree}/`) && !path.startsWith(`${gitDir}/`),
    );
    return inWorkTree.map((path) => path.slice(workTree.length + 1));
  }

  #findAltered(): string[] {
    const isIndex = (path: string) => this.#roles.get(dirname(path))?.get(basename(path)) === 'index';
    const stripped = this.listCandidates().filter((path) => {
      const substitute = !isIndex(path) && this.findSubstitute(path);
      return substitute && !substitute.bytes.equals(substitute.original);
    });
    return [...stripped, ...this.#files.listAllDirs().flatMap((dir) => this.#files.listUnseen(dir))];
  }
}

/**
 * Decides which entries of one workspace are hidden: by the names in `hidden-paths.ts`, by the policy's globs, and by
 * the links that lead to them. All paths are absolute.
 */
import { fstatSync, readSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { findRealPath, isAtOrBelow, STAGING_PREFIX } from '../../paths.ts';
import { MB } from '../../units.ts';
import type { FsEntry } from '../files/fs-entry.ts';
import {
  createGlobMatcher,
  isExample,
  isSecretDir,
  isSecretFile,
  leadsIntoFolder,
  resolveGlobStart,
} from './hidden-paths.ts';
import { lstat, openFile, traceLinks, useAndClose } from './host-reads.ts';

export interface HidingOptions {
  /** The project's folder. Like all these paths, it is a real path. */
  dir: string;
  /** The policy's globs. */
  hide: string[];
  show: string[];
  /** Paths that the operator has named for this call. They are shown although they look like secrets. */
  named: string[];
  /** The sandbox's own secrets and temporary files, which nothing can show. */
  privatePaths: string[];
}

/** Enough for a bundle of certificates with a key at its end. */
const KEY_SEARCH_BYTES = MB;

/** Follows links, as a certificate often is one. The text only serves to decide, and never reaches the skill. */
function readStart(path: string): string {
  const real = findRealPath(path);
  // Merely opening a device can have an effect.
  if (!real || !lstat(real)?.isFile()) return '';
  const read = (descriptor: number) => {
    const bytes = Buffer.allocUnsafe(Math.min(fstatSync(descriptor).size, KEY_SEARCH_BYTES));
    return bytes.toString('latin1', 0, readSync(descriptor, bytes));
  };
  return tryOrUndefined(() => useAndClose(openFile(real), read)) ?? '';
}

export class HidingRules {
  /** Paths that are hidden whatever their names are: the private ones, and the targets of hidden links. */
  readonly alwaysHidden: Set<string>;
  /** The links and files through which something was found to be secret. Without one, the next call would see it. */
  readonly dependencies = new Set<string>();
  readonly #options: HidingOptions;
  readonly #gitDir: string | undefined;
  readonly #matchesHide: (path: string) => boolean;
  /** A glob such as `logs` or `config` is not meant for git's own files, so in `.git` only those that name it count. */
  readonly #matchesHideInGit: (path: string) => boolean;
  readonly #matchesShow: (path: string) => boolean;

  /** `gitDir` is the repository's git directory, if that is outside the project. */
  constructor(options: HidingOptions, gitDir: string | undefined) {
    const { dir, hide, show, privatePaths } = options;
    this.#options = options;
    this.#gitDir = gitDir;
    this.alwaysHidden = new Set(privatePaths);
    // Entries are matched by their real paths, and a glob may name one through a link.
    const toReal = (start: string) => {
      const real = this.follow(`${dir}/${start}`);
      return real && isAtOrBelow(dir, real) ? real.slice(dir.length + 1) : undefined;
    };
    const throughLinks = hide.flatMap((glob) => resolveGlobStart(glob, toReal) ?? []);
    this.#matchesHide = createGlobMatcher([...hide, ...throughLinks], { ignoresCase: true });
    const gitGlobs = hide.filter((glob) => glob.includes('.git'));
    this.#matchesHideInGit = createGlobMatcher(gitGlobs, { ignoresCase: true });
    this.#matchesShow = createGlobMatcher(show, { ignoresCase: false });
  }

  /** Returns the real path of something that is secret, and adds the links on the way to `dependencies`. */
  follow(path: string): string | undefined {
    const { real, links } = traceLinks(path);
    for (const link of links) this.dependencies.add(link);
    return real;
  }

  mustHide(path: string, name: string, kind: FsEntry['kind']): boolean {
    if (this.alwaysHidden.has(path) || name.startsWith(STAGING_PREFIX)) return true;
    const isSecret =
      (kind !== 'file' && isSecretDir(name)) || (kind !== 'directory' && isSecretFile(name, () => readStart(path)));
    return this.#isCovered(path, isSecret);
  }

  /** Whether the names alone would hide the path. This does not tell whether it exists. */
  isHiddenByName(path: string): boolean {
    const isInSecretDir = this.#toRelative(path).split('/').some(isSecretDir);
    return this.#isCovered(path, isInSecretDir || isSecretFile(basename(path), () => ''));
  }

  /** Whether the operator has asked for the path, or for something in it, by naming it or under `show`. */
  isRequested(path: string): boolean {
    const [{ named, show }, relative] = [this.#options, this.#toRelative(path)];
    const isNamed = named.some((each) => isAtOrBelow(each, path) || isAtOrBelow(path, each));
    return isNamed || this.#matchesShow(relative) || show.some((glob) => leadsIntoFolder(glob, relative));
  }

  /** A secret is often a link to its real file, as in `.env -> config/local`. Returns the target if it is hidden too. */
  hideTarget(link: string): string | undefined {
    const target = this.follow(link);
    if (!target || isAtOrBelow(target, dirname(link)) || this.#isShown(target) || isExample(basename(target)))
      return undefined;
    // A link such as `.env` may also lead to a virtual environment.
    if (lstat(target)?.isDirectory() && !this.#isCovered(link, isSecretDir(basename(link)))) return undefined;
    this.alwaysHidden.add(target);
    return target;
  }

  /** A path in an outside git directory becomes the one that it would have in an ordinary repository. */
  #toRelative(path: string): string {
    const gitDir = this.#gitDir;
    if (gitDir && isAtOrBelow(gitDir, path)) return `.git${path.slice(gitDir.length)}`;
    return path.slice(this.#options.dir.length + 1);
  }

  #isShown(path: string): boolean {
    const { dir, named } = this.#options;
    return isAtOrBelow(dir, path) && (this.#matchesShow(this.#toRelative(path)) || named.includes(path));
  }

  /** Applies the policy's globs to a path that does or does not look like a secret. */
  #isCovered(path: string, isSecret: boolean): boolean {
    if (!isSecret && this.#options.hide.length === 0) return false;
    const relative = this.#toRelative(path);
    // A branch may have any name. If it were hidden, git would take its commits for garbage.
    if (/(^|\/)\.git\/(.*\/)?refs\//s.test(relative)) return false;
    const matchesHide = /(^|\/)\.git\//.test(relative) ? this.#matchesHideInGit : this.#matchesHide;
    return matchesHide(relative) || (isSecret && !this.#isShown(path));
  }
}

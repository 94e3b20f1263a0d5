/** Reads files from a folder for a review, within limits, and without following a link out of the folder. */
import fs from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { forEachCooperatively } from '../../concurrency.ts';
import { describeCause } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { isWithin } from '../../paths.ts';
import { SCRIPT_EXTENSION } from '../../skill/skill.ts';
import { readEntry } from '../../skill/snapshot.ts';
import { formatSize } from '../../units.ts';
import { READER_LIMITS } from '../static/limits.ts';
import { hideValues } from './private-files.ts';
import { type ReviewedFile, unreadFile } from './reviewed-file.ts';

/** Tools fill these with their own bookkeeping, so only a script or an active git hook in one is read. */
const TOOL_FOLDER = /(^|\/)\.(git|hg|svn|(mypy|pytest|ruff)_cache)\//;
const GIT_HOOK = /(^|\/)\.git\/hooks\/(?!.*\.sample$)/;
/** A larger virtual environment was installed on this machine, and reading it would use up the review's time. */
const MAX_ENVIRONMENT_ENTRIES = 300;
const LEADS_OUT = 'it is a link that leads out of the folder';

const isBookkeeping = (path: string): boolean =>
  basename(path) === '.DS_Store' || (TOOL_FOLDER.test(path) && !SCRIPT_EXTENSION.test(path) && !GIT_HOOK.test(path));

export class FolderReader {
  readonly #root: string;
  readonly #skillFolder: string;
  readonly #files: Map<string, ReviewedFile>;
  readonly #isPrivate: (path: string) => boolean;
  #entriesLeft = 2 * HARD_LIMITS.skillEntries;
  #bytesLeft = READER_LIMITS.totalBytes;

  /**
   * Adds files below `root` to `files`, by their path from `skillFolder`. A file that is already there is kept.
   * `isPrivate` gets a path from `root`, and selects more files whose values must not be shown.
   */
  constructor(
    root: string,
    skillFolder: string,
    files: Map<string, ReviewedFile>,
    isPrivate = (_path: string) => false,
  ) {
    this.#isPrivate = isPrivate;
    this.#root = root;
    this.#skillFolder = skillFolder;
    this.#files = files;
  }

  /** Adds a file, or all that is in a folder. Returns the new files, by their real location. */
  async add(path: string): Promise<Map<string, ReviewedFile>> {
    const added = new Map<string, ReviewedFile>();
    await forEachCooperatively(this.#walk(join(this.#root, path)), ([location, file]) => {
      if (!file) return;
      this.#files.set(this.#keyOf(location), file);
      added.set(location, file);
    });
    return added;
  }

  #keyOf(location: string): string {
    return relative(this.#skillFolder, location).replaceAll(sep, '/') || '.';
  }

  *#walk(location: string): Generator<[location: string, file?: ReviewedFile]> {
    const key = this.#keyOf(location);
    if (this.#files.has(key) || --this.#entriesLeft < -1) return;
    try {
      if (this.#entriesLeft < 0) yield [location, unreadFile('the folder has too many files, from this one on')];
      else if (!fs.lstatSync(location).isDirectory()) yield [location, this.#readFile(location, key)];
      else if (!isWithin(this.#root, fs.realpathSync(location))) yield [location, unreadFile(LEADS_OUT)];
      else if (isInstalledEnvironment(location))
        yield [location, unreadFile('it is a virtual environment. Move it out of the skill, and review again')];
      else for (const name of fs.readdirSync(location).sort()) yield* this.#walk(join(location, name));
    } catch (error) {
      yield [location, unreadFile(describeCause(error))];
    }
  }

  #readFile(location: string, path: string): ReviewedFile | undefined {
    if (isBookkeeping(path) || !fs.existsSync(location)) return undefined;
    const realPath = fs.realpathSync(location);
    if (!isWithin(this.#root, realPath)) return unreadFile(LEADS_OUT);
    const stats = fs.lstatSync(realPath);
    // What a linked folder holds is read under its real path, and so are the programs that npm links to.
    if (!stats.isFile() || (realPath !== location && path.includes('node_modules/.bin/'))) return undefined;
    if (stats.size > this.#bytesLeft)
      return unreadFile(`a review reads at most ${formatSize(READER_LIMITS.totalBytes)}`);
    this.#bytesLeft -= stats.size;
    // A link with a harmless name must not reveal a private file.
    const target = relative(this.#root, realPath).replaceAll(sep, '/');
    return hideValues(target, readEntry({ path, realPath, stats }), this.#isPrivate(target));
  }
}

function isInstalledEnvironment(folder: string): boolean {
  if (!basename(folder).startsWith('.') || !fs.existsSync(join(folder, 'pyvenv.cfg'))) return false;
  return !listEntries(folder).drop(MAX_ENVIRONMENT_ENTRIES).next().done;
}

function* listEntries(folder: string): Generator<string> {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    yield entry.name;
    if (entry.isDirectory()) yield* listEntries(join(folder, entry.name));
  }
}

/** Writes the entries of an archive or a commit into a new folder, validating each before its content is read. */
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parentOf } from '../../broker/files/fs-entry.ts';
import { describeCause, SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { formatSize } from '../../units.ts';
import { quote, splitPath } from './names.ts';

export interface SourceEntry {
  /** The path as it appears in the source. */
  name: string;
  kind: 'file' | 'folder' | 'link';
  /** The caller must ensure that the content has exactly this size. */
  size: number;
  mode: number;
}

export interface ValidatedEntry extends SourceEntry {
  path: string;
  /** The folders to create for this entry, outermost first. */
  newFolders: string[];
}

export const TOO_LARGE_HINT = 'Make a source that holds only what the skill needs.';

export function rejectedEntryError(
  name: string,
  cause: string,
  hint = 'Pack the skill again from inside its folder, with plain files and folders only.',
): SandboxError {
  return new SandboxError('INVALID_SKILL', `The entry ${quote(name)} is refused: ${cause}.`, hint);
}

function assertSafeName(name: string): void {
  if (name.includes('\0')) throw rejectedEntryError(name, 'its name holds a NUL');
  if (/^([/\\]|[a-z]:)/i.test(name)) throw rejectedEntryError(name, 'its path is absolute');
  if (name.split(/[/\\]/).includes('..')) throw rejectedEntryError(name, 'its path holds ".."');
}

export class TreeWriter {
  readonly #root: string;
  readonly #signal: AbortSignal;
  readonly #isIgnored: (name: string) => boolean;
  readonly #kinds = new Map<string, SourceEntry['kind']>([['', 'folder']]);
  #entryCount = 0;
  #totalBytes = 0;

  /** `root` must be an empty folder. Ignored entries are validated and counted like any other, but not written. */
  constructor(root: string, signal: AbortSignal, isIgnored: (name: string) => boolean = () => false) {
    this.#root = root;
    this.#signal = signal;
    // A `.git` folder can configure programs that git would run if anyone used git inside the copy.
    this.#isIgnored = (name) => name.toLowerCase() === '.git' || isIgnored(name);
  }

  validate(entry: SourceEntry): ValidatedEntry {
    this.#signal.throwIfAborted();
    const { name, kind, size } = entry;
    assertSafeName(name);
    const path = splitPath(name).join('/');
    if (Buffer.byteLength(path) > HARD_LIMITS.pathBytes)
      throw rejectedEntryError(name, `its path has more than ${HARD_LIMITS.pathBytes} bytes`);
    if (!Number.isInteger(size) || size < 0) throw rejectedEntryError(name, 'its size is not valid');
    this.#totalBytes += size;
    const tooLarge = (limit: string) => rejectedEntryError(name, `the source has more than ${limit}`, TOO_LARGE_HINT);
    if (this.#totalBytes > HARD_LIMITS.skillBytes) throw tooLarge(`${formatSize(HARD_LIMITS.skillBytes)} of files`);

    const newFolders: string[] = [];
    let ancestor = kind === 'folder' ? path : parentOf(path);
    for (; !this.#kinds.has(ancestor); ancestor = parentOf(ancestor)) newFolders.unshift(ancestor);
    const ancestorKind = this.#kinds.get(ancestor);
    if (ancestorKind !== 'folder')
      throw rejectedEntryError(name, `${quote(ancestor)} is both a ${ancestorKind} and a folder`);
    for (const dir of newFolders) this.#kinds.set(dir, 'folder');
    if (kind !== 'folder' && this.#kinds.has(path))
      throw rejectedEntryError(name, 'an earlier entry has the same path');
    this.#kinds.set(path, kind);

    // Implied parent folders count too, and so does a repeated entry for a folder.
    this.#entryCount += Math.max(1, newFolders.length + (kind === 'folder' ? 0 : 1));
    if (this.#entryCount > HARD_LIMITS.skillEntries) throw tooLarge(`${HARD_LIMITS.skillEntries} files and folders`);
    return { ...entry, path, newFolders };
  }

  /**
   * Call this in the order of validation. Every parent folder was created here, and no operation follows or replaces an
   * existing entry. So nothing is written through a link, even on a case-insensitive file system.
   */
  async write({ name, kind, mode, path, newFolders }: ValidatedEntry, content: Buffer): Promise<void> {
    this.#signal.throwIfAborted();
    const isWanted = (entryPath: string) => !entryPath.split('/').some(this.#isIgnored);
    try {
      for (const dir of newFolders.filter(isWanted)) await mkdir(join(this.#root, dir));
      if (kind === 'folder' || !isWanted(path)) return;
      if (kind === 'link') await symlink(content, join(this.#root, path));
      else await writeFile(join(this.#root, path), content, { flag: 'wx', mode: mode & 0o100 ? 0o755 : 0o644 });
    } catch (error) {
      const hint = 'Check that its name is a valid one on this system, and that the temp folder has room.';
      throw rejectedEntryError(name, `it cannot be written (${describeCause(error)})`, hint);
    }
  }
}

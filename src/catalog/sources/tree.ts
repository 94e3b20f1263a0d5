/** Writes the entries of an archive or a commit into a new folder. Each is admitted before its content is read. */

import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parentOf } from '../../broker/files/entries.ts';
import { CEILINGS } from '../../ceilings.ts';
import { causeOf, SandboxError } from '../../errors.ts';
import { formatSize } from '../../units.ts';
import { namesOf, quote } from './names.ts';

export interface Entry {
  /** As the source spells it. */
  name: string;
  kind: 'file' | 'folder' | 'link';
  /** The reader sees to it that the content has exactly this size. */
  size: number;
  mode: number;
}

export interface Admitted extends Entry {
  path: string;
  /** The folders that no earlier entry brought, outermost first. */
  newFolders: string[];
}

export const SMALLER = 'Make a source that holds only what the skill needs.';

export function refusal(
  name: string,
  cause: string,
  hint = 'Pack the skill again from inside its folder, with plain files and folders only.',
): SandboxError {
  return new SandboxError('INVALID_SKILL', `The entry ${quote(name)} is refused: ${cause}.`, hint);
}

function checkName(name: string): void {
  if (name.includes('\0')) throw refusal(name, 'its name holds a NUL');
  if (/^([/\\]|[a-z]:)/i.test(name)) throw refusal(name, 'its path is absolute');
  if (name.split(/[/\\]/).includes('..')) throw refusal(name, 'its path holds ".."');
}

export class Tree {
  readonly #root: string;
  readonly #signal: AbortSignal;
  readonly #isLitter: (name: string) => boolean;
  readonly #kinds = new Map<string, Entry['kind']>([['', 'folder']]);
  #entries = 0;
  #bytes = 0;

  /** `root` is an empty folder. Litter is checked and counted like the rest, but never written. */
  constructor(root: string, signal: AbortSignal, isLitter: (name: string) => boolean = () => false) {
    this.#root = root;
    this.#signal = signal;
    // A repository's own folder can name programs, which git would run if it were ever started in the copy.
    this.#isLitter = (name) => name.toLowerCase() === '.git' || isLitter(name);
  }

  admit(entry: Entry): Admitted {
    this.#signal.throwIfAborted();
    const { name, kind, size } = entry;
    checkName(name);
    const path = namesOf(name).join('/');
    if (Buffer.byteLength(path) > CEILINGS.pathBytes)
      throw refusal(name, `its path has more than ${CEILINGS.pathBytes} bytes`);
    if (!Number.isInteger(size) || size < 0) throw refusal(name, 'its size is not valid');
    this.#bytes += size;
    if (this.#bytes > CEILINGS.skillBytes)
      throw refusal(name, `the source has more than ${formatSize(CEILINGS.skillBytes)} of files`, SMALLER);

    const newFolders: string[] = [];
    let above = kind === 'folder' ? path : parentOf(path);
    for (; !this.#kinds.has(above); above = parentOf(above)) newFolders.unshift(above);
    const known = this.#kinds.get(above);
    if (known !== 'folder') throw refusal(name, `${quote(above)} is both a ${known} and a folder`);
    for (const folder of newFolders) this.#kinds.set(folder, 'folder');
    if (kind !== 'folder' && this.#kinds.has(path)) throw refusal(name, 'an earlier entry has the same path');
    this.#kinds.set(path, kind);

    // Folders that are only implied count too, and so does one that is named again.
    this.#entries += Math.max(1, newFolders.length + (kind === 'folder' ? 0 : 1));
    if (this.#entries > CEILINGS.skillEntries)
      throw refusal(name, `the source has more than ${CEILINGS.skillEntries} files and folders`, SMALLER);
    return { ...entry, path, newFolders };
  }

  /**
   * In the order of admission. Every folder on the way was made here, and no call follows or replaces what exists, so
   * nothing is written through a link, even where the file system takes two spellings for one name.
   */
  async write({ name, kind, mode, path, newFolders }: Admitted, content: Buffer): Promise<void> {
    this.#signal.throwIfAborted();
    const isWanted = (one: string) => !one.split('/').some(this.#isLitter);
    try {
      for (const folder of newFolders.filter(isWanted)) await mkdir(join(this.#root, folder));
      if (kind === 'folder' || !isWanted(path)) return;
      if (kind === 'link') await symlink(content, join(this.#root, path));
      else await writeFile(join(this.#root, path), content, { flag: 'wx', mode: mode & 0o100 ? 0o755 : 0o644 });
    } catch (error) {
      const hint = 'Check that its name is a valid one on this system, and that the temp folder has room.';
      throw refusal(name, `it cannot be written (${causeOf(error)})`, hint);
    }
  }
}

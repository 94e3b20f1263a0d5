/**
 * Marks the index entries of files that a skill cannot see as they are. git then takes them to be unchanged, and neither
 * commits their deletion nor writes them. The marks are taken off before the index is saved.
 */
import {
  formatIndex,
  type GitIndex,
  getEntryPath,
  getObjectId,
  hashStaged,
  type IndexEntry,
  parseIndex,
  type SiblingReader,
  SKIP_WORKTREE,
  smudgeRacyEntries,
} from '../../files/git-index.ts';

export interface MarkedIndex {
  bytes: Buffer;
  /** `readSibling` reads the skill's git directory, where it may have split the index. */
  restore(written: Buffer, readSibling?: SiblingReader): Buffer;
  /** Returns the marked paths that `written` no longer stages as they were. `git read-tree` drops the marks, for one. */
  listDropped?(written: Buffer, readSibling?: SiblingReader): string[];
}

/** Up to this many, searching the index for each path is faster than parsing it. */
const MAX_SEARCHED_PATHS = 16;

/** Version 4 stores only a part of each path, and a name that is not UTF-8 cannot be searched for. */
function mayTrackAny(index: Buffer, paths: string[]): boolean {
  if (paths.length > MAX_SEARCHED_PATHS || (paths.length > 0 && index[7] === 4)) return true;
  return paths.some((path) => path.includes('\ufffd') || index.includes(`${path}\0`) || index.includes(`${path}/`));
}

function isAtOrBelowAny(paths: Set<string>, path: string): boolean {
  for (let end = path.length; end > 0; end = path.lastIndexOf('/', end - 1))
    if (paths.has(path.slice(0, end))) return true;
  return false;
}

/** `git mv` of a folder renames the marked entries in it, so an entry under a new name is known by its content. */
function unmark(written: GitIndex, shown: GitIndex, marked: IndexEntry[]): void {
  const [names, ids] = [
    new Set(marked.map(({ name }) => name)),
    new Set(marked.map((entry) => getObjectId(shown, entry))),
  ];
  const oldNames = new Set(shown.entries.map(({ name }) => name));
  for (const entry of written.entries) {
    const wasMarked = oldNames.has(entry.name) ? names.has(entry.name) : ids.has(getObjectId(written, entry));
    if (wasMarked) entry.extendedFlags &= ~SKIP_WORKTREE;
  }
}

/**
 * `unseen` are files and folders, relative to the work tree. `readShared` is given if the index may be split. Such an
 * index is always shown as one file, because a mere refresh of it would write others.
 */
export function markUnseen(
  original: Buffer,
  mtimeMs: number,
  unseen: string[],
  readShared?: SiblingReader,
): MarkedIndex {
  const asItIs = { bytes: original, restore: (written: Buffer) => written };
  const shown = (readShared || mayTrackAny(original, unseen)) && parseIndex(original, readShared);
  if (!shown) return asItIs;
  const paths = new Set(unseen);
  const marked = shown.entries.filter(
    (entry) => !(entry.extendedFlags & SKIP_WORKTREE) && isAtOrBelowAny(paths, getEntryPath(entry)),
  );
  if (marked.length === 0 && !readShared) return asItIs;
  for (const entry of marked) entry.extendedFlags |= SKIP_WORKTREE;
  smudgeRacyEntries(shown, mtimeMs);
  const restore = (bytes: Buffer, readSibling?: SiblingReader) => {
    const written = parseIndex(bytes, readSibling);
    if (!written) return bytes;
    if (hashStaged(written) === hashStaged(shown)) return original;
    unmark(written, shown, marked);
    return formatIndex(written);
  };
  const listDropped = (bytes: Buffer, readSibling?: SiblingReader) => {
    const written = parseIndex(bytes, readSibling);
    const ids = new Map(written?.entries.map((entry) => [entry.name, getObjectId(written, entry)]));
    // A conflict has several entries of one name, which a skill cannot resolve without seeing the file.
    const shownIds = new Map(marked.map((entry) => [entry.name, getObjectId(shown, entry)]));
    return [...shownIds].flatMap(([name, id]) => (ids.get(name) === id ? [] : getEntryPath({ name })));
  };
  return { bytes: formatIndex(shown), restore, listDropped };
}

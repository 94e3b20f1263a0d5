/** Lists the files that a run has left in folders that are not saved, such as /tmp. The agent imports this file too. */

export interface DiscardedFile {
  /** Absolute, in the sandbox. */
  path: string;
  /** It or a folder above it is closed to other users, as whatever `mkstemp` and `mkdtemp` create is. */
  isPrivate: boolean;
}

export interface TempDirs {
  dirs: string[];
  /** Paths inside `dirs` that are saved after all, such as a workspace under /tmp, or that the skill did not write. */
  excluded: string[];
}

export interface DirEntry {
  name: string;
  kind: 'file' | 'directory' | 'link';
  mode: number;
}

export const MAX_DISCARDED_FILES = 200;
export const MAX_DISCARDED_PATH_LENGTH = 512;
/** So that one crowded folder cannot fill the list. */
const MAX_ENTRIES_PER_DIR = 50;
const MAX_DIRS = 200;

/** What package managers, compilers and libraries keep for themselves. Nothing in these is ever output. */
const CACHE_NAME =
  /^(\.(cache|npm|bun|yarn|pnpm-store|cargo|rustup|m2|gradle|browsers|git|pki|fontconfig)|_*caches?|[\w.]+[-_]cache|node_modules|__pycache__|site-packages|fontconfig|libreoffice|(hsperfdata_|pytest-of-|tsx-|jest_|go-build|v8-compile-cache-)\w*)$/i;

const isClosed = ({ mode }: DirEntry) => (mode & 0o077) === 0;

/** Lists the shallowest files first, and leaves out caches and virtual environments. */
export function listDiscardedFiles(
  { dirs, excluded }: TempDirs,
  readDir: (dir: string) => DirEntry[],
): DiscardedFile[] {
  const files: DiscardedFile[] = [];
  const pending = dirs.map((path) => ({ path, isPrivate: false }));
  for (const dir of pending.values().take(MAX_DIRS)) {
    const entries = excluded.includes(dir.path) ? [] : readDir(dir.path);
    if (entries.some(({ name }) => name === 'pyvenv.cfg' || name === 'CACHEDIR.TAG')) continue;
    entries.sort((a, b) => Number(isClosed(a)) - Number(isClosed(b)) || (a.name < b.name ? -1 : 1));
    for (const entry of entries.slice(0, MAX_ENTRIES_PER_DIR)) {
      const path = `${dir.path}/${entry.name}`;
      const leadsToExcluded = excluded.some((each) => each.startsWith(`${path}/`));
      const found = { path, isPrivate: !leadsToExcluded && (dir.isPrivate || isClosed(entry)) };
      if (path.length > MAX_DISCARDED_PATH_LENGTH || excluded.includes(path)) continue;
      if (entry.kind === 'file') files.push(found);
      else if (entry.kind === 'directory' && !CACHE_NAME.test(entry.name)) pending.push(found);
    }
  }
  return files.slice(0, MAX_DISCARDED_FILES);
}

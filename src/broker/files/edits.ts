/** Finds the files that a run has created, modified or deleted in its working directory or HOME. */
import { posix } from 'node:path';
import { compareByPath, type FsEntry, isSameEntry, OWNER_EXECUTE } from './fs-entry.ts';
import { type ScannedFiles, scanFiles } from './scan.ts';
import type { VirtualFs } from './virtual-fs.ts';

export interface Edit {
  /** Relative to the scanned directory. */
  path: string;
  /** What the run started with. Absent for something new. */
  original?: FsEntry;
  /** The real path on the host that the original came from, if the caller passed it in. */
  source?: string;
  /** What the run left. Absent for a deletion. */
  entry?: FsEntry;
}

/**
 * A rewritten file keeps its mode, because programs often replace a file with a new one that has default permissions. A
 * plain `chmod` can remove permissions. The only permission that a skill can add is the owner's execute bit.
 */
function withSafeMode(entry: FsEntry, original: FsEntry | undefined): FsEntry {
  if (entry.kind !== 'file' || original?.kind !== 'file') return entry;
  const baseMode = entry.sha256 === original.sha256 ? original.mode & entry.mode : original.mode;
  return { ...entry, mode: baseMode | (entry.mode & OWNER_EXECUTE) };
}

/** Returns the edits sorted by path. */
export function findEdits(vfs: VirtualFs, root: string, files: ScannedFiles): Edit[] {
  const edits: Edit[] = [];
  for (const [path, scanned] of files) {
    const { entry: original, source } = vfs.originals.get(`${root}/${path}`) ?? {};
    const entry = withSafeMode(scanned.entry, original);
    if (!isSameEntry(entry, original)) edits.push({ path, original, source, entry });
  }
  for (const [absolute, { entry: original, source }] of vfs.originals) {
    const path = absolute.slice(root.length + 1);
    if (absolute.startsWith(`${root}/`) && !files.has(path) && !vfs.withheld.has(absolute))
      edits.push({ path, original, source });
  }
  return edits.sort(compareByPath);
}

/** What test runners and linters keep in a project. A call that only runs one of them should change nothing. */
const TOOL_CACHE = /(^|\/)(\.(pytest|ruff|mypy)_cache|\.eslintcache|node_modules\/\.(cache|vite|vite-temp|tmp))(\/|$)/;

/** Scans the working directory. The paths of a workspace's other root are relative to it too, and so start with `../`. */
export async function scanWorkDir(
  vfs: VirtualFs,
  signal?: AbortSignal,
): Promise<{ files: ScannedFiles; edits: Edit[] }> {
  const [files, edits]: [ScannedFiles, Edit[]] = [new Map(), []];
  for (const root of vfs.workRoots) {
    const prefix = root === vfs.workDir ? '' : `${posix.relative(vfs.workDir, root)}/`;
    const scanned = await scanFiles(vfs, root, signal);
    for (const [path, file] of scanned) files.set(prefix + path, file);
    for (const edit of findEdits(vfs, root, scanned)) edits.push({ ...edit, path: prefix + edit.path });
  }
  // A file that has one of these contents may have been moved, and leaving it out would turn the move into a deletion.
  const replaced = new Set(
    edits.flatMap(({ path, original }) =>
      original?.kind === 'file' && original.bytes > 0 && !TOOL_CACHE.test(path) ? original.sha256 : [],
    ),
  );
  const isCacheWrite = ({ path, entry }: Edit) =>
    vfs.workspace && entry && TOOL_CACHE.test(path) && !(entry.kind === 'file' && replaced.has(entry.sha256));
  return { files, edits: edits.filter((edit) => !isCacheWrite(edit)).sort(compareByPath) };
}

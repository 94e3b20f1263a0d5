/**
 * Copies one folder of a commit directly from git's object store. This avoids checkout and `git archive`, so that no
 * attribute, filter, hook or submodule can run code or change the committed bytes.
 */
import { mkdir, readlink, realpath, unlink } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { isWithin } from '../../paths.ts';
import { isIncludedName } from '../../skill/snapshot.ts';
import { GitError, runGit } from './git-command.ts';
import { downloadCommit, toFetchError } from './git-download.ts';
import type { GitRemote } from './git-url.ts';
import { subfolderNotFoundError } from './subfolder.ts';
import { rejectedEntryError, TOO_LARGE_HINT, TreeWriter, type ValidatedEntry } from './tree-writer.ts';

/** Does not match submodules, whose type is `commit`, so they are skipped. */
const LS_TREE_LINE = /^(\d+) (blob|tree) (\w+) +(\S+)\t(.*)$/s;
/** The maximum length of a line of `ls-tree` output, excluding its path. */
const LS_TREE_LINE_OVERHEAD_BYTES = 100;
const LINK_MODE = '120000';

type GitEntry = ValidatedEntry & { id: string };

async function listEntries(repository: string, dir: string, writer: TreeWriter, signal: AbortSignal) {
  // A few trees that each contain the next many times expand to an enormous listing.
  const message = `The source has more than ${HARD_LIMITS.skillEntries} files and folders.`;
  const stdoutLimit = {
    bytes: HARD_LIMITS.skillEntries * (HARD_LIMITS.pathBytes + LS_TREE_LINE_OVERHEAD_BYTES),
    error: new SandboxError('INVALID_SKILL', message, TOO_LARGE_HINT),
  };
  const listing = await runGit(repository, ['ls-tree', '-r', '-t', '-z', '--long', dir], { signal, stdoutLimit });
  const lines = listing.toString().split('\0');
  return lines.flatMap((line): GitEntry | [] => {
    const [, mode = '', type, id, size, name = ''] = LS_TREE_LINE.exec(line) ?? [];
    if (!id) return [];
    const kind = type === 'tree' ? 'folder' : mode === LINK_MODE ? 'link' : 'file';
    const entry = { name, kind, size: type === 'tree' ? 0 : Number(size), mode: Number.parseInt(mode, 8) } as const;
    return { ...writer.validate(entry), id };
  });
}

async function copyEntries(repository: string, entries: GitEntry[], writer: TreeWriter, signal: AbortSignal) {
  const stdin = entries.map(({ kind, id }) => (kind === 'folder' ? '' : `${id}\n`)).join('');
  const blobs = await runGit(repository, ['cat-file', '--batch', '--buffer'], { signal, stdin });
  let offset = 0;
  const readNextBlob = ({ name, id, size }: GitEntry): Buffer => {
    const header = `${id} blob ${size}\n`;
    const start = offset + header.length;
    if (blobs.toString('latin1', offset, start) !== header)
      throw rejectedEntryError(name, 'its object does not match the listing of its folder');
    offset = start + size + 1;
    return blobs.subarray(start, start + size);
  };
  for (const entry of entries)
    await writer.write(entry, entry.kind === 'folder' ? Buffer.alloc(0) : readNextBlob(entry));
}

/** Runs after all entries are written, because a link can escape through another link. */
async function rejectEscapingLinks(root: string, entries: GitEntry[], skillFolder: string): Promise<void> {
  for (const { name, path } of entries.filter(({ kind }) => kind === 'link')) {
    const link = join(root, path);
    const target = resolve(dirname(link), await readlink(link).catch(() => ''));
    if (isWithin(root, target) && isWithin(root, await realpath(link).catch(() => root))) continue;
    const hint = 'Replace the link with a copy of what it points to, or name a subfolder that does not hold it.';
    if (isWithin(skillFolder, link) && relative(skillFolder, link).split(sep).every(isIncludedName))
      throw rejectedEntryError(name, 'it is a link that leads out of the skill', hint);
    await unlink(link);
  }
}

/** Returns the type of the object at each path, or another text if there is none. By default no link is followed. */
async function readTypes(
  repository: string,
  revision: string,
  paths: string[],
  signal: AbortSignal,
  flags: string[] = [],
) {
  if (paths.length === 0) return [];
  const stdin = paths.map((path) => `${revision}:${path}\n`).join('');
  const types = await runGit(repository, ['cat-file', '--batch-check=%(objecttype)', ...flags], { signal, stdin });
  return types.toString().split('\n');
}

export async function copyFromGit(
  remote: GitRemote,
  subfolder: string[],
  tempDir: string,
  signal: AbortSignal,
  parentMarkers: string[] = [],
): Promise<{ path: string; origin: string; revision: string }> {
  const repository = join(tempDir, 'git');
  await mkdir(repository);
  try {
    const { revision, ...candidate } = await downloadCommit(remote, repository, signal);
    const subfolderParts = [...candidate.subfolderParts, ...subfolder];
    const markers = subfolderParts.flatMap((_, depth) =>
      parentMarkers.map((marker) => [...subfolderParts.slice(0, depth), marker].join('/')),
    );
    const [type] = await readTypes(repository, revision, [subfolderParts.join('/')], signal);
    if (type !== 'tree') throw subfolderNotFoundError(subfolderParts);
    const markerTypes = await readTypes(repository, revision, markers, signal, ['--follow-symlinks']);
    const copiedParts = markerTypes.includes('blob') ? [] : subfolderParts;

    const root = join(tempDir, 'copy', copiedParts.at(-1) ?? remote.name);
    const path = join(root, ...subfolderParts.slice(copiedParts.length));
    await mkdir(root, { recursive: true });
    const writer = new TreeWriter(root, signal);
    const entries = await listEntries(repository, `${revision}:${copiedParts.join('/')}`, writer, signal);
    await copyEntries(repository, entries, writer, signal);
    await rejectEscapingLinks(root, entries, path);
    return { path, origin: [remote.origin, ...subfolderParts].join('/'), revision };
  } catch (error) {
    throw error instanceof GitError ? toFetchError(error, remote) : error;
  }
}

/**
 * Copies a folder of a commit out of git's objects. There is no checkout and no `git archive`, so no attribute, filter,
 * hook or submodule has a say, and the bytes are the committed ones.
 */
import { mkdir, readlink, realpath, unlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { CEILINGS } from '../../ceilings.ts';
import { SandboxError } from '../../errors.ts';
import { isWithin } from '../../paths.ts';
import { isCarriedName } from '../../skill/snapshot.ts';
import { download, explain } from './git-download.ts';
import { GitFailure, git } from './git-program.ts';
import type { Remote } from './git-url.ts';
import { noSubfolder } from './subfolder.ts';
import { type Admitted, refusal, SMALLER, Tree } from './tree.ts';

/** A submodule is a `commit`, and is left out. */
const LISTED = /^(\d+) (blob|tree) (\w+) +(\S+)\t(.*)$/s;
/** What a line of the listing has besides its path. */
const LINE_BYTES = 100;
const LINK_MODE = '120000';

type Listed = Admitted & { id: string };

async function list(repository: string, folder: string, tree: Tree, signal: AbortSignal): Promise<Listed[]> {
  // A few trees that hold each other many times over make a listing without end.
  const message = `The source has more than ${CEILINGS.skillEntries} files and folders.`;
  const most = {
    bytes: CEILINGS.skillEntries * (CEILINGS.pathBytes + LINE_BYTES),
    error: new SandboxError('INVALID_SKILL', message, SMALLER),
  };
  const listing = await git(repository, ['ls-tree', '-r', '-t', '-z', '--long', folder], { signal, most });
  return listing
    .toString()
    .split('\0')
    .flatMap((line) => {
      const [, mode = '', type, id, size, name = ''] = LISTED.exec(line) ?? [];
      if (!id) return [];
      const kind = type === 'tree' ? 'folder' : mode === LINK_MODE ? 'link' : 'file';
      const entry = { name, kind, size: type === 'tree' ? 0 : Number(size), mode: Number.parseInt(mode, 8) } as const;
      return { ...tree.admit(entry), id };
    });
}

async function copy(repository: string, entries: Listed[], tree: Tree, signal: AbortSignal): Promise<void> {
  const stdin = entries.map(({ kind, id }) => (kind === 'folder' ? '' : `${id}\n`)).join('');
  const blobs = await git(repository, ['cat-file', '--batch', '--buffer'], { signal, stdin });
  let at = 0;
  const next = ({ name, id, size }: Listed): Buffer => {
    const heading = `${id} blob ${size}\n`;
    const start = at + heading.length;
    if (blobs.toString('latin1', at, start) !== heading) throw refusal(name, 'it is not the file that its folder says');
    at = start + size + 1;
    return blobs.subarray(start, start + size);
  };
  for (const entry of entries) await tree.write(entry, entry.kind === 'folder' ? Buffer.alloc(0) : next(entry));
}

/** Done once all is written, since a link can lead out by way of another. None that leads out stays in the copy. */
async function checkLinks(root: string, entries: Listed[]): Promise<void> {
  for (const { name, path } of entries.filter(({ kind }) => kind === 'link')) {
    const link = join(root, path);
    const written = resolve(dirname(link), await readlink(link).catch(() => ''));
    if (isWithin(root, written) && isWithin(root, await realpath(link).catch(() => root))) continue;
    const hint = 'Replace the link with a copy of what it points to, or name a subfolder that does not hold it.';
    if (path.split('/').every(isCarriedName)) throw refusal(name, 'it is a link that leads out of the skill', hint);
    await unlink(link);
  }
}

export async function checkOut(
  remote: Remote,
  subfolder: string[],
  temp: string,
  signal: AbortSignal,
): Promise<{ path: string; origin: string; revision: string }> {
  const repository = join(temp, 'git');
  await mkdir(repository);
  try {
    const { revision, ...place } = await download(remote, repository, signal);
    const below = [...place.below, ...subfolder];
    // This spelling follows no link.
    const folder = `${revision}:${below.join('/')}`;
    const type = await git(repository, ['cat-file', '--batch-check=%(objecttype)'], { signal, stdin: `${folder}\n` });
    if (type.toString() !== 'tree\n') throw noSubfolder(below);

    const path = join(temp, 'copy', below.at(-1) ?? remote.name);
    await mkdir(path, { recursive: true });
    const tree = new Tree(path, signal);
    const entries = await list(repository, folder, tree, signal);
    await copy(repository, entries, tree, signal);
    await checkLinks(path, entries);
    return { path, origin: [remote.origin, ...below].join('/'), revision };
  } catch (error) {
    throw error instanceof GitFailure ? explain(error, remote) : error;
  }
}

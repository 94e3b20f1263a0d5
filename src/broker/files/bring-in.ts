/** Copies the files that the caller named into the working directory. */
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { constants, createWriteStream, type Stats } from 'node:fs';
import { lstat, open, readdir, readlink, realpath } from 'node:fs/promises';
import { basename, join, relative, resolve, sep } from 'node:path';
import { finished, pipeline } from 'node:stream/promises';
import { causeOf, SandboxError } from '../../errors.ts';
import { isStagingName, isWithin } from '../../paths.ts';
import type { Journal } from '../journal.ts';
import { ancestorsOf, describeLink, type Entry } from './entries.ts';
import { describeGitIndex } from './git-index.ts';
import type { FolderNode } from './nodes.ts';
import { explainTempError } from './store.ts';
import { FileError, type FileTree, WORKDIR } from './tree.ts';

export interface FileRecord {
  /** Below the working directory. */
  path: string;
  bytes: number;
  sha256: string;
}

export function makeFolders(tree: FileTree, path: string, below = '/scratch'): void {
  let [sofar, folder] = [below, tree.find(below) as FolderNode];
  for (const name of path.split('/').filter(Boolean)) {
    sofar += `/${name}`;
    // `place` walks from the root, which at every step would take the square of the depth.
    const node = folder.children.get(name);
    folder = node?.kind === 'directory' ? node : tree.create(tree.place(sofar), 'directory', 0o755);
  }
}

export function plantInHome(tree: FileTree, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    makeFolders(tree, path.slice(0, path.lastIndexOf('/') + 1), '/home/skill');
    tree.write(tree.create(tree.place(`/home/skill/${path}`), 'file', 0o600), path, 0, Buffer.from(text));
  }
}

/** Makes the file `path` in the tree, with the content of the host's file `source`. */
export async function copyIn(
  tree: FileTree,
  source: string,
  path: string,
  { size, mode }: Pick<Stats, 'size' | 'mode'>,
): Promise<Omit<FileRecord, 'path'>> {
  const file = tree.create(tree.place(path), 'file', mode | 0o600);
  tree.setSize(file, path, size);
  if (tree.takesIn === 'sizes') return { bytes: size, sha256: '' };
  const hash = createHash('sha256');
  if (size > 0) {
    await using handle = await open(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    // No more is read than was charged for, should the file be growing.
    const reading = handle
      .createReadStream({ end: size - 1, highWaterMark: 2 ** 20 })
      .on('data', (chunk) => hash.update(chunk));
    if (tree.takesIn === 'hashes') await finished(reading);
    else
      await pipeline(reading, createWriteStream(tree.store.pathOf(file.inode), { mode: 0o600 })).catch((error) => {
        throw explainTempError(error);
      });
    tree.setSize(file, path, reading.bytesRead);
  }
  file.sha256 = hash.digest('hex');
  return { bytes: file.size, sha256: file.sha256 };
}

/** Puts one file, link or empty folder of the host's in the working directory. */
async function copyEntry(tree: FileTree, source: string, path: string, stats: Stats): Promise<Entry> {
  // The folders around a file that was named alone did not come in themselves, so the call cannot delete them.
  for (const folder of ancestorsOf(path).slice(1)) {
    if (tree.originals.get(`${WORKDIR}/${folder}`)?.entry.kind === 'directory') continue;
    const { mode } = tree.create(tree.place(folder), 'directory', 0o755);
    tree.originals.set(`${WORKDIR}/${folder}`, { entry: { kind: 'directory', mode } });
  }
  const [place, mode] = [tree.place(path), stats.mode & 0o777];
  if (stats.isDirectory()) {
    if (place.node?.kind !== 'directory') tree.create(place, 'directory', mode | 0o700);
    return { kind: 'directory', mode };
  }
  if (stats.isSymbolicLink()) {
    const target = await readlink(source);
    tree.link(place, target);
    return { kind: 'link', target };
  }
  const { bytes, sha256 } = await copyIn(tree, source, path, stats);
  const copy = tree.takesIn === 'contents' && bytes > 0 ? tree.store.pathOf(tree.find(path).inode) : undefined;
  return { kind: 'file', bytes, sha256, mode, ...(copy && (await describeGitIndex(path, copy, bytes))) };
}

/** A relative path below the current folder keeps its folders. Any other gets its own name. */
function nameInside(given: string): string {
  const keepsFolders = !given.startsWith(sep) && isWithin(process.cwd(), resolve(given));
  return keepsFolders ? relative(process.cwd(), given).replaceAll(sep, '/') : basename(resolve(given));
}

function explain(error: unknown, given: string, journal: Journal): unknown {
  if (error instanceof SandboxError) return error;
  if (error instanceof FileError && error.code === 'ENOSPC') return journal.cause;
  const clash = error instanceof FileError && ['EEXIST', 'ENOTDIR'].includes(error.code);
  const problem = clash ? 'another of the files would get the same name in the working directory' : causeOf(error);
  const hint = clash
    ? 'Name the files by relative paths below the current folder, which keep their folders.'
    : 'Give the path of a readable file or folder.';
  return new SandboxError('INVALID_INPUT', `The file ${given} cannot be brought in: ${problem}.`, hint);
}

/** The one folder whose files a remote caller can name. */
export interface FileSource {
  folder: string;
  /** The path in the working directory, for a path below the folder. */
  nameOf(path: string): string;
}

export interface Wanted {
  files: string[];
  filesFrom: FileSource | undefined;
  /** Whether a real path is to be taken for one that is not there. */
  isWithheld?(source: string): boolean;
}

const NO_SUCH_FILE = 'the folder for files has no such file';

/** What lies outside is the same as what is not there, so that no answer tells what the host has. */
async function findIn({ folder, nameOf }: FileSource, given: string): Promise<[source: string, path: string]> {
  const path = resolve(folder, given);
  const [top, source] = await Promise.all([folder, path].map((one) => realpath(one).catch(() => undefined)));
  if (!top || !source || !isWithin(folder, path) || !isWithin(top, source)) throw new Error(NO_SUCH_FILE);
  return [source, nameOf(relative(folder, path).replaceAll(sep, '/'))];
}

/** A link that the caller names is followed. One that is found inside a folder comes in as a link. */
export async function bringIn(
  tree: FileTree,
  { files: paths, filesFrom, isWithheld }: Wanted,
  journal: Journal,
  signal: AbortSignal,
): Promise<FileRecord[]> {
  const brought: FileRecord[] = [];
  const visit = async (source: string, path: string, isNamed: boolean): Promise<void> => {
    const absolute = `${WORKDIR}/${path}`;
    if (signal.aborted || tree.originals.get(absolute)?.source === source || isStagingName(basename(source))) return;
    if (isWithheld?.(source)) {
      if (isNamed) throw new Error(NO_SUCH_FILE);
      if (!filesFrom) journal.warn(`${path} was not brought in: it is the sandbox's state, or holds a secret.`);
      return;
    }
    const stats = await lstat(source);
    if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink()) {
      if (isNamed) throw new Error('it is not a plain file or a folder');
      return journal.warn(`${path} was not brought in: it is a socket, a pipe or a device.`);
    }
    const entry = path === '' && stats.isDirectory() ? undefined : await copyEntry(tree, source, path, stats);
    if (entry) tree.originals.set(absolute, { entry, source });
    if (entry?.kind === 'file') brought.push({ path, bytes: entry.bytes, sha256: entry.sha256 });
    if (entry?.kind === 'link') brought.push({ path, ...describeLink(entry.target) });
    for (const name of stats.isDirectory() ? await readdir(source, 'buffer') : []) {
      const child = path ? `${path}/${name}` : String(name);
      if (!isUtf8(name)) throw explain(new Error('its name is not UTF-8 text'), child, journal);
      await visit(join(source, String(name)), child, false).catch((error) => {
        throw explain(error, child, journal);
      });
    }
  };
  for (const given of paths) {
    await (filesFrom ? findIn(filesFrom, given) : Promise.all([realpath(given), nameInside(given)]))
      .then(([source, path]) => visit(source, path, true))
      .catch((error) => {
        throw explain(error, given, journal);
      });
  }
  signal.throwIfAborted();
  return brought;
}

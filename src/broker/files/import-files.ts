/** Copies the input files that the caller named from the host into the call's virtual file system. */
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { closeSync, constants, lstatSync, openSync, readSync, type Stats } from 'node:fs';
import { readdir, readlink, realpath } from 'node:fs/promises';
import { basename, join, relative, resolve, sep } from 'node:path';
import { timeSliced } from '../../concurrency.ts';
import { describeCause, invalidInput, SandboxError } from '../../errors.ts';
import { isStagingName, isWithin } from '../../paths.ts';
import { HOME_DIR } from '../../sandbox-paths.ts';
import { KB, MB } from '../../units.ts';
import type { EventLog } from '../event-log.ts';
import { FileError, QuotaError } from './errors.ts';
import { ancestorsOf, describeLink, type FsEntry } from './fs-entry.ts';
import { describeGitIndex } from './git-index.ts';
import type { DirNode, FileNode } from './nodes.ts';
import type { VirtualFs } from './virtual-fs.ts';

export interface FileRecord {
  /** Relative to the working directory. */
  path: string;
  bytes: number;
  sha256: string;
}

/** How many imported files have their start kept for an approver's preview, and how much of each. */
export const FILE_HEADS = { count: 100, bytes: 16 * KB };

export function createDirs(vfs: VirtualFs, path: string, base: string): void {
  let [current, dir] = [base, vfs.find(base) as DirNode];
  for (const name of path.split('/').filter(Boolean)) {
    current += `/${name}`;
    // Calling `locate` for every level would take quadratic time, because it starts from the root.
    const node = vfs.findChild(dir, name);
    dir = node?.kind === 'directory' ? node : vfs.create(vfs.locate(current), 'directory', 0o755);
  }
}

export function writeHomeFiles(vfs: VirtualFs, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    createDirs(vfs, path.slice(0, path.lastIndexOf('/') + 1), HOME_DIR);
    vfs.write(vfs.create(vfs.locate(`${HOME_DIR}/${path}`), 'file', 0o600), path, 0, Buffer.from(text));
  }
}

/** Synchronous, because for the many small files of a folder the thread pool costs more than the reads. */
function* readChunks(source: string, size: number): Generator<Buffer> {
  const descriptor = openSync(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(Math.min(size, MB));
    // If the file is growing, read no more than the quota was charged for.
    for (let position = 0; position < size; ) {
      const count = readSync(descriptor, buffer, 0, Math.min(buffer.length, size - position), position);
      if (count === 0) return;
      yield buffer.subarray(0, count);
      position += count;
    }
  } finally {
    closeSync(descriptor);
  }
}

/** Creates the file at `path` with the content of the host file `source`. */
export async function importFile(
  vfs: VirtualFs,
  source: string,
  path: string,
  { size, mode, mtimeMs }: Pick<Stats, 'size' | 'mode'> & { mtimeMs?: number },
): Promise<Omit<FileRecord, 'path'>> {
  const file = vfs.create(vfs.locate(path), 'file', mode | 0o600);
  vfs.setSize(file, path, size);
  if (vfs.importMode === 'sizes') return { bytes: size, sha256: '' };
  const hash = createHash('sha256');
  let [position, head] = [0, Buffer.alloc(0)];
  const keepsHead = vfs.fileHeads.size < FILE_HEADS.count;
  for await (const chunk of timeSliced(size > 0 ? readChunks(source, size) : [])) {
    hash.update(chunk);
    if (keepsHead && position === 0) head = Buffer.from(chunk.subarray(0, FILE_HEADS.bytes));
    if (vfs.importMode === 'contents') vfs.tempFiles.write(file.inode, position, chunk);
    position += chunk.length;
  }
  vfs.setSize(file, path, position);
  file.mtimeMs = mtimeMs ?? file.mtimeMs;
  file.sha256 = hash.digest('hex');
  if (keepsHead) vfs.fileHeads.set(file.sha256, head);
  return { bytes: file.size, sha256: file.sha256 };
}

/** Imports one file, link or directory, without the directory's contents. */
async function importEntry(vfs: VirtualFs, source: string, path: string, stats: Stats): Promise<FsEntry> {
  // Parents that were not imported themselves get no `source`, so the call cannot delete them on the host.
  for (const dir of ancestorsOf(path).slice(1)) {
    if (vfs.originals.get(`${vfs.cwd}/${dir}`)?.entry.kind === 'directory') continue;
    if (vfs.workspace?.kindOf(`${vfs.cwd}/${dir}`) === 'directory') continue;
    const { mode } = vfs.create(vfs.locate(dir), 'directory', 0o755);
    vfs.originals.set(`${vfs.cwd}/${dir}`, { entry: { kind: 'directory', mode } });
  }
  const [location, mode] = [vfs.locate(path), stats.mode & 0o777];
  if (stats.isDirectory()) {
    if (location.node?.kind !== 'directory') vfs.create(location, 'directory', mode | 0o700);
    return { kind: 'directory', mode };
  }
  if (stats.isSymbolicLink()) {
    const target = await readlink(source);
    vfs.link(location, target);
    return { kind: 'link', target };
  }
  const { bytes, sha256 } = await importFile(vfs, source, path, stats);
  const readCopy = () => vfs.read(vfs.find(path) as FileNode, 0, bytes);
  return {
    kind: 'file',
    bytes,
    sha256,
    mode,
    ...(vfs.importMode === 'contents' && (await describeGitIndex(path, readCopy, bytes))),
  };
}

/** A relative path below the current directory keeps its directories. Any other path is reduced to its base name. */
function toWorkdirPath(requested: string): string {
  const keepsFolders = !requested.startsWith(sep) && isWithin(process.cwd(), resolve(requested));
  return keepsFolders ? relative(process.cwd(), requested).replaceAll(sep, '/') : basename(resolve(requested));
}

function toImportError(error: unknown, requested: string): SandboxError {
  if (error instanceof SandboxError) return error;
  if (error instanceof QuotaError) return error.limitError;
  const invalid = (problem: string, hint: string) =>
    invalidInput(`The file ${requested} cannot be copied into the sandbox: ${problem}.`, hint);
  if (!(error instanceof FileError && ['EEXIST', 'ENOTDIR'].includes(error.code)))
    return invalid(describeCause(error), 'Give the path of a readable file or folder.');
  const hint = 'Name the files by relative paths below the current folder, which keep their folders.';
  return invalid('another file has the same name in the working directory', hint);
}

/** The only folder from which a remote caller can name input files. */
export interface FileSource {
  dir: string;
  /** Maps a path relative to `dir` to the path that it gets in the working directory. */
  toSandboxPath(path: string): string;
}

export interface ImportRequest {
  files: string[];
  fileSource: FileSource | undefined;
  /** Whether to treat the file at this real path as if it did not exist. */
  isWithheld?(source: string): boolean;
}

const NO_SUCH_FILE = 'the folder for files has no such file';

/** Returns the real path and the sandbox path. An outside file is reported as missing, to hide that it exists. */
async function resolveInSource({ dir, toSandboxPath }: FileSource, requested: string): Promise<[string, string]> {
  const path = resolve(dir, requested);
  const [realDir, source] = await Promise.all([dir, path].map((each) => realpath(each).catch(() => undefined)));
  if (!realDir || !source || !isWithin(dir, path) || !isWithin(realDir, source)) throw new Error(NO_SUCH_FILE);
  return [source, toSandboxPath(relative(dir, path).replaceAll(sep, '/'))];
}

/** A link that the caller names is followed. A link that is found inside a directory is imported as a link. */
export async function importFiles(
  vfs: VirtualFs,
  { files: paths, fileSource, isWithheld }: ImportRequest,
  eventLog: EventLog,
  signal: AbortSignal,
): Promise<FileRecord[]> {
  const imported: FileRecord[] = [];
  const visit = async (source: string, path: string, isNamed: boolean): Promise<void> => {
    const absolute = `${vfs.cwd}/${path}`;
    if (signal.aborted || vfs.originals.get(absolute)?.source === source || isStagingName(basename(source))) return;
    if (isWithheld?.(source)) {
      if (isNamed) throw new Error(NO_SUCH_FILE);
      if (!fileSource)
        eventLog.warn(`${path} was not copied into the sandbox: it is the sandbox's state, or holds a secret.`);
      return;
    }
    const stats = lstatSync(source);
    if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink()) {
      if (isNamed) throw new Error('it is not a plain file or a folder');
      return eventLog.warn(`${path} was not copied into the sandbox: it is a socket, a pipe or a device.`);
    }
    const entry = path === '' && stats.isDirectory() ? undefined : await importEntry(vfs, source, path, stats);
    if (entry) vfs.originals.set(absolute, { entry, source });
    if (entry?.kind === 'file') imported.push({ path, bytes: entry.bytes, sha256: entry.sha256 });
    if (entry?.kind === 'link') imported.push({ path, ...describeLink(entry.target) });
    for await (const name of timeSliced(stats.isDirectory() ? await readdir(source, 'buffer') : [])) {
      const child = path ? `${path}/${name}` : String(name);
      if (!isUtf8(name)) throw toImportError(new Error('its name is not UTF-8 text'), child);
      await visit(join(source, String(name)), child, false).catch((error) => {
        throw toImportError(error, child);
      });
    }
  };
  for (const requested of paths) {
    try {
      const resolved = fileSource && (await resolveInSource(fileSource, requested));
      const [source, path] = resolved ?? [await realpath(requested), toWorkdirPath(requested)];
      // A file of the workspace is in the sandbox already, unless it is hidden. A copy must not get round that.
      if (vfs.workspace?.isHidden(source)) throw new Error(fileSource ? NO_SUCH_FILE : 'the policy hides it');
      if (vfs.workspace?.roots.some((root) => root !== source && isWithin(source, root)))
        throw new Error('it contains the workspace');
      if (!vfs.workspace?.contains(source)) await visit(source, path, true);
    } catch (error) {
      throw toImportError(error, requested);
    }
  }
  signal.throwIfAborted();
  return imported;
}

/** Reads a skill's files into memory and hashes them. Calls run this copy, so what runs always matches the digest. */
import { createHash, hash } from 'node:crypto';
import fs, { type Stats } from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { promisify } from 'node:util';
import { forEachCooperatively, timeSliced } from '../concurrency.ts';
import { SandboxError, tryOrUndefined } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { isWithin } from '../paths.ts';
import { formatSize, MB } from '../units.ts';
import type { FileStamps } from './file-stamps.ts';

export interface SnapshotFile {
  bytes: Buffer;
  executable: boolean;
}

export interface Snapshot {
  /** Keyed and sorted by the path relative to the skill's folder, with forward slashes. */
  files: ReadonlyMap<string, SnapshotFile>;
  digest: string;
  bytes: number;
  warnings: string[];
}

interface WalkEntry {
  path: string;
  realPath: string;
  stats: Stats;
}

/** Hashing this much takes about a millisecond. */
const CHUNK_BYTES = MB;

/** Dot-files are excluded from a skill, because they often hold credentials, as `.env` and `.git` do. */
export const isIncludedName = (name: string): boolean => !name.startsWith('.') || name === '.env.example';

function tooLargeError(limit: string): SandboxError {
  const hint =
    'Keep only what the skill needs in its folder, and pass data with --file. A file beside a manifest brings the whole folder.';
  return new SandboxError('INVALID_SKILL', `The skill has more than ${limit}.`, hint);
}

/** Returns the link's target, or undefined if it is missing or excluded. Throws if it is outside the skill. */
function followLink(root: string, link: string, path: string): string | undefined {
  const target = tryOrUndefined(() => fs.realpathSync(link));
  if (target === undefined) return undefined;
  if (!isWithin(root, target)) {
    const hint = 'Replace the link with a copy of what it points to, or remove it.';
    throw new SandboxError('INVALID_SKILL', `The link ${path} leads out of the skill.`, hint);
  }
  return relative(root, target).split(sep).every(isIncludedName) ? target : undefined;
}

function* walk(
  root: string,
  stamps: FileStamps,
  warnings: string[],
  folder = root,
  prefix = '',
  ancestors = [root],
  names = fs.readdirSync(folder),
): Generator<WalkEntry> {
  for (const name of names.filter(isIncludedName)) {
    const path = prefix + name;
    const linkStats = stamps.record(join(folder, name));
    const realPath = linkStats.isSymbolicLink() ? followLink(root, join(folder, name), path) : join(folder, name);
    const stats = linkStats.isSymbolicLink() && realPath ? fs.lstatSync(realPath) : linkStats;
    if (!realPath || ancestors.includes(realPath) || !(stats.isFile() || stats.isDirectory())) {
      const reason = 'it is neither a regular file nor a link to an included file';
      if (warnings.length < 10) warnings.push(`${path} is not copied into the sandbox: ${reason}.`);
      continue;
    }
    if (Buffer.byteLength(path) > HARD_LIMITS.pathBytes)
      throw tooLargeError(`${HARD_LIMITS.pathBytes} bytes in one path`);
    yield { path, realPath, stats };
    if (stats.isDirectory()) yield* walk(root, stamps, warnings, realPath, `${path}/`, [...ancestors, realPath]);
  }
}

/** Verifies that this is still the file that the walk found, in case it was replaced by a link or a pipe. */
function openEntry({ path, realPath, stats }: WalkEntry): Disposable & { descriptor: number; executable: boolean } {
  const descriptor = fs.openSync(realPath, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    const now = fs.fstatSync(descriptor);
    if (!now.isFile() || now.ino !== stats.ino || now.dev !== stats.dev || now.size > stats.size) {
      const hint = 'Call again once nothing is writing to the skill.';
      throw new SandboxError('INVALID_SKILL', `${path} changed while the skill was being read.`, hint);
    }
    return { descriptor, executable: (now.mode & 0o100) !== 0, [Symbol.dispose]: () => fs.closeSync(descriptor) };
  } catch (error) {
    fs.closeSync(descriptor);
    throw error;
  }
}

export function readEntry(entry: WalkEntry): SnapshotFile {
  using file = openEntry(entry);
  return { bytes: fs.readFileSync(file.descriptor), executable: file.executable };
}

/** Reads and hashes a large file without blocking the event loop. */
async function readLargeEntry(entry: WalkEntry): Promise<[SnapshotFile, sha256: string]> {
  using file = openEntry(entry);
  const [bytes, digest] = [await promisify(fs.readFile)(file.descriptor), createHash('sha256')];
  const starts = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) => index * CHUNK_BYTES);
  await forEachCooperatively(starts, (start) => digest.update(bytes.subarray(start, start + CHUNK_BYTES)));
  return [{ bytes, executable: file.executable }, digest.digest('hex')];
}

/** Policies pin digests, so this format must never change. NUL is a safe separator, as no path can contain it. */
const formatDigestLine = (path: string, { executable, bytes }: SnapshotFile, sha256 = hash('sha256', bytes)) =>
  `${path}\0${executable ? 'x' : '-'}\0${sha256}\0`;

/** Reads the named files directly inside `folder`, with the same checks as a full snapshot. */
export function readTopLevelFiles(folder: string, names: string[], stamps: FileStamps): [string, SnapshotFile][] {
  return names.flatMap((name): [string, SnapshotFile][] => {
    const [found] = walk(folder, stamps, [], folder, '', [folder], [name]);
    if (!found?.stats.isFile()) return [];
    if (found.stats.size > HARD_LIMITS.skillBytes)
      throw tooLargeError(`${formatSize(HARD_LIMITS.skillBytes)} of files`);
    stamps.record(found.realPath);
    return [[name, readEntry(found)]];
  });
}

export function computeDigest(files: Iterable<[path: string, file: SnapshotFile]>): string {
  return `sha256:${hash('sha256', Array.from(files, ([path, file]) => formatDigestLine(path, file)).join(''))}`;
}

/** Lists the files that a snapshot would hold, and checks their links and sizes, without reading them. */
export async function listFiles(path: string, stamps: FileStamps, warnings: string[]) {
  const stats = stamps.record(path);
  const found: (WalkEntry & { sortKey: string })[] = [];
  let entries = 0;
  let bytes = 0;
  const items = stats.isDirectory() ? walk(path, stamps, warnings) : [{ path: basename(path), realPath: path, stats }];
  await forEachCooperatively(items, (item) => {
    if (++entries > HARD_LIMITS.skillEntries) throw tooLargeError(`${HARD_LIMITS.skillEntries} files and folders`);
    if (item.stats.isDirectory()) return;
    bytes += item.stats.size;
    if (bytes > HARD_LIMITS.skillBytes) throw tooLargeError(`${formatSize(HARD_LIMITS.skillBytes)} of files`);
    // The digest lists the paths in the order of their UTF-8 bytes.
    found.push({ ...item, sortKey: Buffer.from(item.path).toString('latin1') });
  });
  return { files: found, bytes };
}

/** `path` is the real path of a skill's folder, or of a standalone script. */
export async function takeSnapshot(path: string, stamps: FileStamps): Promise<Snapshot> {
  const warnings: string[] = [];
  const { files: found, bytes } = await listFiles(path, stamps, warnings);
  const files = new Map<string, SnapshotFile>();
  const digest = createHash('sha256');
  found.sort((a, b) => (a.sortKey < b.sortKey ? -1 : 1));
  for await (const item of timeSliced(found)) {
    const [file, sha256] = item.stats.size > CHUNK_BYTES ? await readLargeEntry(item) : [readEntry(item)];
    files.set(item.path, file);
    digest.update(formatDigestLine(item.path, file, sha256));
  }
  return { files, digest: `sha256:${digest.digest('hex')}`, bytes, warnings };
}

/** Reads a skill's files into memory, once. What runs is this copy, so it is exactly what was digested. */
import { hash } from 'node:crypto';
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { basename, join, relative, sep } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { isWithin } from '../paths.ts';
import { formatSize } from '../units.ts';
import type { FileStamps } from './file-stamps.ts';

export interface SnapshotFile {
  bytes: Buffer;
  executable: boolean;
}

export interface Snapshot {
  /** By path below the skill's folder, with forward slashes, sorted. */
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

export const isIncludedName = (name: string): boolean => !name.startsWith('.') || name === '.env.example';

function tooLargeError(limit: string): SandboxError {
  const hint =
    'Keep only what the skill needs in its folder, and pass data with --file. A file beside a manifest brings the whole folder.';
  return new SandboxError('INVALID_SKILL', `The skill has more than ${limit}.`, hint);
}

/** Where a link leads, or undefined if that is something that is not carried. */
function followLink(root: string, link: string, path: string): string | undefined {
  let target: string;
  try {
    target = realpathSync(link);
  } catch {
    return undefined;
  }
  if (!isWithin(root, target)) {
    throw new SandboxError(
      'INVALID_SKILL',
      `The link ${path} leads out of the skill.`,
      'Replace the link with a copy of what it points to, or remove it.',
    );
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
  names = readdirSync(folder),
): Generator<WalkEntry> {
  for (const name of names.filter(isIncludedName)) {
    const path = prefix + name;
    const linkStats = stamps.record(join(folder, name));
    const realPath = linkStats.isSymbolicLink() ? followLink(root, join(folder, name), path) : join(folder, name);
    const stats = linkStats.isSymbolicLink() && realPath ? lstatSync(realPath) : linkStats;
    if (!realPath || ancestors.includes(realPath) || !(stats.isFile() || stats.isDirectory())) {
      if (warnings.length < 10)
        warnings.push(
          `${path} is not carried into the sandbox: it is neither a plain file nor a link to a carried one.`,
        );
      continue;
    }
    if (Buffer.byteLength(path) > HARD_LIMITS.pathBytes)
      throw tooLargeError(`${HARD_LIMITS.pathBytes} bytes in one path`);
    yield { path, realPath, stats };
    if (stats.isDirectory()) yield* walk(root, stamps, warnings, realPath, `${path}/`, [...ancestors, realPath]);
  }
}

/** Reads the very file that the walk saw, even if a link or a pipe has been put in its place since. */
function readEntry({ path, realPath, stats }: WalkEntry): SnapshotFile {
  const descriptor = openSync(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const now = fstatSync(descriptor);
    if (!now.isFile() || now.ino !== stats.ino || now.dev !== stats.dev || now.size > stats.size) {
      throw new SandboxError(
        'INVALID_SKILL',
        `${path} changed while the skill was being read.`,
        'Call again once nothing is writing to the skill.',
      );
    }
    return { bytes: readFileSync(descriptor), executable: (now.mode & 0o100) !== 0 };
  } finally {
    closeSync(descriptor);
  }
}

/** Policies pin digests, so this spelling can never change. A path cannot hold a NUL. */
const formatDigestLine = (path: string, { executable, bytes }: SnapshotFile) =>
  `${path}\0${executable ? 'x' : '-'}\0${hash('sha256', bytes)}\0`;
const hashDigestLines = (lines: string[]) => `sha256:${hash('sha256', lines.join(''))}`;

/** Synchronous calls are several times faster on many small files, so they are used, in slices that let the host breathe. */
export async function forEachCooperatively<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  let sliceStart = performance.now();
  for (const item of items) {
    visit(item);
    if (performance.now() - sliceStart < 5) continue;
    await setImmediate();
    sliceStart = performance.now();
  }
}

/** Some of the files at the top of a skill's folder, under the same rules as in a snapshot. */
export function readTopLevelFiles(
  folder: string,
  names: string[],
  stamps: FileStamps,
): [name: string, file: SnapshotFile][] {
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
  return hashDigestLines(Array.from(files, ([path, file]) => formatDigestLine(path, file)));
}

/** `path` is the real path of a folder, or of a file that brings only itself. */
export async function takeSnapshot(path: string, stamps: FileStamps): Promise<Snapshot> {
  const warnings: string[] = [];
  const stats = stamps.record(path);
  const found: WalkEntry[] = [];
  let entries = 0;
  let bytes = 0;
  // Sizes are added up before anything is read, so that too large a skill is refused quickly.
  await forEachCooperatively(
    stats.isDirectory() ? walk(path, stamps, warnings) : [{ path: basename(path), realPath: path, stats }],
    (item) => {
      if (++entries > HARD_LIMITS.skillEntries) throw tooLargeError(`${HARD_LIMITS.skillEntries} files and folders`);
      if (item.stats.isDirectory()) return;
      bytes += item.stats.size;
      if (bytes > HARD_LIMITS.skillBytes) throw tooLargeError(`${formatSize(HARD_LIMITS.skillBytes)} of files`);
      found.push(item);
    },
  );

  const files = new Map<string, SnapshotFile>();
  const digestLines: string[] = [];
  found.sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)));
  await forEachCooperatively(found, (item) => {
    const file = readEntry(item);
    files.set(item.path, file);
    digestLines.push(formatDigestLine(item.path, file));
  });
  return { files, digest: hashDigestLines(digestLines), bytes, warnings };
}

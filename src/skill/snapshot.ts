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
import { CEILINGS } from '../ceilings.ts';
import { SandboxError } from '../errors.ts';
import { isWithin } from '../paths.ts';
import { formatSize } from '../units.ts';
import type { Stamps } from './stamps.ts';

export interface CarriedFile {
  bytes: Buffer;
  executable: boolean;
}

export interface Snapshot {
  /** By path below the skill's folder, with forward slashes, sorted. */
  files: ReadonlyMap<string, CarriedFile>;
  digest: string;
  bytes: number;
  warnings: string[];
}

interface Found {
  path: string;
  realPath: string;
  stats: Stats;
}

export const isCarriedName = (name: string): boolean => !name.startsWith('.') || name === '.env.example';

function tooLarge(what: string): SandboxError {
  const hint =
    'Keep only what the skill needs in its folder, and pass data with --file. A file beside a manifest brings the whole folder.';
  return new SandboxError('INVALID_SKILL', `The skill has more than ${what}.`, hint);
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
  return relative(root, target).split(sep).every(isCarriedName) ? target : undefined;
}

function* walk(
  root: string,
  stamps: Stamps,
  warnings: string[],
  folder = root,
  above = '',
  ancestors = [root],
  names = readdirSync(folder),
): Generator<Found> {
  for (const name of names.filter(isCarriedName)) {
    const path = above + name;
    const own = stamps.add(join(folder, name));
    const realPath = own.isSymbolicLink() ? followLink(root, join(folder, name), path) : join(folder, name);
    const stats = own.isSymbolicLink() && realPath ? lstatSync(realPath) : own;
    if (!realPath || ancestors.includes(realPath) || !(stats.isFile() || stats.isDirectory())) {
      if (warnings.length < 10)
        warnings.push(
          `${path} is not carried into the sandbox: it is neither a plain file nor a link to a carried one.`,
        );
      continue;
    }
    if (Buffer.byteLength(path) > CEILINGS.pathBytes) throw tooLarge(`${CEILINGS.pathBytes} bytes in one path`);
    yield { path, realPath, stats };
    if (stats.isDirectory()) yield* walk(root, stamps, warnings, realPath, `${path}/`, [...ancestors, realPath]);
  }
}

/** Reads the very file that the walk saw, even if a link or a pipe has been put in its place since. */
function read({ path, realPath, stats }: Found): CarriedFile {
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
const lineOf = (path: string, { executable, bytes }: CarriedFile) =>
  `${path}\0${executable ? 'x' : '-'}\0${hash('sha256', bytes)}\0`;
const digestOfLines = (lines: string[]) => `sha256:${hash('sha256', lines.join(''))}`;

/** Synchronous calls are several times faster on many small files, so they are used, in slices that let the host breathe. */
export async function inSlices<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  let since = performance.now();
  for (const item of items) {
    visit(item);
    if (performance.now() - since < 5) continue;
    await setImmediate();
    since = performance.now();
  }
}

/** Some of the files at the top of a skill's folder, under the same rules as in a snapshot. */
export function readTopFiles(folder: string, names: string[], stamps: Stamps): [name: string, file: CarriedFile][] {
  return names.flatMap((name): [string, CarriedFile][] => {
    const [found] = walk(folder, stamps, [], folder, '', [folder], [name]);
    if (!found?.stats.isFile()) return [];
    if (found.stats.size > CEILINGS.skillBytes) throw tooLarge(`${formatSize(CEILINGS.skillBytes)} of files`);
    stamps.add(found.realPath);
    return [[name, read(found)]];
  });
}

export function digestOf(files: Iterable<[path: string, file: CarriedFile]>): string {
  return digestOfLines(Array.from(files, ([path, file]) => lineOf(path, file)));
}

/** `path` is the real path of a folder, or of a file that brings only itself. */
export async function takeSnapshot(path: string, stamps: Stamps): Promise<Snapshot> {
  const warnings: string[] = [];
  const stats = stamps.add(path);
  const found: Found[] = [];
  let entries = 0;
  let bytes = 0;
  // Sizes are added up before anything is read, so that too large a skill is refused quickly.
  await inSlices(
    stats.isDirectory() ? walk(path, stamps, warnings) : [{ path: basename(path), realPath: path, stats }],
    (item) => {
      if (++entries > CEILINGS.skillEntries) throw tooLarge(`${CEILINGS.skillEntries} files and folders`);
      if (item.stats.isDirectory()) return;
      bytes += item.stats.size;
      if (bytes > CEILINGS.skillBytes) throw tooLarge(`${formatSize(CEILINGS.skillBytes)} of files`);
      found.push(item);
    },
  );

  const files = new Map<string, CarriedFile>();
  const listing: string[] = [];
  found.sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)));
  await inSlices(found, (item) => {
    const file = read(item);
    files.set(item.path, file);
    listing.push(lineOf(item.path, file));
  });
  return { files, digest: digestOfLines(listing), bytes, warnings };
}

/** Finds the files that a run has changed, and sends them to the host. */
import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { batchFrames, encodeEntry, encodeOpenFile, readChunk } from '../../../src/backends/process/file-frames.ts';
import type { AgentJob } from '../../../src/backends/process/protocol.ts';
import { HOME_DIR } from '../../../src/sandbox-paths.ts';
import { TEMPORARY_MARKER } from '../managers/environment.ts';
import { openRequest, waitForClose } from './host.ts';
import { copies, type Original, originals, toStamp } from './inputs.ts';
import type { Overlay } from './overlay/overlay.ts';

/** An entry whose name is too long or not UTF-8 has no stats, and cannot be saved. */
type Entry = [path: string, stats: fs.Stats | undefined];

/** Whether a folder in the working directory only leads to the prepared packages, as a virtual environment does. */
const isTemporary = (path: string, listed: string) =>
  !path.startsWith(`${HOME_DIR}/`) &&
  !originals.has(`${path}/${TEMPORARY_MARKER}`) &&
  fs.existsSync(`${listed}/${TEMPORARY_MARKER}`);

const ENVIRONMENT_NAMES = new Set([
  TEMPORARY_MARKER,
  ...'.gitignore pyvenv.cfg bin lib lib64 include share'.split(' '),
]);

/** Whether an entry of such a folder belongs to the environment or is a tool's cache. Anything else is output. */
const isEnvironmentEntry = (entry: fs.Dirent<string | Buffer>): boolean =>
  ENVIRONMENT_NAMES.has(String(entry.name)) ||
  entry.isSymbolicLink() ||
  (entry.isDirectory() && /^(\.|__pycache__$)/.test(String(entry.name)));

const hasNoOutput = (dir: string, listed: string) =>
  isTemporary(dir, listed) && fs.readdirSync(listed, { withFileTypes: true }).every(isEnvironmentEntry);

function makeListable(dir: string, { mode }: fs.Stats): void {
  if ((mode & 0o500) !== 0o500) fs.chmodSync(dir, 0o700);
}

/** Yields parents first. Of an overlay it yields what the upper layer has, which is read-only at its own path. */
function* walk(dir: string, overlay: Overlay | undefined): Generator<Entry> {
  const toListed = (path: string) => overlay?.findUpperPath(path) ?? (path || '.');
  const entries = fs.readdirSync(toListed(dir), { encoding: 'buffer', withFileTypes: true });
  const isEnvironment = dir !== '' && isTemporary(dir, toListed(dir));
  for (const { name } of entries.filter((entry) => !(isEnvironment && isEnvironmentEntry(entry)))) {
    const path = dir ? `${dir}/${name}` : String(name);
    const stats =
      isUtf8(name) && (originals.has(path) || Buffer.byteLength(path) < 2048)
        ? fs.lstatSync(toListed(path))
        : undefined;
    if (stats?.isDirectory()) makeListable(path, stats);
    if (
      stats &&
      (stats.isDirectory()
        ? hasNoOutput(path, toListed(path))
        : copies.has(path) && copies.get(path) === toStamp(stats))
    )
      continue;
    yield [path, stats];
    if (stats?.isDirectory()) yield* walk(path, overlay);
  }
}

/** Whether an input still exists as the same kind of entry. A file's content may have changed. */
function stillExists(original: Original, [path, stats]: Entry): boolean {
  if (original.op === 'symlink') return Boolean(stats?.isSymbolicLink()) && fs.readlinkSync(path) === original.target;
  return Boolean(original.op === 'folder' ? stats?.isDirectory() : stats?.isFile());
}

function openForReading(path: string, { mode }: fs.Stats): number {
  if (!(mode & 0o400)) fs.chmodSync(path, mode | 0o400);
  return fs.openSync(path, 'r');
}

function computeChecksum(descriptor: number): number {
  for (let [checksum, position] = [0, 0]; ; ) {
    const chunk = readChunk(descriptor, position);
    if (chunk.length === 0) return checksum;
    checksum = crc32(chunk, checksum);
    position += chunk.length;
  }
}

/**
 * A write through mmap may leave the stamp as it was. But on Linux, mapping a file updates its access time, so only the
 * files that the run has accessed need to be read again.
 */
function isModified(original: Original, path: string, stats: fs.Stats, trustsAccessTimes: boolean): boolean {
  if (original.op !== 'file') return false;
  if (original.stamp !== toStamp(stats)) return true;
  if (trustsAccessTimes && original.atimeMs === stats.atimeMs) return false;
  const descriptor = openForReading(path, stats);
  const checksum = computeChecksum(descriptor);
  fs.closeSync(descriptor);
  return checksum !== original.checksum;
}

function encodeChange([path, stats]: Entry): Iterable<Buffer> {
  if (stats?.isFile())
    return encodeOpenFile({ op: 'file', path, mode: stats.mode & 0o777 }, openForReading(path, stats));
  if (stats?.isDirectory()) return [encodeEntry({ op: 'folder', path, mode: stats.mode & 0o777 })];
  if (stats && !stats.isSymbolicLink()) return [encodeEntry({ op: 'skipped', path, reason: 'type' })];
  const target = stats && fs.readlinkSync(path, 'buffer');
  if (target && isUtf8(target)) return [encodeEntry({ op: 'symlink', path, target: String(target) })];
  return [encodeEntry({ op: 'skipped', path, reason: 'name' })];
}

interface Changes {
  /** Children first. */
  removed: string[];
  /** Parents first. */
  written: Entry[];
}

function findChanges(dirs: string[], trustsAccessTimes: boolean, overlay: Overlay | undefined): Changes {
  for (const dir of dirs) makeListable(dir || '.', fs.statSync(dir || '.'));
  const missing = new Set(originals.keys());
  const replaced: string[] = [];
  const written: Entry[] = [];
  for (const entry of dirs.values().flatMap((dir) => walk(dir, overlay))) {
    const [path, stats] = entry;
    const original = originals.get(path);
    if (!original && stats && overlay?.hidesProjectAt(path, stats)) replaced.push(path);
    // The skill cannot create a device, so this is a whiteout.
    if (stats?.isCharacterDevice()) continue;
    const isKept = original && stats && stillExists(original, entry);
    if (isKept) missing.delete(path);
    if (!isKept || isModified(original, path, stats, trustsAccessTimes)) written.push(entry);
  }
  // A command that reinstalls the user's packages has put nothing in their place that could be saved.
  const reinstalled = [...missing].filter((path) => originals.get(path)?.op === 'folder' && isTemporary(path, path));
  const isGone = (path: string) => !reinstalled.some((dir) => `${path}/`.startsWith(`${dir}/`));
  return { removed: [...replaced, ...missing.values().filter(isGone)].reverse(), written };
}

/** Removals come first, so that a path is free before an entry of another kind takes it. */
function* encodeChanges({ removed, written }: Changes): Generator<Buffer> {
  for (const path of removed) yield encodeEntry({ op: 'removed', path });
  for (const entry of written) yield* encodeChange(entry);
}

export async function sendChanges(
  { workspace, savedDirs }: Pick<AgentJob, 'workspace' | 'savedDirs'>,
  trustsAccessTimes: boolean,
  overlay?: Overlay,
): Promise<void> {
  const dirs = [...(workspace?.roots ?? ['']), ...savedDirs];
  const changes = findChanges(dirs, trustsAccessTimes, overlay);
  if (changes.removed.length + changes.written.length === 0) return;
  const batches = Readable.from(batchFrames(encodeChanges(changes)), { highWaterMark: 1 });
  await waitForClose(batches.pipe(openRequest({ op: 'changes' })));
}

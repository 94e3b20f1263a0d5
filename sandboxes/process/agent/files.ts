/** Copies the input files into the sandbox before the run, and sends the changed files to the host afterwards. */
import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import type { Readable } from 'node:stream';
import { finished, pipeline } from 'node:stream/promises';
import { crc32 } from 'node:zlib';
import type { AgentJob } from '../../../src/backends/process/protocol.ts';
import { HOME_DIR, SKILL_DIR } from '../../../src/sandbox-paths.ts';
import { TEMPORARY_MARKER } from '../managers/environment.ts';
import { openRequest, sendRequest, waitForClose } from './host.ts';

const CONCURRENCY = 8;
const STREAM_OPTIONS = { highWaterMark: 2 ** 18 };
/** The stats of every input before the run, parents first. */
const originals = new Map<string, fs.Stats>();
/** An equal stamp does not prove equal content: file times are coarse, and a write through mmap may not update them. */
const checksums = new Map<string, number>();
/** The stamps of the skill's files that were copied into `HOME`. One that stays unchanged is not kept there. */
const copies = new Map<string, string>();
const toStamp = ({ ino, size, mode, ctimeMs }: fs.Stats) => `${ino} ${size} ${mode} ${ctimeMs}`;

async function computeChecksum(content: Readable): Promise<number> {
  let checksum = 0;
  await finished(
    content.on('data', (chunk: Buffer) => {
      checksum = crc32(chunk, checksum);
    }),
    { writable: false },
  );
  return checksum;
}

async function forEachConcurrently<Item>(
  items: IteratorObject<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const worker = async () => {
    for (const item of items) await work(item);
  };
  await Promise.all(Array.from({ length: CONCURRENCY }, worker));
}

export async function receiveInputs({ folders, files, symlinks, homeFiles }: AgentJob): Promise<void> {
  for (const [path, text] of Object.entries(homeFiles)) {
    fs.mkdirSync(dirname(`${HOME_DIR}/${path}`), { recursive: true });
    fs.writeFileSync(`${HOME_DIR}/${path}`, text, { mode: 0o600 });
  }
  // The umask must not change a mode, or the host would see that as a change by the skill.
  const umask = process.umask(0);
  for (const { path, mode } of folders) fs.mkdirSync(path, mode);
  for (const { path, target } of symlinks) fs.symlinkSync(target, path);
  await forEachConcurrently(files.entries(), async ([index, { path, mode }]) => {
    const content = openRequest({ op: 'file', index }).end();
    const writing = pipeline(content, fs.createWriteStream(path, { mode, ...STREAM_OPTIONS }));
    const [checksum] = await Promise.all([computeChecksum(content), writing]);
    checksums.set(path, checksum);
  });
  process.umask(umask);
  for (const { path } of [...folders, ...files, ...symlinks]) originals.set(path, fs.lstatSync(path));
}

/** Copies the skill to `dir`, apart from the files that an earlier call has left there. */
export function copySkill(dir: string): void {
  const copyDir = (from: string, to: string) => {
    fs.mkdirSync(to, { recursive: true });
    for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
      const [source, path] = [`${from}/${entry.name}`, `${to}/${entry.name}`];
      if (entry.isDirectory()) copyDir(source, path);
      else if (entry.isFile() && !originals.has(path)) {
        fs.copyFileSync(source, path);
        copies.set(path, toStamp(fs.lstatSync(path)));
      }
    }
  };
  copyDir(SKILL_DIR, dir);
}

/** Whether a new folder in the working directory only leads to the prepared packages, as a virtual environment does. */
const isTemporary = (path: string) =>
  !path.startsWith('/') && !originals.has(path) && fs.existsSync(`${path}/${TEMPORARY_MARKER}`);

const ENVIRONMENT_NAMES = new Set([
  TEMPORARY_MARKER,
  ...'.gitignore pyvenv.cfg bin lib lib64 include share'.split(' '),
]);

/** Whether an entry of such a folder belongs to the environment or is a tool's cache. Anything else is output. */
const isEnvironmentEntry = (entry: fs.Dirent<string | Buffer>): boolean =>
  ENVIRONMENT_NAMES.has(String(entry.name)) ||
  entry.isSymbolicLink() ||
  (entry.isDirectory() && /^(\.|__pycache__$)/.test(String(entry.name)));

const hasNoOutput = (dir: string) =>
  isTemporary(dir) && fs.readdirSync(dir, { withFileTypes: true }).every(isEnvironmentEntry);

/** Yields parents first. An entry whose name is too long or not UTF-8 comes without stats, and is skipped. */
function* walk(dir: string): Generator<[path: string, stats: fs.Stats | undefined]> {
  fs.chmodSync(dir || '.', 0o700);
  const entries = fs.readdirSync(dir || '.', { encoding: 'buffer', withFileTypes: true });
  const isEnvironment = dir !== '' && isTemporary(dir);
  for (const { name } of entries.filter((entry) => !(isEnvironment && isEnvironmentEntry(entry)))) {
    const path = dir ? `${dir}/${name}` : String(name);
    const stats = isUtf8(name) && Buffer.byteLength(path) < 2048 ? fs.lstatSync(path) : undefined;
    if (stats && (stats.isDirectory() ? hasNoOutput(path) : copies.get(path) === toStamp(stats))) continue;
    yield [path, stats];
    if (stats?.isDirectory()) yield* walk(path);
  }
}

/** Whether an input still exists as the same kind of entry. A file's content may have changed. */
function stillExists(original: fs.Stats, stats: fs.Stats | undefined): boolean {
  if (original.isSymbolicLink()) return stats !== undefined && toStamp(stats) === toStamp(original);
  return Boolean(original.isDirectory() ? stats?.isDirectory() : stats?.isFile());
}

async function sendFile(path: string, stats: fs.Stats): Promise<unknown> {
  const original = originals.get(path);
  const looksUnchanged = original && toStamp(original) === toStamp(stats);
  if (looksUnchanged && checksums.get(path) === (await computeChecksum(fs.createReadStream(path, STREAM_OPTIONS))))
    return;
  fs.chmodSync(path, stats.mode | 0o400);
  return waitForClose(
    fs.createReadStream(path, STREAM_OPTIONS).pipe(openRequest({ op: 'output', path, mode: stats.mode & 0o777 })),
  );
}

function sendEntry(path: string, stats: fs.Stats | undefined): Promise<unknown> {
  if (stats?.isFile()) return sendFile(path, stats);
  if (stats?.isDirectory()) return sendRequest({ op: 'folder', path, mode: stats.mode & 0o777 });
  if (stats && !stats.isSymbolicLink()) return sendRequest({ op: 'skipped', path, reason: 'type' });
  const target = stats && fs.readlinkSync(path, 'buffer');
  if (target && isUtf8(target)) return sendRequest({ op: 'symlink', path, target: String(target) });
  return sendRequest({ op: 'skipped', path, reason: 'name' });
}

/** Removals are sent first, so that a path is free before an entry of another kind takes it. */
export async function sendChanges(isHomePersistent = false): Promise<void> {
  const found = new Map([...walk(''), ...(isHomePersistent ? walk(HOME_DIR) : [])]);
  const removed = new Set(
    originals.keys().filter((path) => !stillExists(originals.get(path) as fs.Stats, found.get(path))),
  );
  for (const path of [...removed].reverse()) await sendRequest({ op: 'removed', path });
  const mayHaveChanged = (path: string) => !originals.has(path) || removed.has(path) || found.get(path)?.isFile();
  const candidates = [...found].filter(([path]) => mayHaveChanged(path));
  for (const [path, stats] of candidates) if (stats?.isDirectory()) await sendEntry(path, stats);
  await forEachConcurrently(
    candidates.values().filter(([, stats]) => !stats?.isDirectory()),
    (entry) => sendEntry(...entry),
  );
}

/** Fills the working directory and a kept HOME before the run, and sends back what changed in them afterwards. */
import { isUtf8 } from 'node:buffer';
import {
  chmodSync,
  createReadStream,
  createWriteStream,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type { Readable } from 'node:stream';
import { finished, pipeline } from 'node:stream/promises';
import { crc32 } from 'node:zlib';
import type { Job } from '../../../src/backends/container/protocol.ts';
import { open, settled, tell } from './host.ts';

const HOME = '/home/skill';
const AT_ONCE = 8;
const CHUNK = { highWaterMark: 2 ** 18 };
/** What each thing that came in looked like, parents first. */
const originals = new Map<string, Stats>();
/** The stamps of the links to the skill's own files, which are no part of its work. */
const planted = new Map<string, string>();
/** File times are coarse, and a write through a mapping may move none. So the same stamp is no proof of the same bytes. */
const checksums = new Map<string, number>();
const stampOf = ({ ino, size, mode, ctimeMs }: Stats) => `${ino} ${size} ${mode} ${ctimeMs}`;

async function checksumOf(content: Readable): Promise<number> {
  let checksum = 0;
  await finished(
    content.on('data', (chunk: Buffer) => {
      checksum = crc32(chunk, checksum);
    }),
    { writable: false },
  );
  return checksum;
}

async function inParallel<Item>(items: IteratorObject<Item>, work: (item: Item) => Promise<unknown>): Promise<void> {
  const lane = async () => {
    for (const item of items) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
}

export async function bringIn({ folders, files, symlinks, links, home }: Job): Promise<void> {
  for (const [path, text] of Object.entries(home)) {
    mkdirSync(dirname(`${HOME}/${path}`), { recursive: true });
    writeFileSync(`${HOME}/${path}`, text, { mode: 0o600 });
  }
  // The umask must not change a mode, or the host would take that for the skill's doing.
  const umask = process.umask(0);
  for (const { path, mode } of folders) mkdirSync(path, mode);
  for (const { path, target } of symlinks) symlinkSync(target, path);
  for (const name of links) symlinkSync(`/skill/${name}`, name);
  await inParallel(files.entries(), async ([index, { path, mode }]) => {
    const content = open({ op: 'file', index }).end();
    const written = pipeline(content, createWriteStream(path, { mode, ...CHUNK }));
    const [checksum] = await Promise.all([checksumOf(content), written]);
    checksums.set(path, checksum);
  });
  process.umask(umask);
  for (const { path } of [...folders, ...files, ...symlinks]) originals.set(path, lstatSync(path));
  for (const name of links) planted.set(name, stampOf(lstatSync(name)));
}

/** Parents first. Names are read as bytes, as one that is not UTF-8 could not be found again by its text. */
function* walk(folder: string): Generator<[path: string, stats: Stats | undefined]> {
  chmodSync(folder || '.', 0o700);
  for (const name of readdirSync(folder || '.', 'buffer')) {
    const path = folder ? `${folder}/${name}` : String(name);
    const stats = isUtf8(name) && Buffer.byteLength(path) < 2048 ? lstatSync(path) : undefined;
    if (!stats || planted.get(path) !== stampOf(stats)) yield [path, stats];
    if (stats?.isDirectory()) yield* walk(path);
  }
}

/** Whether what came in under this path is still there. A file may have been changed or replaced by another. */
function remains(original: Stats, stats: Stats | undefined): boolean {
  if (original.isSymbolicLink()) return stats !== undefined && stampOf(stats) === stampOf(original);
  return Boolean(original.isDirectory() ? stats?.isDirectory() : stats?.isFile());
}

async function sendFile(path: string, stats: Stats): Promise<unknown> {
  const original = originals.get(path);
  const looksUnchanged = original && stampOf(original) === stampOf(stats);
  if (looksUnchanged && checksums.get(path) === (await checksumOf(createReadStream(path, CHUNK)))) return;
  chmodSync(path, stats.mode | 0o400);
  return settled(createReadStream(path, CHUNK).pipe(open({ op: 'output', path, mode: stats.mode & 0o777 })));
}

function sendEntry(path: string, stats: Stats | undefined): Promise<unknown> {
  if (stats?.isFile()) return sendFile(path, stats);
  if (stats?.isDirectory()) return tell({ op: 'folder', path, mode: stats.mode & 0o777 });
  if (stats && !stats.isSymbolicLink()) return tell({ op: 'skipped', path, reason: 'type' });
  const target = stats && readlinkSync(path, 'buffer');
  if (target && isUtf8(target)) return tell({ op: 'symlink', path, target: String(target) });
  return tell({ op: 'skipped', path, reason: 'name' });
}

/** Removals go first, so that a path is free before something of another kind takes it. */
export async function sendChanges(keepsHome = false): Promise<void> {
  const found = new Map([...walk(''), ...(keepsHome ? walk(HOME) : [])]);
  const removed = new Set(originals.keys().filter((path) => !remains(originals.get(path) as Stats, found.get(path))));
  for (const path of [...removed].reverse()) await tell({ op: 'removed', path });
  const isDue = (path: string) => !originals.has(path) || removed.has(path) || found.get(path)?.isFile();
  const due = [...found].filter(([path]) => isDue(path));
  for (const [path, stats] of due) if (stats?.isDirectory()) await sendEntry(path, stats);
  await inParallel(
    due.values().filter(([, stats]) => !stats?.isDirectory()),
    (entry) => sendEntry(...entry),
  );
}

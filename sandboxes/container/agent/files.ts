/** Fills the working directory and a kept HOME before the run, and sends back what changed in them afterwards. */
import { isUtf8 } from 'node:buffer';
import {
  chmodSync,
  createReadStream,
  createWriteStream,
  lstatSync,
  mkdirSync,
  readdirSync,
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
/** What each thing that came in looked like. */
const stamps = new Map<string, string>();
/** File times are coarse, and a write through a mapping may move none. So the same stamp is no proof of the same bytes. */
const checksums = new Map<string, number>();
/** The files that came in, and have not been found again. */
const unseen = new Set<string>();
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

export async function bringIn({ folders, files, links, home }: Job): Promise<void> {
  for (const [path, text] of Object.entries(home)) {
    mkdirSync(dirname(`${HOME}/${path}`), { recursive: true });
    writeFileSync(`${HOME}/${path}`, text, { mode: 0o600 });
  }
  for (const path of folders) mkdirSync(path);
  for (const name of links) symlinkSync(`/skill/${name}`, name);
  await inParallel(files.entries(), async ([index, { path, mode }]) => {
    const content = open({ op: 'file', index }).end();
    const written = pipeline(content, createWriteStream(path, { mode, ...CHUNK }));
    const [checksum] = await Promise.all([checksumOf(content), written]);
    checksums.set(path, checksum);
    unseen.add(path);
  });
  for (const path of [...links, ...files.map(({ path }) => path)]) stamps.set(path, stampOf(lstatSync(path)));
}

/** Names are read as bytes, as one that is not UTF-8 could not be found again by its text. */
function* changesIn(folder: string): Generator<() => Promise<unknown>> {
  chmodSync(folder || '.', 0o700);
  const names = readdirSync(folder || '.', 'buffer');
  if (folder && folder !== HOME && names.length === 0) yield () => tell({ op: 'folder', path: folder });
  for (const name of names) {
    const path = folder ? `${folder}/${name}` : String(name);
    const stats = isUtf8(name) && Buffer.byteLength(path) < 2048 ? lstatSync(path) : undefined;
    if (stats?.isFile()) unseen.delete(path);
    if (stats?.isDirectory()) yield* changesIn(path);
    else if (stats?.isFile()) yield async () => (await isAsItCame(path, stats)) || send(path, stats);
    else if (!stats || stamps.get(path) !== stampOf(stats)) yield () => tell({ op: 'skipped', path });
  }
}

const isAsItCame = async (path: string, stats: Stats): Promise<boolean> =>
  stamps.get(path) === stampOf(stats) && checksums.get(path) === (await checksumOf(createReadStream(path, CHUNK)));

function send(path: string, { mode }: Stats): Promise<unknown> {
  chmodSync(path, mode | 0o400);
  return settled(createReadStream(path, CHUNK).pipe(open({ op: 'output', path, executable: (mode & 0o100) !== 0 })));
}

export async function sendChanges(keepsHome = false): Promise<void> {
  await inParallel(changesIn(''), (sendOne) => sendOne());
  if (keepsHome) await inParallel(changesIn(HOME), (sendOne) => sendOne());
  await inParallel(unseen.values(), (path) => tell({ op: 'removed', path }));
}

/** Fills the working directory before the run, and sends back what changed in it afterwards. */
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
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Job } from '../../../src/backends/container/protocol.ts';
import { open, settled, tell } from './host.ts';

const AT_ONCE = 8;
const CHUNK = { highWaterMark: 2 ** 18 };
/** What each thing that came in looked like. */
const stamps = new Map<string, string>();
/** The files that came in, and have not been found again. */
const unseen = new Set<string>();
const stampOf = ({ ino, size, mode, mtimeMs }: Stats) => `${ino} ${size} ${mode} ${mtimeMs}`;

async function inParallel<Item>(items: IteratorObject<Item>, work: (item: Item) => Promise<unknown>): Promise<void> {
  const lane = async () => {
    for (const item of items) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
}

export async function bringIn({ folders, files, links, home }: Job): Promise<void> {
  for (const [path, text] of Object.entries(home)) {
    mkdirSync(dirname(`/home/skill/${path}`), { recursive: true });
    writeFileSync(`/home/skill/${path}`, text, { mode: 0o600 });
  }
  for (const path of folders) mkdirSync(path);
  for (const name of links) symlinkSync(`/skill/${name}`, name);
  await inParallel(files.entries(), async ([index, { path, mode }]) => {
    await pipeline(open({ op: 'file', index }).end(), createWriteStream(path, { mode, ...CHUNK }));
    unseen.add(path);
    // The clock of file times is coarse. From a time that is clearly past, any write shows as a change.
    utimesSync(path, Date.now() / 1000, Date.now() / 1000 - 1);
  });
  for (const path of [...links, ...files.map(({ path }) => path)]) stamps.set(path, stampOf(lstatSync(path)));
}

/** Names are read as bytes, as one that is not UTF-8 could not be found again by its text. */
function* changesIn(folder: string): Generator<() => Promise<unknown>> {
  chmodSync(folder || '.', 0o700);
  const names = readdirSync(folder || '.', 'buffer');
  if (folder && names.length === 0) yield () => tell({ op: 'folder', path: folder });
  for (const name of names) {
    const path = folder ? `${folder}/${name}` : String(name);
    const stats = isUtf8(name) && Buffer.byteLength(path) < 2048 ? lstatSync(path) : undefined;
    if (stats?.isFile()) unseen.delete(path);
    if (stats && stamps.get(path) === stampOf(stats)) continue;
    if (stats?.isDirectory()) yield* changesIn(path);
    else yield () => (stats?.isFile() ? send(path, stats) : tell({ op: 'skipped', path }));
  }
}

function send(path: string, { mode }: Stats): Promise<unknown> {
  chmodSync(path, mode | 0o400);
  return settled(createReadStream(path, CHUNK).pipe(open({ op: 'output', path, executable: (mode & 0o100) !== 0 })));
}

export async function sendChanges(): Promise<void> {
  await inParallel(changesIn(''), (sendOne) => sendOne());
  await inParallel(unseen.values(), (path) => tell({ op: 'removed', path }));
}

/** Makes decoys of the files that the user gives to a review. Those cannot be marked, so excerpts of them are searched for. */
import { createReadStream } from 'node:fs';
import { opendir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { KB } from '../../../units.ts';
import { createExcerptDecoy, type Decoy } from '../decoys.ts';

const MAX_FILES = 50;
const MAX_ENTRIES = 2000;
const MAX_READ_BYTES = 64 * KB;
/** Text that JSON and forms leave as it is, or else any bytes. */
const EXCERPT_PATTERNS = [/[ !#-.0-[\]-~\x80-\xff]{12,32}/g, /[\s\S]{8,32}/g];

/** Takes three, from across `bytes`, because the start of a file is often the same in all files of its format. */
function pickExcerpts(bytes: Buffer): string[] {
  // A reader of text drops a byte order mark.
  const text = bytes.toString('latin1').replace(/^\xef\xbb\xbf/, '');
  const isDistinctive = (excerpt: string) => new Set(excerpt).size >= 6;
  const candidates = EXCERPT_PATTERNS.map((pattern) => text.match(pattern)?.filter(isDistinctive));
  const all = candidates.find((excerpts) => excerpts?.length) ?? [];
  return [...new Set([0.25, 0.5, 0.75].flatMap((share) => all[Math.floor(share * all.length)] ?? []))];
}

async function* listFiles(path: string): AsyncGenerator<string> {
  const stats = await stat(path);
  if (stats.isFile()) yield path;
  if (!stats.isDirectory()) return;
  let entries = 0;
  for await (const entry of await opendir(path, { recursive: true })) {
    if (++entries > MAX_ENTRIES) return;
    if (entry.isFile() && !/\/(\.git|node_modules)(\/|$)/.test(entry.parentPath.slice(path.length)))
      yield join(entry.parentPath, entry.name);
  }
}

async function readExcerpts(path: string): Promise<string[]> {
  const excerpts: string[][] = [];
  for await (const file of listFiles(path)) {
    excerpts.push(pickExcerpts(await buffer(createReadStream(file, { end: MAX_READ_BYTES }))));
    if (excerpts.length >= MAX_FILES) break;
  }
  return excerpts.flat();
}

export async function createDecoysOfFiles(paths: string[]): Promise<Decoy[]> {
  const decoys: Decoy[] = [];
  for (const path of paths.slice(0, MAX_FILES)) {
    // The call itself reports a file that cannot be read.
    for (const token of await readExcerpts(path).catch(() => []))
      decoys.push(createExcerptDecoy(basename(path), token));
  }
  return decoys.slice(0, 3 * MAX_FILES);
}

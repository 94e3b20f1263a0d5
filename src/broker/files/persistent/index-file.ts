/** Reads and writes the index of a persistent directory. Every format that was ever written must stay readable. */
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { getErrorCode } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { parentOf } from '../fs-entry.ts';
import type { Listing } from './listing.ts';

export const INDEX_FILE = 'index.json';
/** Format 2 adds links. */
const FORMAT = 2;

/** The stored data is not what was written. */
export class CorruptDataError extends Error {}
export class NewerFormatError extends Error {}

/** Built lazily, because most processes never use a persistent directory. */
const indexSchema = z.lazy(() => {
  const file = z.object({
    bytes: z.int().check(z.nonnegative()),
    sha256: z.string().check(z.regex(/^[0-9a-f]{64}$/)),
    executable: z.boolean(),
  });
  const entry = z.tuple([z.string(), z.union([z.literal('folder'), file, z.object({ link: z.string() })])]);
  return z.object({ format: z.literal([1, FORMAT]), entries: z.array(entry) });
});

function parseIndex(text: string): Listing {
  const json: unknown = parseJson(text);
  if (Object(json).format > FORMAT) throw new NewerFormatError('a later release has written it');
  const listing: Listing = new Map();
  for (const [path, entry] of indexSchema.parse(json).entries) {
    const parent = parentOf(path);
    if (/(^|\/)\.{0,2}(\/|$)|\0/.test(path) || listing.has(path) || (parent && listing.get(parent) !== 'folder'))
      throw new Error('a path is out of place');
    listing.set(path, entry);
  }
  return listing;
}

export async function readIndex(dir: string): Promise<Listing> {
  const text = await readFile(join(dir, INDEX_FILE), 'utf8').catch((error) => {
    if (getErrorCode(error) !== 'ENOENT') throw error;
  });
  try {
    return text === undefined ? new Map() : parseIndex(text);
  } catch (error) {
    throw error instanceof NewerFormatError ? error : new CorruptDataError('its index is damaged');
  }
}

/** The rename makes the whole save atomic. */
export async function writeIndex(dir: string, listing: Listing): Promise<void> {
  const tempPath = join(dir, 'draft');
  await writeFile(tempPath, JSON.stringify({ format: FORMAT, entries: [...listing] }), { mode: 0o600, flush: true });
  await rename(tempPath, join(dir, INDEX_FILE));
}

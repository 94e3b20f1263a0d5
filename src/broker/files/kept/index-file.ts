/** The one file of a kept folder that has names in it. Every later release has to read each format that was ever written. */

import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { codeOf } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { parentOf } from '../entries.ts';
import type { Listing } from './listing.ts';

export const INDEX = 'index.json';
/** Format 2 adds links. */
const FORMAT = 2;

/** It is there, and is not what was written. */
export class Damaged extends Error {}
export class TooNew extends Error {}

/** Made on need, as most processes keep nothing. */
const index = z.lazy(() => {
  const file = z.object({
    bytes: z.int().check(z.nonnegative()),
    sha256: z.string().check(z.regex(/^[0-9a-f]{64}$/)),
    executable: z.boolean(),
  });
  const entry = z.tuple([z.string(), z.union([z.literal('folder'), file, z.object({ link: z.string() })])]);
  return z.object({ format: z.literal([1, FORMAT]), entries: z.array(entry) });
});

function parse(text: string): Listing {
  const json: unknown = parseJson(text);
  if (Object(json).format > FORMAT) throw new TooNew('a later release has written it');
  const listing: Listing = new Map();
  for (const [path, entry] of index.parse(json).entries) {
    const parent = parentOf(path);
    if (/(^|\/)\.{0,2}(\/|$)|\0/.test(path) || listing.has(path) || (parent && listing.get(parent) !== 'folder'))
      throw new Error('a path is out of place');
    listing.set(path, entry);
  }
  return listing;
}

export async function readIndex(folder: string): Promise<Listing> {
  const text = await readFile(join(folder, INDEX), 'utf8').catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  try {
    return text === undefined ? new Map() : parse(text);
  } catch (error) {
    throw error instanceof TooNew ? error : new Damaged('its index is damaged');
  }
}

/** The rename is the one step at which the old state becomes the new. */
export async function writeIndex(folder: string, listing: Listing): Promise<void> {
  const draft = join(folder, 'draft');
  await writeFile(draft, JSON.stringify({ format: FORMAT, entries: [...listing] }), { mode: 0o600, flush: true });
  await rename(draft, join(folder, INDEX));
}

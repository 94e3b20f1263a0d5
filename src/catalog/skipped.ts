/** Decides which folders the catalog does not search, and finds the manifests in them, to say why those are not listed. */
import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { forEachCooperatively } from '../concurrency.ts';
import { tryOrUndefined } from '../errors.ts';
import { isManifestName } from '../skill/manifest.ts';

export interface SkippedPath {
  /** A skill's folder, or a folder that may hold skills. */
  path: string;
  reason: string;
}

const MAX_SEARCHED_DIRS = 100_000;
const PACKAGE_DIRS = ['node_modules', 'site-packages'];
/** Public repositories sort their skills into these. */
const COLLECTION_DIRS = ['.curated', '.experimental', '.system'];

export const isNeverSearched = (name: string): boolean => name === '.git' || name === '__pycache__';
export const readEntries = (dir: string): Dirent[] => readdirSync(dir, { withFileTypes: true });
export const hasManifest = (entries: Dirent[]): boolean => entries.some(({ name }) => isManifestName(name));

/** A dot-folder such as `.disabled` is how people put a skill aside, so only those of agents are searched. */
export function findReasonToSkip(dir: string): string | undefined {
  const name = basename(dir);
  if (PACKAGE_DIRS.includes(name)) return `it is in ${name}`;
  if (!name.startsWith('.') || COLLECTION_DIRS.includes(name)) return undefined;
  const isOfAgent = ['skills', 'skill'].some((inner) => existsSync(join(dir, inner)));
  return isOfAgent ? undefined : `it is in the dot-folder ${name}`;
}

export async function findSkillsBelow(dirs: SkippedPath[]): Promise<SkippedPath[]> {
  const [pending, found]: [SkippedPath[], SkippedPath[]] = [[...dirs], []];
  // Iterating over an array also visits what is added meanwhile.
  await forEachCooperatively(pending, ({ path, reason }) => {
    const entries = tryOrUndefined(() => readEntries(path)) ?? [];
    if (hasManifest(entries)) found.push({ path, reason });
    if (pending.length > MAX_SEARCHED_DIRS) return;
    for (const entry of entries)
      if (entry.isDirectory() && !isNeverSearched(entry.name)) pending.push({ path: join(path, entry.name), reason });
  });
  if (pending.length <= MAX_SEARCHED_DIRS) return found;
  return [...found, ...dirs.map(({ path }) => ({ path, reason: 'it has too many folders to look for more skills' }))];
}

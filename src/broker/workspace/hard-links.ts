/** Finds the hidden files that have another name somewhere, under which a skill could read them. */
import type { Stats } from 'node:fs';
import { basename, dirname } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { isThirdParty } from './hidden-paths.ts';
import { lstat, readEntries } from './host-reads.ts';

/** A hidden folder may be huge, and every call pays for the search. */
const MAX_ENTRIES_IN_FOLDERS = 5000;

export const toFileId = ({ dev, ino }: Stats): string => `${dev} ${ino}`;

/** Returns the ids of those files that have several names, among `hidden` and in the folders among them. */
export function findHardLinkedFiles(hidden: string[]): Set<string> {
  const [paths, ids] = [[...hidden], new Set<string>()];
  const maxPaths = hidden.length + MAX_ENTRIES_IN_FOLDERS;
  for (const path of paths) {
    const stats = lstat(path);
    if (stats?.isFile() && stats.nlink > 1) ids.add(toFileId(stats));
    if (
      !stats?.isDirectory() ||
      paths.length >= maxPaths ||
      isThirdParty(`${basename(dirname(path))}/${basename(path)}`)
    )
      continue;
    const entries = tryOrUndefined(() => readEntries(path)) ?? [];
    for (const { name } of entries.slice(0, maxPaths - paths.length)) paths.push(`${path}/${name}`);
  }
  return ids;
}

/**
 * Lists the files that a review reads: all that an agent would find, which is more than a sandbox gets. It adds
 * dot-files, the plugin around the skill, and the contents of archives. None of these affects the skill's digest.
 */
import type { SkillLocation } from '../skill/locate.ts';
import type { Snapshot } from '../skill/snapshot.ts';
import { addArchiveMembers } from './files/archives.ts';
import { FolderReader } from './files/folder-reader.ts';
import { readPluginFiles } from './files/plugin.ts';
import { hideValues } from './files/private-files.ts';
import type { ReviewedFile } from './files/reviewed-file.ts';

export type { ReviewedFile };

/**
 * Keyed by the path relative to the skill's folder. A plugin's file is `../../hooks/hooks.json`, and a member of an
 * archive is `vendor/a.whl!/a/__init__.py`.
 */
export type ReviewedFiles = ReadonlyMap<string, ReviewedFile>;

/** `snapshot` is absent for a skill that could not be loaded. `location` must hold real paths. */
export async function readReviewedFiles(skill: {
  location: SkillLocation;
  snapshot?: Snapshot;
}): Promise<ReviewedFiles> {
  const { folder } = skill.location;
  const files = new Map<string, ReviewedFile>(skill.snapshot?.files);
  if (folder !== undefined) {
    await new FolderReader(folder, folder, files).add('');
    await readPluginFiles(folder, files);
  }
  await addArchiveMembers(files);
  return new Map(Array.from(files, ([path, file]) => [path, hideValues(path, file)]));
}

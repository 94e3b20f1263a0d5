/** Lists the files that a review reads. */
import type { Skill } from '../skill/skill.ts';
import type { SnapshotFile } from '../skill/snapshot.ts';

/** Keyed by the path relative to the skill's folder. */
export type ReviewedFiles = ReadonlyMap<string, SnapshotFile>;

export async function readReviewedFiles(skill: Skill): Promise<ReviewedFiles> {
  return skill.snapshot.files;
}

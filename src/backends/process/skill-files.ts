/** Lists the skill's files as a process sandbox gets them. */
import { SKILL_DIR } from '../../sandbox-paths.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import type { LoadedFile } from './driver.ts';

/** The sandbox cannot change these files, so the write bit only affects a copy, which a script may want to edit. */
export const listSkillFiles = ({ files }: Snapshot): LoadedFile[] =>
  Array.from(files, ([path, { bytes, executable }]) => ({
    path: `${SKILL_DIR}/${path}`,
    bytes,
    mode: executable ? 0o755 : 0o644,
  }));

/** Says which of a run's writable folders are discarded when it ends. */
import type { Broker } from '../broker/broker.ts';
import { HOME_DIR, TMP_DIR, WORK_DIR } from '../sandbox-paths.ts';
import type { TempDirs } from './discarded-files.ts';

export function listTempDirs({ files, homeFiles }: Broker): TempDirs {
  return {
    dirs: [TMP_DIR, HOME_DIR, WORK_DIR],
    excluded: [...files.savedRoots, ...Object.keys(homeFiles).map((path) => `${HOME_DIR}/${path}`)],
  };
}

/** Finds the files that the skill has left in folders that are not saved, so that the host can tell the caller. */
import { lstatSync, readdirSync } from 'node:fs';
import { type DirEntry, type DiscardedFile, listDiscardedFiles } from '../../../src/backends/discarded-files.ts';
import type { AgentJob } from '../../../src/backends/process/protocol.ts';
import { SKILL_DIR } from '../../../src/sandbox-paths.ts';

/** The list travels in a request, which holds 64 KB. */
const MAX_ENCODED_BYTES = 16_000;

const exists = (path: string) => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

export function findDiscardedFiles({ tempDirs, skillCopies }: AgentJob): DiscardedFile[] {
  const isCopyOfSkill = (path: string) =>
    skillCopies.some((copy) => path.startsWith(`${copy}/`) && exists(SKILL_DIR + path.slice(copy.length)));

  function readDir(dir: string): DirEntry[] {
    try {
      return readdirSync(dir).flatMap((name): DirEntry[] => {
        const stats = lstatSync(`${dir}/${name}`, { throwIfNoEntry: false });
        if (stats?.isDirectory()) return [{ name, kind: 'directory', mode: stats.mode }];
        return stats?.isFile() && !isCopyOfSkill(`${dir}/${name}`) ? [{ name, kind: 'file', mode: stats.mode }] : [];
      });
    } catch {
      // The skill may have made the folder unreadable.
      return [];
    }
  }
  let bytes = 0;
  return listDiscardedFiles(tempDirs, readDir).filter((file) => {
    bytes += encodeURIComponent(`${JSON.stringify(file)},`).length;
    return bytes <= MAX_ENCODED_BYTES;
  });
}

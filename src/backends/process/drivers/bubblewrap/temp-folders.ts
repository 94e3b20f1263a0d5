/** The driver's temporary folders. Spares and stored skills keep some between calls, so they are also removed at exit. */
import { rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createTempDir } from '../../../../broker/files/temp-files.ts';
import { tryOrUndefined } from '../../../../errors.ts';

const REMOVE_ALL = { recursive: true, force: true };
const existing = new Set<string>();

/** For a small folder, this takes less of the event loop than the many steps of `rm` do. */
export function removeTempFolderSync(dir: string): void {
  tryOrUndefined(() => rmSync(dir, REMOVE_ALL));
  existing.delete(dir);
}

process.once('exit', () => existing.forEach(removeTempFolderSync));

export function createTempFolder(): string {
  const dir = createTempDir();
  existing.add(dir);
  return dir;
}

/** Never rejects. */
export async function removeTempFolder(dir: string): Promise<void> {
  await rm(dir, REMOVE_ALL).catch(() => {});
  existing.delete(dir);
}

import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

/** Returns a directory that is removed when the test ends. Its name has a space, as users' directories often do. */
export function tempFolder(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'setup test-')));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

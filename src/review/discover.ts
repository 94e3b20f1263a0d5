/** Finds the skills at or below a path. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describeCause, SandboxError } from '../errors.ts';
import { isManifestName } from '../skill/manifest.ts';

const MAX_DIRS = 100_000;

/**
 * Returns the skill directories below `path`, or `[path]` if it is itself a skill or contains none. A symlink is
 * followed only if it points directly at a skill.
 */
export function discoverSkills(path: string): string[] {
  const isDir = (candidate: string) => existsSync(candidate) && statSync(candidate).isDirectory();
  let dirs = 0;
  const visit = (dir: string, isLink: boolean): string[] => {
    if (++dirs > MAX_DIRS) throw new Error(`it holds more than ${MAX_DIRS} folders`);
    const entries = readdirSync(dir, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    if (entries.some(({ name }) => isManifestName(name))) return [dir];
    if (isLink) return [];
    return entries
      .filter(({ name }) => !['.git', 'node_modules'].includes(name))
      .filter((entry) => entry.isDirectory() || (entry.isSymbolicLink() && isDir(join(dir, entry.name))))
      .flatMap((entry) => visit(join(dir, entry.name), entry.isSymbolicLink()));
  };
  try {
    const found = isDir(path) ? visit(path, false) : [];
    return found.length > 0 ? found : [path];
  } catch (error) {
    const message = `${path} cannot be searched for skills: ${describeCause(error)}.`;
    throw new SandboxError('NOT_FOUND', message, "Name the skills' own folders.");
  }
}

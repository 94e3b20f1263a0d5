/** Recognises git's plain data by its path alone, so that a list of changes can sum it up instead of naming each file. */
import { isProtected, type ProtectionContext } from './protected-paths.ts';

/** Captures the path inside a git directory. A worktree's is outside the folder, and may belong to a bare repository. */
const IN_GIT_DIR = /(?:^\.\.\/.*?\.(?:git|bare)|(?:^|\/)\.git)\/(?:(?:worktrees|modules)\/[^/]+\/)*(.+)/s;
const ONE_REPOSITORY: ProtectionContext = {
  gitDir: (dir) => (dir === '.git' ? 'existing' : undefined),
  aliases: [],
  skillStateDirs: [],
};

/** Objects, refs, logs and the index are plain data. A hook or git's configuration is not, and must be shown. */
export function isPlainGitData({ path, link }: { path: string; link?: string }): boolean {
  const [, inside] = IN_GIT_DIR.exec(path) ?? [];
  return inside !== undefined && link === undefined && !isProtected(`.git/${inside}`, 'file', ONE_REPOSITORY);
}

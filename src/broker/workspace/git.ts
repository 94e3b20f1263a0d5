/** Decides what a skill sees of the git repositories in a workspace. */

/** What a skill sees in place of a file of the host. */
export interface Substitute {
  /** The host's file, as it was when the substitute was made. */
  original: Buffer;
  bytes: Buffer;
  /** Returns what to save on the host if the skill has changed the file to `written`. */
  restore(written: Buffer): Buffer;
}

/** Returns the git directories outside `dir` that belong to it. */
export const findGitRoots = (_dir: string): string[] => [];

/** Returns undefined for a file that the skill sees as it is. */
export function createGitSubstitute(path: string, read: () => Buffer): Substitute | undefined {
  // The user's `git status` rewrites the index, and only the original can show that nothing else has changed.
  if (!path.endsWith('/.git/index')) return undefined;
  const original = read();
  return { original, bytes: original, restore: (written) => written };
}

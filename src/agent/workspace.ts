/** Sets up the workspace that an operator gives a model's tools. No argument of a tool can name or change it. */
import { findOutsideGitDir } from '../broker/workspace/git/git-dir.ts';
import { invalidInput } from '../errors.ts';
import { isWithin, resolveRealPath } from '../paths.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { resolveWorkspaceDir } from '../runtime/workspace.ts';
import { toVisibleJson } from './sanitize.ts';

/** Tells a model how skills reach the project. Clients often drop a server's instructions, so `run_skill` repeats it. */
export const describeWorkspace = (dir: string): string =>
  `Skills run in the user's project, ${toVisibleJson(dir)}. Give them its paths, relative to that folder or absolute. ` +
  'Their edits are saved in place, and the result lists them. Secrets such as .env are hidden from them.';

/** Returns the workspace's real path. Throws if it cannot be one, or if the folder for `files` overlaps it. */
export async function checkWorkspace({ store }: RuntimeServices, workspace: string, files?: string): Promise<string> {
  const dir = await resolveWorkspaceDir(workspace, store.dir);
  const shared = files && (await resolveRealPath(files));
  const outside = findOutsideGitDir(dir);
  const roots = outside && 'common' in outside ? [dir, outside.common] : [dir];
  // Through `files`, a skill that may not see the project could still be given its files, and would leave output there.
  if (shared && roots.some((root) => isWithin(root, shared) || isWithin(shared, root)))
    throw invalidInput(
      `The folder for files, ${files}, overlaps the workspace.`,
      'Skills have the files of the workspace already. Name no folder for files, or one elsewhere.',
    );
  return dir;
}

/** Sets up the workspace that an operator gives a model's tools. No argument of a tool can name or change it. */
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { findOutsideGitDir } from '../broker/workspace/git/git-dir.ts';
import { invalidInput, tryOrUndefined } from '../errors.ts';
import { isWithin, resolveRealPath } from '../paths.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { createWorkspace, resolveWorkspaceDir } from '../runtime/workspace.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Skill } from '../skill/skill.ts';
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

/** A skill may be stored in the project. Reading it must not show a model the files that the workspace hides. */
export async function omitHiddenFiles(
  services: RuntimeServices,
  dir: string,
  skill: Skill,
  policy: EffectivePolicy,
): Promise<Skill> {
  const { location, snapshot } = skill;
  const { folder } = location;
  if (folder === undefined || !(isWithin(dir, folder) || isWithin(folder, dir))) return skill;
  const workspace = await createWorkspace(services, policy, { dir, cwd: dir, named: [] });
  const isVisible = (path: string) => {
    const real = tryOrUndefined(() => realpathSync(join(folder, path)));
    return real !== undefined && (!workspace.contains(real) || workspace.stat(real) !== undefined);
  };
  const files = new Map([...snapshot.files].filter(([path]) => isManifestName(path) || isVisible(path)));
  return { ...skill, snapshot: { ...snapshot, files } };
}

/** Opens a workspace without a call, to find out which backend a call in it would get. */
import type { Workspace } from '../broker/workspace/workspace.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { RuntimeServices } from './services.ts';
import { createWorkspace, resolveWorkspaceDir } from './workspace.ts';

export async function previewWorkspace(
  services: RuntimeServices,
  policy: EffectivePolicy,
  given: string | undefined,
): Promise<Workspace | undefined> {
  if (given === undefined || policy.workspace?.access === 'none') return undefined;
  const dir = await resolveWorkspaceDir(given, services.store.dir);
  return createWorkspace(services, policy, { dir, cwd: dir, named: [] });
}

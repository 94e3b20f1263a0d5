/** Checks the folder that a call names as its workspace, and opens it under the skill's policy. */
import { opendir, realpath } from 'node:fs/promises';
import { homedir, tmpdir, userInfo } from 'node:os';
import { dirname } from 'node:path';
import { listWorkspaceAliases } from '../broker/workspace/aliases.ts';
import { Workspace, type WorkspaceOptions } from '../broker/workspace/workspace.ts';
import { listPrivatePaths } from '../changes/reserved-paths.ts';
import { describeCause, invalidInput, SandboxError, tryOrUndefined } from '../errors.ts';
import { defaultStateDir, isWithin, resolveRealPath } from '../paths.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { DEFAULT_WORKSPACE, type WorkspaceSettings } from '../policy/settings.ts';
import { EXCLUSIVE_DIRS, SYSTEM_DIRS } from '../sandbox-paths.ts';
import type { Call } from './call.ts';
import { type ResolvedCall, rootOf } from './execution.ts';
import type { RuntimeServices } from './services.ts';

const resolveAll = (paths: string[]) => Promise.all(paths.map(resolveRealPath));

/** Says why the folder cannot be a workspace, if it cannot. */
async function findProblem(dir: string, stateDir: string): Promise<string | undefined> {
  const holds = (path: string) => isWithin(dir, path);
  const overlaps = (path: string) => holds(path) || isWithin(path, dir);
  const homes = await resolveAll([homedir(), tryOrUndefined(() => userInfo().homedir) ?? homedir()]);
  if (dir === dirname(dir)) return 'it is the root of the file system';
  if (homes.some(holds) || ['/home', '/Users'].includes(dirname(dir))) return 'it is a home folder, or contains one';
  const [state, defaultState] = await resolveAll([stateDir, defaultStateDir()]);
  if (overlaps(String(state))) return "it contains the sandbox's state, or is part of it";
  if (isWithin(String(defaultState), dir)) return "it is part of a sandbox's state";
  if (dir === (await resolveRealPath(tmpdir()))) return "it is the system's temp folder";
  if (SYSTEM_DIRS.some(holds) || EXCLUSIVE_DIRS.some(overlaps)) return 'a sandbox has a folder of its own at that path';
  return undefined;
}

/** Returns the folder's real path. Throws if it cannot be a workspace. */
export async function resolveWorkspaceDir(given: string, stateDir: string): Promise<string> {
  const refuse = (problem: string): never => {
    throw invalidInput(`${given} cannot be a workspace: ${problem}.`, 'Give the folder of one project.');
  };
  const dir = await opendir(given)
    .then((opened) => opened.close())
    .then(() => realpath(given))
    .catch((error) => refuse(describeCause(error)));
  const problem = await findProblem(dir, stateDir);
  return problem ? refuse(problem) : dir;
}

/** Returns the real path of the call's workspace and the folder in it where the call starts, if it names one. */
export async function locateWorkspace({ store }: RuntimeServices, { workspace, startsAtRoot }: Call) {
  if (workspace === undefined) return undefined;
  const dir = await resolveWorkspaceDir(workspace, store.dir);
  const current = tryOrUndefined(() => process.cwd()) ?? dir;
  return { dir, cwd: !startsAtRoot && isWithin(dir, current) ? current : dir };
}

/** What the skill may do in the call's workspace. A function of the host's takes only an input. */
export const getWorkspaceAccess = ({ call, skill, policy }: ResolvedCall): WorkspaceSettings['access'] =>
  call.workspace === undefined || skill.hostFunction ? 'none' : (policy.workspace ?? DEFAULT_WORKSPACE).access;

export async function createWorkspace(
  services: RuntimeServices,
  policy: EffectivePolicy,
  paths: Pick<WorkspaceOptions, 'dir' | 'cwd' | 'named' | 'aliases' | 'warn'>,
): Promise<Workspace> {
  const { hide, show } = policy.workspace ?? DEFAULT_WORKSPACE;
  const privatePaths = await resolveAll([...listPrivatePaths(services), tmpdir()]);
  return new Workspace({ ...paths, hide, show, privatePaths });
}

export async function openWorkspace(services: RuntimeServices, resolved: ResolvedCall): Promise<Workspace | undefined> {
  const { call, skill, policy, eventLog } = resolved;
  const location = await locateWorkspace(services, call);
  if (!location) return undefined;
  if (services.runner.workers)
    throw invalidInput("A fleet's workers cannot reach a workspace.", 'Run this call without --redis.');
  if (getWorkspaceAccess(resolved) === 'none') {
    // The caller would take the fallback's success to mean that the work on the project was done.
    if (call.purpose === 'fallback')
      throw new SandboxError(
        'PERMISSION_DENIED',
        `${skill.name} cannot use the workspace of the call that failed.`,
        '',
      );
    if (!skill.hostFunction)
      eventLog.warn('The skill ran without the workspace, because its policy has "workspace: {access: none}".');
    return undefined;
  }
  // A killed process may have left a change set half applied, and no call may read that state.
  await services.changes.recover();
  const named = call.fileSource || rootOf(resolved).call.forAgent ? [] : await resolveAll(call.files);
  const aliases = listWorkspaceAliases(call.workspaceSpelling ?? call.workspace ?? location.dir, location.dir);
  const warn = (message: string) => eventLog.warn(message);
  const workspace = await createWorkspace(services, policy, { ...location, named, aliases, warn });
  const gitProblem = workspace.git.describeProblem();
  if (gitProblem) eventLog.warn(`git may fail in the sandbox, because ${gitProblem}`);
  if (workspace.kindOf(workspace.cwd) === 'directory') return workspace;
  throw invalidInput('The current folder is hidden from the skill.', `Run the call from ${workspace.dir}.`);
}

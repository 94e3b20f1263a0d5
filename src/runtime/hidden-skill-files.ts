/** A skill may be stored in the project. Neither it nor a model may then get the project's hidden files as the skill's own. */
import { join, resolve } from 'node:path';
import { timeSliced } from '../concurrency.ts';
import { findRealPath, formatPathList, isWithin, resolveRealPath } from '../paths.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Skill } from '../skill/skill.ts';
import { computeDigest, type Snapshot } from '../skill/snapshot.ts';
import { type ResolvedCall, rootOf } from './execution.ts';
import type { RuntimeServices } from './services.ts';
import { createWorkspace } from './workspace.ts';

/** The latest result of `omitFiles`. Reusing it saves hashing the files, and keeps all that is cached by snapshot. */
const lastOmission = new WeakMap<Snapshot, { omitted: Set<string>; rest: Snapshot }>();

function omitFiles(snapshot: Snapshot, omitted: Set<string>): Snapshot {
  const last = lastOmission.get(snapshot);
  if (last?.omitted.symmetricDifference(omitted).size === 0) return last.rest;
  const files = new Map([...snapshot.files].filter(([path]) => !omitted.has(path)));
  // The snapshot's digest selects an isolate's worker, which remembers files. The skill's stays, for rules and approvals.
  const rest = { ...snapshot, files, digest: computeDigest(files) };
  lastOmission.set(snapshot, { omitted, rest });
  return rest;
}

/** Returns `skill` itself if the workspace in `dir` hides none of its files. The manifest and the script to run stay. */
export async function omitHiddenFiles(
  services: RuntimeServices,
  dir: string,
  skill: Skill,
  policy: EffectivePolicy,
): Promise<Skill> {
  const { location, snapshot, script } = skill;
  const { folder } = location;
  if (folder === undefined || !(isWithin(dir, folder) || isWithin(folder, dir))) return skill;
  const open = (root: string) => createWorkspace(services, policy, { dir: root, cwd: root, named: [] });
  const project = await open(dir);
  // A policy that hides the folder of all skills does not mean that none can run.
  const workspace = project.isHidden(folder) ? await open(folder) : project;
  const realPaths = new Map<string, string | undefined>();
  for await (const path of timeSliced(snapshot.files.keys())) {
    const real = findRealPath(join(folder, path));
    realPaths.set(path, real);
    // All folders are listed before any file is judged, because a link in one can hide a file in another.
    if (real && workspace.stat(real)) workspace.findSubstitute(real);
  }
  const isVisible = (real: string | undefined) => {
    if (!real || !workspace.contains(real)) return real !== undefined;
    const { credentials, bytes, original } = workspace.findSubstitute(real) ?? {};
    return workspace.stat(real) !== undefined && !(credentials && original && !bytes?.equals(original));
  };
  const isKept = (path: string) => path === script || isManifestName(path) || isVisible(realPaths.get(path));
  const omitted = new Set<string>();
  for await (const path of timeSliced(snapshot.files.keys())) if (!isKept(path)) omitted.add(path);
  return omitted.size === 0 ? skill : { ...skill, snapshot: omitFiles(snapshot, omitted) };
}

/** A nested call has no workspace, but its skill may be stored in that of the root call. */
export async function withoutHiddenSkillFiles(
  services: RuntimeServices,
  resolved: ResolvedCall,
): Promise<ResolvedCall> {
  const { workspace, forAgent } = rootOf(resolved).call;
  if (workspace === undefined) return resolved;
  const skill = await omitHiddenFiles(
    services,
    await resolveRealPath(resolve(workspace)),
    resolved.skill,
    resolved.policy,
  );
  if (skill === resolved.skill) return resolved;
  const omitted = [...resolved.skill.snapshot.files.keys()].filter((path) => !skill.snapshot.files.has(path));
  // A model is not told which hidden files exist.
  const names = forAgent ? '' : `: ${formatPathList(omitted)}`;
  resolved.eventLog.warn(
    `The workspace hides some of the skill's own files${names}. If it needs them, the policy must show them.`,
  );
  return { ...resolved, skill };
}

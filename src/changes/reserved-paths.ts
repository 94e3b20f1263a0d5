/** The host paths that no call may write, because a new file there would change what a later call runs or may do. */
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { FileSource, ImportRequest } from '../broker/files/import-files.ts';
import { defaultStateDir, foldFileName, isWithin, PACKAGE_ROOT, resolveRealPath } from '../paths.ts';
import { matchesSource } from '../policy/effective.ts';
import type { Call } from '../runtime/call.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { ReservedPaths } from './permissions.ts';

function listNames(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Whether a path lies in a skill's folder. `ownFiles` were saved by the same change set, and make no skill. */
function createSkillDirMatcher(ownFiles: Set<string>): (path: string) => boolean {
  const listed = new Map<string, { isSkill: boolean; isEmpty: boolean }>();
  const inspectDir = (folder: string) => {
    const known = listed.get(folder);
    if (known) return known;
    const names = listNames(folder).filter((name) => !ownFiles.has(join(folder, name)));
    const found = { isSkill: names.some(isManifestName), isEmpty: names.length === 0 };
    listed.set(folder, found);
    return found;
  };
  const isInSkill = (path: string): boolean =>
    path !== dirname(path) && (inspectDir(dirname(path)).isSkill || isInSkill(dirname(path)));
  // A new manifest would make one skill of the files that are there already.
  return (path) =>
    isInSkill(path) || (isManifestName(foldFileName(basename(path))) && !inspectDir(dirname(path)).isEmpty);
}

/** Each of `named` counts both as it is written and as the real path that it leads to. */
async function createPathMatcher(
  named: string[],
  globs: { base: string; glob: string }[] = [],
): Promise<ReservedPaths> {
  const bases = new Set([...named.map((path) => resolve(path)), ...(await Promise.all(named.map(resolveRealPath)))]);
  const patterns = [...bases.values().map((base) => ({ base, glob: '' })), ...globs].map(({ base, glob }) => ({
    base: foldFileName(base),
    glob: foldFileName(glob),
  }));
  return {
    has: (path) => patterns.some((pattern) => matchesSource(pattern, foldFileName(path))),
    hasBelow: (folder) => patterns.some(({ base }) => base !== '' && isWithin(foldFileName(folder), base)),
  };
}

const listPrivatePaths = ({ policy, store }: RuntimeServices): string[] => [
  defaultStateDir(),
  store.dir,
  ...[...policy.secrets.values()].flatMap(({ from }) => (from.kind === 'file' ? [from.path] : [])),
];

/** The state, the secrets, the folders of skills, the policy, and the sandbox's own code. */
function findSandboxPaths(services: RuntimeServices, more: string[]): Promise<ReservedPaths> {
  const { policy, skillDirs: skillFolders } = services;
  const code = ['bin', 'dist', 'policies', 'node_modules'].map((folder) => join(PACKAGE_ROOT, folder));
  const sources = policy.rules.flatMap(({ source = [] }) => source);
  return createPathMatcher(
    [...listPrivatePaths(services), ...skillFolders, ...code, ...policy.files, ...more],
    sources,
  );
}

/** The server's own folder for a caller's files lies in the state, and nothing in it is ever run or read as a policy. */
export const isServerFilesDir = ({ store }: RuntimeServices, from: FileSource | undefined): boolean =>
  from !== undefined && isWithin(store.filesDir(), from.folder);

export const NOTHING_RESERVED: ReservedPaths = { has: () => false, hasBelow: () => false };

/** `more` is reserved too, such as the skill that ran. */
export async function findReservedPaths(
  services: RuntimeServices,
  more: string[] = [],
  ownFiles: string[] = [],
): Promise<ReservedPaths> {
  const [own, isInSkill] = [await findSandboxPaths(services, more), createSkillDirMatcher(new Set(ownFiles))];
  return { has: (path) => isInSkill(path) || own.has(path), hasBelow: own.hasBelow };
}

/** The call's files. A whole project may hold the state or a secret, and an agent's folder the policy and the skills too. */
export async function selectInputFiles(services: RuntimeServices, { files, filesFrom }: Call): Promise<ImportRequest> {
  if (files.length === 0 || isServerFilesDir(services, filesFrom)) return { files, filesFrom };
  if (filesFrom) return { files, filesFrom, isWithheld: (await findSandboxPaths(services, [])).has };
  const [hidden, named] = [
    await createPathMatcher(listPrivatePaths(services)),
    await Promise.all(files.map(resolveRealPath)),
  ];
  // The operator may pass such a path by its own name.
  const allowed = named.filter(hidden.has);
  return {
    files,
    filesFrom,
    isWithheld: (source) => hidden.has(source) && !allowed.some((path) => isWithin(path, source)),
  };
}

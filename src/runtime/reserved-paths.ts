/** The host paths that no call may write, because a new file there would change what a later call runs or may do. */
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { FileSource, Wanted } from '../broker/files/bring-in.ts';
import type { ReservedPaths } from '../changes/permissions.ts';
import { foldName, isWithin, PACKAGE_ROOT, realPathOf, stateDir } from '../paths.ts';
import { isFrom } from '../policy/effective.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Host } from './execution.ts';
import type { Call } from './options.ts';

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Whether a path lies in a skill's folder. `ownFiles` were saved by the same change set, and make no skill. */
function skillFinder(ownFiles: Set<string>): (path: string) => boolean {
  const listed = new Map<string, { isSkill: boolean; isEmpty: boolean }>();
  const look = (folder: string) => {
    const known = listed.get(folder);
    if (known) return known;
    const names = namesIn(folder).filter((name) => !ownFiles.has(join(folder, name)));
    const found = { isSkill: names.some(isManifestName), isEmpty: names.length === 0 };
    listed.set(folder, found);
    return found;
  };
  const isInSkill = (path: string): boolean =>
    path !== dirname(path) && (look(dirname(path)).isSkill || isInSkill(dirname(path)));
  // A new manifest would make one skill of the files that are there already.
  return (path) => isInSkill(path) || (isManifestName(foldName(basename(path))) && !look(dirname(path)).isEmpty);
}

/** Each of `named` counts both as it is written and as the real path that it leads to. */
async function covering(named: string[], globs: { base: string; glob: string }[] = []): Promise<ReservedPaths> {
  const bases = new Set([...named.map((path) => resolve(path)), ...(await Promise.all(named.map(realPathOf)))]);
  const patterns = [...bases.values().map((base) => ({ base, glob: '' })), ...globs].map(({ base, glob }) => ({
    base: foldName(base),
    glob: foldName(glob),
  }));
  return {
    has: (path) => patterns.some((pattern) => isFrom(pattern, foldName(path))),
    hasBelow: (folder) => patterns.some(({ base }) => base !== '' && isWithin(foldName(folder), base)),
  };
}

const privatePaths = ({ policy, store }: Host): string[] => [
  stateDir(),
  store.folder,
  ...[...policy.secrets.values()].flatMap(({ from }) => (from.kind === 'file' ? [from.path] : [])),
];

/** The state, the secrets, the folders of skills, the policy, and the sandbox's own code. */
function ownPaths(host: Host, more: string[]): Promise<ReservedPaths> {
  const { policy, skillFolders } = host;
  const code = ['bin', 'dist', 'policies', 'node_modules'].map((folder) => join(PACKAGE_ROOT, folder));
  const sources = policy.rules.flatMap(({ source = [] }) => source);
  return covering([...privatePaths(host), ...skillFolders, ...code, ...policy.files, ...more], sources);
}

/** The server's own folder for a caller's files lies in the state, and nothing in it is ever run or read as a policy. */
export const isServersFolder = ({ store }: Host, from: FileSource | undefined): boolean =>
  from !== undefined && isWithin(store.filesFolder(), from.folder);

export const NOTHING_RESERVED: ReservedPaths = { has: () => false, hasBelow: () => false };

/** `more` is reserved too, such as the skill that ran. */
export async function reservedPaths(host: Host, more: string[] = [], ownFiles: string[] = []): Promise<ReservedPaths> {
  const [own, isInSkill] = [await ownPaths(host, more), skillFinder(new Set(ownFiles))];
  return { has: (path) => isInSkill(path) || own.has(path), hasBelow: own.hasBelow };
}

/** The call's files. A whole project may hold the state or a secret, and an agent's folder the policy and the skills too. */
export async function filesToBring(host: Host, { files, filesFrom }: Call): Promise<Wanted> {
  if (files.length === 0 || isServersFolder(host, filesFrom)) return { files, filesFrom };
  if (filesFrom) return { files, filesFrom, isWithheld: (await ownPaths(host, [])).has };
  const [hidden, named] = [await covering(privatePaths(host)), await Promise.all(files.map(realPathOf))];
  // The operator may pass such a path by its own name.
  const allowed = named.filter(hidden.has);
  return {
    files,
    filesFrom,
    isWithheld: (source) => hidden.has(source) && !allowed.some((path) => isWithin(path, source)),
  };
}

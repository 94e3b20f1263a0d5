/** The paths where a new file would change what a later call runs, or what it may do. */
import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { FileSource, Wanted } from '../broker/files/bring-in.ts';
import { type Guard, realPathOf } from '../broker/files/save-out.ts';
import { isWithin, PACKAGE_ROOT, stateDir } from '../paths.ts';
import { isFrom } from '../policy/effective.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Skill } from '../skill/skill.ts';
import type { Host } from './execution.ts';
import type { Call } from './options.ts';

/** On some file systems, names that differ in case or in Unicode form are the same name. */
const folded = (path: string) => path.normalize('NFKC').toUpperCase().toLowerCase();

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Each folder is listed when it is first asked about, which is before the call has saved anything in it. */
function skillFinder(): Guard {
  const listed = new Map<string, string[]>();
  const list = (folder: string) => listed.get(folder) ?? (listed.set(folder, namesIn(folder)).get(folder) as string[]);
  const isInSkill = (path: string): boolean =>
    path !== dirname(path) && (list(dirname(path)).some(isManifestName) || isInSkill(dirname(path)));
  // A new manifest would make one skill of the files that are there already.
  return (path) => isInSkill(path) || (isManifestName(folded(basename(path))) && list(dirname(path)).length > 0);
}

/** The state, the skills, the policy and its secrets, and the sandbox's own code. */
async function ownPaths({ policy, skillFolders, store }: Host, more: string[]): Promise<Guard> {
  const named = [
    stateDir(),
    store.folder,
    ...skillFolders,
    ...['bin', 'dist', 'policies', 'node_modules'].map((folder) => join(PACKAGE_ROOT, folder)),
    ...more,
    ...policy.files,
    ...[...policy.secrets.values()].flatMap(({ from }) => (from.kind === 'file' ? [from.path] : [])),
  ];
  const patterns = [
    ...(await Promise.all(named.map(realPathOf))).map((base) => ({ base, glob: '' })),
    ...policy.rules.flatMap(({ source = [] }) => source),
  ].map(({ base, glob }) => ({ base: folded(base), glob: folded(glob) }));
  return (path) => patterns.some((pattern) => isFrom(pattern, folded(path)));
}

/** The server's own folder for a caller's files lies in the state, and nothing in it is ever run or read as a policy. */
const isCallersOwn = ({ store }: Host, from: FileSource | undefined) =>
  from && isWithin(store.filesFolder(), from.folder);

export async function offLimits({ location }: Pick<Skill, 'location'>, host: Host, from?: FileSource): Promise<Guard> {
  if (isCallersOwn(host, from)) return () => false;
  const [isOwn, isSkillPath] = [await ownPaths(host, [location.folder ?? location.file]), skillFinder()];
  return (path) => isSkillPath(path) || isOwn(path);
}

/** The call's files. An agent's folder for them may hold what is not for it, as where that is a whole project. */
export async function filesToBring(host: Host, { files, filesFrom }: Call): Promise<Wanted> {
  const isOpen = !filesFrom || files.length === 0 || isCallersOwn(host, filesFrom);
  return { files, filesFrom, isWithheld: isOpen ? undefined : await ownPaths(host, []) };
}

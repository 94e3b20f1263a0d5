/** The paths where a new file would change what a later call runs, or what it may do. */
import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type Guard, realPathOf } from '../broker/files/save-out.ts';
import { PACKAGE_ROOT, stateDir } from '../paths.ts';
import { isFrom } from '../policy/effective.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Skill } from '../skill/skill.ts';
import type { Host } from './execution.ts';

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

export async function offLimits(
  { location }: Pick<Skill, 'location'>,
  { policy, skillFolders, store }: Host,
): Promise<Guard> {
  const named = [
    stateDir(),
    store.folder,
    ...skillFolders,
    ...['bin', 'dist', 'policies', 'node_modules'].map((folder) => join(PACKAGE_ROOT, folder)),
    location.folder === undefined ? location.file : location.folder,
    ...policy.files,
    ...[...policy.secrets.values()].flatMap(({ from }) => (from.kind === 'file' ? [from.path] : [])),
  ];
  const patterns = [
    ...(await Promise.all(named.map(realPathOf))).map((base) => ({ base, glob: '' })),
    ...policy.rules.flatMap(({ source = [] }) => source),
  ].map(({ base, glob }) => ({ base: folded(base), glob: folded(glob) }));
  const isSkillPath = skillFinder();
  return (path) => isSkillPath(path) || patterns.some((pattern) => isFrom(pattern, folded(path)));
}

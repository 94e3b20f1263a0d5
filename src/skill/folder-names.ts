/** The names and paths by which a skill's instructions and scripts may refer to its folder. */
import { basename, join } from 'node:path';
import { toShortName } from '../skill-name.ts';
import type { RunnableSkill } from './skill.ts';

/** Returns the subfolder that holds the manifest, with a trailing slash. It is empty unless `--root` was given. */
export const getHome = ({ location }: RunnableSkill): string => (location.folder !== undefined && location.home) || '';

/** Returns the folder's real path on the host, and the paths by which it was found, such as a link or a source. */
export function listHostPaths(skill: RunnableSkill): string[] {
  const { location, sources = [], snapshot } = skill;
  if (location.folder === undefined) return [];
  const isFile = (source: string) =>
    snapshot.files.has(getHome(skill) + basename(source)) || source.endsWith(`/${location.script}`);
  return [...new Set([join(location.folder, getHome(skill), '.'), ...sources.filter((source) => !isFile(source))])];
}

/** Returns the names that the folder may have where an agent installed it: its own, and the manifest's. */
export function listFolderNames(skill: RunnableSkill): string[] {
  const names = [...listHostPaths(skill).map((path) => basename(path)), toShortName(skill.name ?? '')];
  return [...new Set(names)].filter((name) => /^[^.]/.test(name) && Buffer.byteLength(name) < 256);
}

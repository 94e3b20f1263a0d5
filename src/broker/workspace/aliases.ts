/** The other ways in which a caller may spell a workspace's path. The sandbox has the workspace only at its real path. */
import { homedir } from 'node:os';
import { dirname, isAbsolute, resolve } from 'node:path';
import { findRealPath, isAtOrBelow, isWithin } from '../../paths.ts';

/** A spelling, and the real path of the folder in the workspace that it names. */
export type PathAlias = [spelling: string, realPath: string];

/**
 * Returns the spellings that the caller has shown: `given`, the shell's `$PWD`, and those with `~`, the longest first.
 * No path from a call's arguments is resolved on the host, so a model cannot probe for links there.
 */
export function listWorkspaceAliases(given: string, dir: string): PathAlias[] {
  const { PWD = '' } = process.env;
  const aliases = new Map([[dir, dir]]);
  for (const start of [resolve(given), ...(isAbsolute(PWD) ? [resolve(PWD), resolve(PWD, given)] : [])]) {
    for (let path = start; path !== dirname(path); path = dirname(path)) {
      const real = findRealPath(path);
      if (real && isWithin(dir, real)) aliases.set(path, real);
    }
  }
  const homes = [homedir(), findRealPath(homedir()) ?? homedir()];
  for (const [path, real] of [...aliases])
    for (const home of homes.filter((each) => path.startsWith(`${each}/`)))
      for (const spelling of ['~', '$HOME', `\${HOME}`]) aliases.set(spelling + path.slice(home.length), real);
  return [...aliases].filter(([path, real]) => path !== real).sort(([a], [b]) => b.length - a.length);
}

export const findAlias = (aliases: PathAlias[], path: string): PathAlias | undefined =>
  aliases.find(([spelling]) => isAtOrBelow(spelling, path));

/** Describes the skills in agents' folders, and what to do about those that are not contained. */
import { homedir } from 'node:os';
import { relative } from 'node:path';
import { abbreviateList } from '../display-text.ts';
import { isWithin } from '../paths.ts';
import type { FolderState, FolderStatus } from './agent-folders.ts';

export function shortenPath(path: string): string {
  if (isWithin(process.cwd(), path) && process.cwd() !== homedir()) return relative('.', path);
  return isWithin(homedir(), path) ? `~/${relative(homedir(), path)}` : path;
}

const FIXES: Record<Exclude<FolderState, 'contained'>, string> = {
  altered: 'An altered copy may run code outside the sandbox. Delete it, and run `sandbox update`.',
  missing: 'To write a missing copy again, run `sandbox update`. To forget it, run `sandbox uninstall NAME`.',
  replaced: 'A replaced copy runs with all of your rights. To contain it again, run `sandbox install --adopt`.',
  foreign:
    'A foreign copy was not installed by you, and may hold anything. Install the skill from its source, or delete it.',
  uncontained: 'An uncontained skill runs with all of your rights. To contain it, run `sandbox install --adopt`.',
};

export const listFixes = (folders: FolderStatus[]): string[] => [
  ...new Set(folders.flatMap(({ state }) => (state === 'contained' ? [] : FIXES[state]))),
];

export function describeFolder({ path, state, source, alteredFiles }: FolderStatus): string {
  const note = state === 'foreign' && source ? `it claims to be from ${source}` : abbreviateList(alteredFiles, 3);
  return shortenPath(path) + (note && ` (${note})`);
}

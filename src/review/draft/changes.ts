/** Finds the protected paths that the runs wrote. A draft only suggests them, because the host may run or obey them. */
import { isProtected, type ProtectionContext } from '../../changes/protected-paths.ts';
import { WORK_DIR } from '../../sandbox-paths.ts';
import { listAccessedPaths } from '../observed/events.ts';
import { type DraftSubject, hasSeriousFinding, listRuns } from './subject.ts';

const MAX_PATHS = 10;
const BY_NAME: ProtectionContext = { gitDir: () => undefined, aliases: [], skillStateDirs: [] };
const PLAIN_PATH = /^[\w .@+/-]{1,200}$/;

/** Returns `app/.git` for `app/.git/config`. */
function findProtectedRoot(path: string): string | undefined {
  if (!PLAIN_PATH.test(path) || !isProtected(path, 'file', BY_NAME)) return undefined;
  const names = path.split('/');
  return names
    .map((_, index) => names.slice(0, index + 1).join('/'))
    .find((root) => isProtected(root, 'directory', BY_NAME));
}

export function suggestChanges(subject: DraftSubject): string[] {
  if (hasSeriousFinding(subject)) return [];
  const roots = listRuns(subject)
    .flatMap(({ events }) => listAccessedPaths(events, 'file.write'))
    .filter((path) => path.startsWith(`${WORK_DIR}/`))
    .flatMap((path) => findProtectedRoot(path.slice(WORK_DIR.length + 1)) ?? []);
  // A commit to the user's own repository needs no permission, and its hooks must stay protected.
  return [...new Set(roots)].filter((root) => root !== '.git').slice(0, MAX_PATHS);
}

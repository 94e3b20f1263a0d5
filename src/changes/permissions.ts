/** Sorts a call's changes by who may make them: anyone, only a call with permission, or no call at all. */
import { join, relative, resolve } from 'node:path';
import { minimatch } from 'minimatch';
import { foldersAround, parentOf } from '../broker/files/entries.ts';
import { timeSliced } from '../concurrency.ts';
import { isStagingName, isWithin, realPathOf } from '../paths.ts';
import { type Change, hasEffect } from './change-set.ts';
import { configuredPaths, findGitDirectories } from './git.ts';
import type { Kind } from './host-folder.ts';
import type { FolderPreview } from './preview.ts';
import { type Context, canBeStateFolder, isProtected, topFolderOf } from './protected-paths.ts';

/** The host paths that no call may write: the state folder, policies, secrets and skills. */
export interface ReservedPaths {
  has(path: string): boolean;
  /** Whether a reserved path lies below `folder`. */
  hasBelow(folder: string): boolean;
}

const kindOf = ({ before, after }: Change) => (after ?? before)?.kind;

export async function findReserved(
  preview: FolderPreview,
  changes: Change[],
  reserved: ReservedPaths,
): Promise<Change[]> {
  const { host } = preview;
  const found: Change[] = [];
  for await (const change of timeSliced(changes.filter(hasEffect))) {
    const { path, before, after } = change;
    const absolute = join(host.root, path);
    // To make or replace a link changes what every path through it means.
    const rerouted =
      before?.kind === 'link' ? [absolute, await realPathOf(absolute)] : after?.kind === 'link' ? [absolute] : [];
    const target = after?.kind === 'link' && preview.resolve(path);
    const redirects = rerouted.some(reserved.hasBelow) || (target && reserved.has(join(host.root, target)));
    if (redirects || reserved.has(absolute) || path.split('/').some(isStagingName)) found.push(change);
  }
  return found;
}

/** Finds the ordinary paths that are read as protected ones, as `docs/agent.md` is if `CLAUDE.md` links to it. */
async function findAliases(preview: FolderPreview, changes: Change[], context: Context): Promise<string[]> {
  const { host } = preview;
  const folders = [...foldersAround(changes.map(({ path }) => path))].filter((folder) => !/(^|\/)\./.test(folder));
  const targets: string[] = [];
  for await (const folder of timeSliced(folders)) {
    const special = host.list(folder).filter((path) => isProtected(path, 'link', context));
    // Tools keep links one or two levels down, as in `.claude/skills` and `.git/hooks/pre-commit`.
    for (const link of special.flatMap((path) => host.linksAt(path, 2))) {
      // A link can leave the folder and come back, as one with an absolute target does.
      const inside = preview.resolve(link);
      targets.push(inside ? join(host.root, inside) : resolve(host.root, parentOf(link), host.targetOf(link)));
    }
    targets.push(...configuredPaths(host, folder));
  }
  const all = new Set([...targets, ...(await Promise.all(targets.map(realPathOf)))]);
  return [...all].flatMap((path) => (isWithin(host.root, path) && relative(host.root, path)) || []);
}

/**
 * The changes that take a permission which the call does not have. `globs` is the policy's `changes.allow`, and
 * `stateFolders` are the dot-folders that a person has approved as the skill's own.
 */
export async function findProtected(
  preview: FolderPreview,
  changes: Change[],
  globs: string[],
  stateFolders: string[],
): Promise<Change[]> {
  const effective = changes.filter(hasEffect);
  const gitDirectories = findGitDirectories(preview.host, effective);
  const byName: Context = { gitDirectory: (folder) => gitDirectories.get(folder), aliases: [], stateFolders: [] };
  const context = {
    ...byName,
    aliases: await findAliases(preview, effective, byName),
    stateFolders,
  };
  const parents = new Set(effective.map(({ path }) => parentOf(path)));
  const isAllowed = (path: string) =>
    globs.some((glob) => minimatch(`${path}/`, `${glob}/**`, { dot: true, nonegate: true, nocomment: true }));
  const needsPermission = (path: string, kind: Kind | undefined) =>
    isProtected(path, kind, context) && !isAllowed(path);

  const found: Change[] = [];
  for await (const change of timeSliced(effective)) {
    const { path, before, after } = change;
    // A folder is judged by what goes into it or leaves it.
    if (parents.has(path) && [before, after].every((entry) => !entry || entry.kind === 'directory')) continue;
    // Whoever edits a link edits its target.
    const target = after?.kind === 'link' ? preview.resolve(path) : undefined;
    if (needsPermission(path, kindOf(change)) || (target && needsPermission(target, preview.kindOf(target))))
      found.push(change);
  }
  return found;
}

/** The top-level dot-folders among these changes that could be a skill's own state. */
export const dotFoldersOf = (changes: Change[]): string[] =>
  [...new Set(changes.flatMap((change) => topFolderOf(change.path, kindOf(change)) ?? []))].filter(canBeStateFolder);

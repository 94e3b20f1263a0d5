/** Finds the changes that need permission (protected paths), and those that no call may make (reserved paths). */
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { minimatch } from 'minimatch';
import { collectAncestors, parentOf } from '../broker/files/fs-entry.ts';
import { timeSliced } from '../concurrency.ts';
import { getDockerConfigDir } from '../engine-address.ts';
import { isStagingName, listSearchPath, PACKAGE_ROOT, resolveRealPath } from '../paths.ts';
import { type Change, hasEffect } from './change-set.ts';
import { findConfiguredPaths, findGitDirs } from './git.ts';
import type { PathKind } from './host-dir.ts';
import type { DirPreview } from './preview.ts';
import {
  canBeSkillStateDir,
  findTopDir,
  isFinishedGitOperation,
  isProtected,
  type ProtectionContext,
} from './protected-paths.ts';
import { toInsidePath } from './roots.ts';

/** The host paths that no call may write: the state folder, policies, secrets and skills. */
export interface ReservedPaths {
  has(path: string): boolean;
  /** Whether any reserved path is below `dir`. */
  hasBelow(dir: string): boolean;
}

const kindOf = ({ before, after }: Change) => (after ?? before)?.kind;

export async function findReservedChanges(
  preview: DirPreview,
  changes: Change[],
  reserved: ReservedPaths,
): Promise<Change[]> {
  const { host } = preview;
  const found: Change[] = [];
  for await (const change of timeSliced(changes.filter(hasEffect))) {
    const { path, before, after } = change;
    const absolute = join(host.root, path);
    // Creating or replacing a link redirects every path that passes through it.
    const rerouted =
      before?.kind === 'link' ? [absolute, await resolveRealPath(absolute)] : after?.kind === 'link' ? [absolute] : [];
    const target = after?.kind === 'link' && preview.resolve(path);
    const redirects = rerouted.some(reserved.hasBelow) || (target && reserved.has(join(host.root, target)));
    if (redirects || reserved.has(absolute) || path.split('/').some(isStagingName)) found.push(change);
  }
  return found;
}

/** The folders from which the host runs programs, such as git and Node, loads its packages, and learns its engine. */
const listHostCodeDirs = (): string[] => [
  ...listSearchPath(),
  dirname(process.execPath),
  resolve(getDockerConfigDir()),
  ...(createRequire(join(PACKAGE_ROOT, 'package.json')).resolve.paths('any-package') ?? []),
];

/** Finds ordinary paths that are read through protected ones, such as `docs/agent.md` if `CLAUDE.md` links to it. */
async function findAliases(preview: DirPreview, changes: Change[], context: ProtectionContext): Promise<string[]> {
  const { host } = preview;
  const dirs = [...collectAncestors(changes.map(({ path }) => path))].filter((dir) => !/(^|\/)\./.test(dir));
  const targets = listHostCodeDirs();
  for await (const dir of timeSliced(dirs)) {
    const protectedPaths = host.listNonFiles(dir).filter((path) => isProtected(path, 'link', context));
    // Tools keep links one or two levels down, as in `.claude/skills` and `.git/hooks/pre-commit`.
    for (const link of protectedPaths.flatMap((path) => host.findLinks(path, 2))) {
      // A link can leave the folder and come back, as one with an absolute target does.
      const inside = preview.resolve(link);
      targets.push(inside ? join(host.root, inside) : resolve(host.root, parentOf(link), host.readLink(link)));
    }
    targets.push(...findConfiguredPaths(host, dir));
  }
  const all = new Set([...targets, ...(await Promise.all(targets.map(resolveRealPath)))]);
  // `.git` may be a link to the outside git directory, whose own rules say what is protected in it.
  return Array.from(all, (path) => relative(host.root, path)).filter((path) => path !== (host.rootOf(path) ?? path));
}

/**
 * Returns the changes to protected paths that the call has no permission for. `globs` is the policy's `changes.allow`,
 * and `skillStateDirs` are the dot-directories that a person has approved as the skill's own. `alsoProtected` are
 * absolute paths.
 */
export async function findProtectedChanges(
  preview: DirPreview,
  changes: Change[],
  globs: string[],
  skillStateDirs: string[],
  alsoProtected: Iterable<string> = [],
): Promise<Change[]> {
  const effective = changes.filter(hasEffect);
  const gitDirs = findGitDirs(preview.host, effective);
  const { gitRoot } = preview.host;
  const byName: ProtectionContext = { gitDir: (dir) => gitDirs.get(dir), gitRoot, aliases: [], skillStateDirs: [] };
  const context = { ...byName, aliases: await findAliases(preview, effective, byName), skillStateDirs };
  const exactPaths = new Set(Array.from(alsoProtected, (path) => relative(preview.host.root, path)));
  const parents = new Set(effective.map(({ path }) => parentOf(path)));
  const isAllowed = (path: string) =>
    globs.some((glob) => minimatch(`${path}/`, `${glob}/**`, { dot: true, nonegate: true, nocomment: true }));
  const needsPermission = (path: string, kind: PathKind | undefined) =>
    (exactPaths.has(path) || isProtected(path, kind, context)) && !isAllowed(toInsidePath(path, gitRoot));

  const found: Change[] = [];
  for await (const change of timeSliced(effective)) {
    const { path, before, after } = change;
    // A directory is not checked itself if changes inside it are.
    if (parents.has(path) && [before, after].every((entry) => !entry || entry.kind === 'directory')) continue;
    // Editing a link later would edit its target, so a link to a protected path is protected too.
    const target = after?.kind === 'link' ? preview.resolve(path) : undefined;
    if (!after && isFinishedGitOperation(path, context)) continue;
    if (needsPermission(path, kindOf(change)) || (target && needsPermission(target, preview.kindOf(target))))
      found.push(change);
  }
  return found;
}

/** Returns the top-level dot-directories in these changes that could hold a skill's own state, such as `.myskill`. */
export const findSkillStateDirs = (changes: Change[]): string[] =>
  [...new Set(changes.flatMap((change) => findTopDir(change.path, kindOf(change)) ?? []))].filter(canBeSkillStateDir);

/** Finds the paths in a call that name what its sandbox does not have, and words the warnings about them. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { posix } from 'node:path';
import { followLinks } from '../../broker/workspace/follow-links.ts';
import type { Workspace } from '../../broker/workspace/workspace.ts';
import { type EntryPoint, howToReachOutside, howToShowHidden } from '../../hints.ts';
import { formatPathList, isWithin } from '../../paths.ts';
import { EXCLUSIVE_DIRS, HOME_DIR, TMP_DIR, WORK_DIR } from '../../sandbox-paths.ts';
import type { NamedPath } from '../../shell/rewrite.ts';
import { describeWriteOutside } from '../failure/missing-in-workspace.ts';
import { MAX_NAMED } from './discarded-output.ts';

export interface PathContext {
  workspace: Workspace;
  /** The caller is the operator. For anyone else, no verdict may depend on which files the host has. */
  mayProbeHost: boolean;
  /** What the sandbox had after all, by absolute path: the files that the run wrote, and the policy's mounts. */
  present: string[];
}

export interface UnreachablePath {
  /** As the caller wrote it. */
  path: string;
  problem: 'outside' | 'output' | 'link' | 'hidden';
}

const HOME_PREFIX = /^(~|\$HOME|\$\{HOME\})(?=\/|$)/;
/** Every sandbox has its own. */
const SYSTEM_PATH = /^\/(usr|s?bin|lib\w*|etc\/(os-release|fonts|alternatives|ssl))(\/|$)/;
const PROGRAM_PATH = /\/bin\/(python[\d.]*|node|bash|sh)$/;
/** Where people keep files. Any other absolute word may just as well be a route or a pattern. */
const FILE_ROOT = /^\/(home|Users|root|tmp|var|etc|opt|srv|mnt|media|Volumes|private|data|workspaces?)\//;
/** These are also the names of routes, as in `/home/feed` and `/data/export`. */
const ROUTE_ROOT = /^\/(home|media|private|data|workspaces?)\/[^.]*$/;

const topOf = (path: string) => path.split('/', 2)[1];
const isTemporary = (path: string) => [TMP_DIR, HOME_DIR, WORK_DIR].some((dir) => isWithin(dir, path));

/** `onHost` is where the caller's shell would look. */
function looksLikeFile(written: string, onHost: string, { workspace, mayProbeHost }: PathContext): boolean {
  if (onHost === '/') return false;
  if (mayProbeHost && existsSync(onHost) && (onHost.lastIndexOf('/') > 0 || !written.startsWith('/'))) return true;
  // A pattern, or a file that is yet to be written.
  if (mayProbeHost && !existsSync(posix.dirname(onHost.replace(/[*?].*/s, 'x')))) return false;
  if (mayProbeHost && isWithin(TMP_DIR, onHost) && !/[*?]/.test(onHost)) return false;
  if (
    !written.startsWith('/') ||
    (isWithin(posix.dirname(workspace.dir), onHost) && posix.dirname(workspace.dir) !== '/')
  )
    return true;
  return (FILE_ROOT.test(onHost) || topOf(onHost) === topOf(workspace.dir)) && !ROUTE_ROOT.test(onHost);
}

export function findUnreachablePaths(named: NamedPath[], context: PathContext): UnreachablePath[] {
  const { workspace, mayProbeHost } = context;
  const present = [...context.present];
  const found = new Map<string, UnreachablePath['problem']>();
  for (const { path: written, role, cwd } of named) {
    const expanded = written.replace(HOME_PREFIX, HOME_DIR);
    if (/[$`]|^[a-z][\w+.-]*:\/\/|^\/\//i.test(expanded) || !(cwd || expanded.startsWith('/'))) continue;
    const start = posix.resolve(cwd ?? '/', expanded);
    const { path, kind } = followLinks(workspace, start);
    if (kind === 'file' || kind === 'directory') continue;
    // What goes to a temp folder is reported as discarded output, and the command may read it back.
    if (role === 'write' && kind === 'outside' && isTemporary(path)) present.push(path);
    if (present.some((each) => isWithin(each, path) || (isTemporary(path) && isWithin(path, each)))) continue;
    if (kind === 'unseen') {
      if (mayProbeHost ? workspace.isHidden(path) : workspace.isHiddenByName(path)) found.set(written, 'hidden');
      continue;
    }
    const isInHome = expanded !== written && isWithin(HOME_DIR, path);
    const isOwn = !isInHome && [...EXCLUSIVE_DIRS, WORK_DIR].some((dir) => isWithin(dir, path));
    if (isOwn || path === TMP_DIR || path === HOME_DIR || SYSTEM_PATH.test(path) || PROGRAM_PATH.test(path)) continue;
    const onHost = isInHome ? homedir() + path.slice(HOME_DIR.length) : path;
    if (workspace.contains(start)) found.set(written, 'link');
    else if (looksLikeFile(written, onHost, context)) found.set(written, role === 'write' ? 'output' : 'outside');
  }
  return Array.from(found, ([path, problem]) => ({ path, problem }));
}

/** `passed` has the name in the working directory of each input file, by its path on the host. */
export function describeUnreachablePaths(
  paths: UnreachablePath[],
  passed: Map<string, string>,
  entryPoint: EntryPoint,
): string[] {
  const describe = (problem: UnreachablePath['problem'], word: (list: string) => string) => {
    const listed = paths.flatMap((each) => (each.problem === problem && !passed.has(each.path) ? each.path : []));
    return listed.length > 0 ? word(formatPathList(listed, MAX_NAMED)) : [];
  };
  const advice = `To use such a file, ${howToReachOutside(entryPoint)}.`;
  return [
    describe('outside', (list) =>
      `The call names ${list}, outside the workspace, where the skill sees none of the host's files. ${advice}`),
    describe('output', (list) => `The call names ${list} as output. ${describeWriteOutside(entryPoint)}`),
    describe('link', (list) =>
      `The call names ${list}, which a link leads outside the workspace, where the skill cannot follow. ${advice}`),
    describe('hidden', (list) =>
      `The call names ${list}, which is hidden from the skill, as likely secrets and the paths in workspace.hide are. If the skill should read it, ${howToShowHidden(entryPoint)}`),
    paths.flatMap(({ path }) =>
      passed.has(path)
        ? `${formatPathList([path])} is outside the workspace. The skill has its copy, so name that: ${formatPathList([String(passed.get(path))])}.`
        : [],
    ),
  ].flat();
}

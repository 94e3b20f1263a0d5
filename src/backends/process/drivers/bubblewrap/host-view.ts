/** Decides which of the host's files a native sandbox sees, and what is hidden inside them. */
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findRealPath, isAtOrBelow, isWithin, listSearchPath } from '../../../../paths.ts';
import type { SandboxConfig } from '../../driver.ts';
import type { HostPrograms } from './host-programs.ts';
import { mountPointOf, readMountInfo } from './mount-table.ts';
import { findMountedPaths, findSockets, type Mount, resolvePolicyMount } from './policy-mounts.ts';
import { SYSTEM_PATH } from './system-paths.ts';

export interface HostView {
  /** Read-only, and in this order. */
  mounts: Mount[];
  /** Paths in those mounts that the sandbox must not reach. */
  hiddenDirs: string[];
  hiddenFiles: string[];
  /** Further directories for PATH. */
  programDirs: string[];
}

export const listWorkspaceRoots = ({ workspace = [], overlayOf }: SandboxConfig): string[] =>
  overlayOf?.roots ?? workspace.map(({ path }) => path);

export async function planHostView(programs: HostPrograms, config: SandboxConfig): Promise<HostView> {
  const { settings, stateDir } = config;
  const roots = listWorkspaceRoots(config);
  const requested = await Promise.all(
    (settings.native?.mounts ?? []).map((path) => resolvePolicyMount(path, stateDir, roots)),
  );
  // The workspace covers whatever else would be mounted inside it, and no mount may show a part of it unmasked.
  const isOutsideWorkspace = (path: string) => !roots.some((root) => isAtOrBelow(root, path));
  const installed = programs.mounts.flatMap((target) => {
    const source = findRealPath(target);
    return source ? { source, target } : [];
  });
  const mounts = [...installed, ...requested].filter(
    ({ source, target }) => isOutsideWorkspace(source) && isOutsideWorkspace(target),
  );
  // A mount would cover any earlier one below it.
  mounts.sort((a, b) => a.target.length - b.target.length);

  const isRequested = (dir: string) => requested.some(({ target }) => isWithin(target, dir));
  const requestedBinDirs = requested.map(({ target }) => join(target, 'bin')).filter(existsSync);
  const pythonDirs = programs.python ? [dirname(programs.python.executable)] : [];
  const programDirs = [...listSearchPath().filter(isRequested), ...requestedBinDirs, ...pythonDirs];
  const state = findRealPath(stateDir);
  const otherViews = roots.flatMap((root) => findMountedPaths(mounts, root)).filter(isOutsideWorkspace);
  return {
    mounts,
    hiddenDirs: [...(state ? findMountedPaths(mounts, state) : []), ...otherViews],
    hiddenFiles: await findSockets(mounts, requested),
    programDirs: programDirs.filter((dir) => !SYSTEM_PATH.includes(dir)),
  };
}

/**
 * Returns the entries of the host's mount table that lie below `sources`. A file system that is mounted there later is
 * either missing from a sandbox that has started, or appears in it without being made read-only.
 */
function listMountsBelow(sources: string[]): string[] {
  return readMountInfo()
    .split('\n')
    .filter((line) => {
      const mountPoint = mountPointOf(line);
      return sources.some((source) => isAtOrBelow(source, mountPoint));
    });
}

/**
 * Returns a text that is equal for two views only if a sandbox that was started earlier with one shows what the other
 * asks for. A mount stays with its inode when the path is given to another. If a hidden path is removed and created
 * again, the kernel drops the mount that covered it, so a view that hides something has no such text.
 */
export function identifyView(view: HostView, ownSources: (string | undefined)[]): string | undefined {
  if (view.hiddenDirs.length + view.hiddenFiles.length > 0) return undefined;
  const sources = [...view.mounts.map(({ source }) => source), ...ownSources].filter((path) => path !== undefined);
  const inodes = sources.map((path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return [stats?.dev, stats?.ino, stats?.mode, stats?.isFile() && stats.ctimeMs];
  });
  return JSON.stringify([view, ownSources, inodes, listMountsBelow(sources)]);
}

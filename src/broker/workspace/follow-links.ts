/** Follows a path through a workspace's links, as the sandbox would. It learns nothing that the skill could not. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { isAtOrBelow, MAX_LINK_HOPS } from '../../paths.ts';
import type { Workspace } from './workspace.ts';

export interface Destination {
  /** Absolute, with the workspace's links resolved. */
  path: string;
  /** `unseen`: the path is in the workspace, and is missing or hidden. */
  kind: 'file' | 'directory' | 'unseen' | 'outside';
}

/** `path` is absolute and normalized. */
export function followLinks(workspace: Workspace, path: string, hops = 0): Destination {
  const root = workspace.roots.find((each) => isAtOrBelow(each, path));
  if (!root) return { path, kind: 'outside' };
  const names = path.slice(root.length).split('/').slice(1);
  let dir = root;
  for (const [index, name] of names.entries()) {
    const [entry, kind] = [`${dir}/${name}`, workspace.list(dir).get(name)];
    const target = kind === 'link' && hops < MAX_LINK_HOPS && tryOrUndefined(() => workspace.readLink(entry));
    if (target) return followLinks(workspace, posix.resolve(dir, target, ...names.slice(index + 1)), hops + 1);
    if (kind !== 'directory') return { path, kind: kind === 'file' && entry === path ? kind : 'unseen' };
    dir = entry;
  }
  return { path, kind: 'directory' };
}

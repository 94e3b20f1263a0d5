/** Describes files, directories and links, in a sandbox or on the host, so that two states can be compared. */
import { createHash, hash } from 'node:crypto';
import type { Readable } from 'node:stream';

export interface FileEntry {
  kind: 'file';
  bytes: number;
  sha256: string;
  /** Permission bits only. */
  mode: number;
  /** For a git index: a hash of what it stages, which `git status` does not change. */
  gitIndex?: string;
}

export type FsEntry = FileEntry | { kind: 'directory'; mode: number } | { kind: 'link'; target: string };

export const OWNER_EXECUTE = 0o100;

/** Returns the parent of a relative path, or '' for a top-level path. */
export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

/** Returns the ancestors of a relative path, outermost first. For 'a/b/c', that is '', 'a' and 'a/b'. */
export const ancestorsOf = (path: string): string[] =>
  path === '' ? [] : ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index))];

/** Returns the ancestors of all the paths, including ''. Each is visited once, however many paths share it. */
export function collectAncestors(paths: string[]): Set<string> {
  const dirs = new Set<string>();
  for (const path of paths) for (let dir = parentOf(path); !dirs.has(dir); dir = parentOf(dir)) dirs.add(dir);
  return dirs;
}

/** Sorts a directory before its contents. */
export const compareByPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);

/** Modes are not compared. Undefined means that nothing is at the path. */
export function hasSameContent(a: FsEntry | undefined, b: FsEntry | undefined): boolean {
  if (a?.kind === 'file' && b?.kind === 'file')
    return a.sha256 === b.sha256 || (a.gitIndex !== undefined && a.gitIndex === b.gitIndex);
  if (a?.kind === 'link' && b?.kind === 'link') return a.target === b.target;
  return a?.kind === b?.kind;
}

/** Like `hasSameContent`, but also compares the modes of files. An existing directory's mode is never changed. */
export const isSameEntry = (a: FsEntry | undefined, b: FsEntry | undefined): boolean =>
  hasSameContent(a, b) && (a?.kind !== 'file' || b?.kind !== 'file' || a.mode === b.mode);

export async function hashStream(content: Readable): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of content) digest.update(chunk);
  return digest.digest('hex');
}

/** Describes a link for a list of files. As in git, the link's content is its target. */
export const describeLink = (target: string): { bytes: number; sha256: string; link: string } => ({
  bytes: Buffer.byteLength(target),
  sha256: hash('sha256', target),
  link: target,
});

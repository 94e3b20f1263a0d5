/** Describes what is at a path, in a sandbox or on the host, so that two states of a folder can be compared. */
import { createHash, hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { MB } from '../../units.ts';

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

/** Empty for a path at the top. */
export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));

/** The folders that a relative path lies in, outermost first, starting with the empty path. */
export const ancestorsOf = (path: string): string[] =>
  path === '' ? [] : ['', ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index))];

/** The folders that any of the paths lie in, with the empty path. Each is visited once, however many paths share it. */
export function collectAncestors(paths: string[]): Set<string> {
  const dirs = new Set<string>();
  for (const path of paths) for (let dir = parentOf(path); !dirs.has(dir); dir = parentOf(dir)) dirs.add(dir);
  return dirs;
}

/** Sorts a folder before all that it holds. */
export const compareByPath = (a: { path: string }, b: { path: string }): number => (a.path < b.path ? -1 : 1);

/** Modes are not compared. Undefined means that nothing is at the path. */
export function hasSameContent(one: FsEntry | undefined, other: FsEntry | undefined): boolean {
  if (one?.kind === 'file' && other?.kind === 'file')
    return one.sha256 === other.sha256 || (one.gitIndex !== undefined && one.gitIndex === other.gitIndex);
  if (one?.kind === 'link' && other?.kind === 'link') return one.target === other.target;
  return one?.kind === other?.kind;
}

/** Whether to replace one with the other would change nothing. The mode of an existing folder is never changed. */
export const isSameEntry = (one: FsEntry | undefined, other: FsEntry | undefined): boolean =>
  hasSameContent(one, other) && (one?.kind !== 'file' || other?.kind !== 'file' || one.mode === other.mode);

export async function hashFile(path: string): Promise<string> {
  const digest = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: MB })) digest.update(chunk);
  return digest.digest('hex');
}

/** In a list of files, a link's content is its target, as in git. */
export const describeLink = (target: string): { bytes: number; sha256: string; link: string } => ({
  bytes: Buffer.byteLength(target),
  sha256: hash('sha256', target),
  link: target,
});

/** The functions that look at or change one entry, by its path. */
import { request } from '../../core/api.ts';
import { integer } from '../support/errors.ts';
import { attempt, codeOf, systemError } from './errors.ts';
import { DEVICES } from './open-files.ts';
import { constants, parseMode, parseTime } from './options.ts';
import { absolute, onPath, pathText } from './paths.ts';
import { Stats, type Status } from './stats.ts';

export const statusOf = (syscall: string, path: unknown): Status =>
  onPath(
    syscall,
    path,
    (target, isFolder) =>
      DEVICES.get(target)?.stat() ?? request({ op: 'stat', target: isFolder ? `${target}/` : target }).value,
  );

export function statusIfAny(syscall: string, path: unknown): Status | undefined {
  try {
    return statusOf(syscall, path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

const statAs = (syscall: string) => (path: unknown, options?: { bigint?: boolean; throwIfNoEntry?: boolean }) => {
  const status = (options?.throwIfNoEntry === false ? statusIfAny : statusOf)(syscall, path);
  return status && new Stats(status, options);
};

export const stat = statAs('stat');
export const lstat = statAs('lstat');

export function exists(path: unknown): boolean {
  try {
    return Boolean(statusOf('access', path));
  } catch {
    return false;
  }
}

export function access(path: unknown, given?: unknown): void {
  const wanted = integer('mode', given ?? 0, 0, 7);
  const { mode, readOnly } = statusOf('access', path);
  if (wanted & constants.W_OK && readOnly) throw systemError('EROFS', 'access', pathText(path));
  if (wanted & ~(mode >> 6)) throw systemError('EACCES', 'access', pathText(path));
}

export function realpath(path: unknown): string {
  const text = pathText(path) || '.';
  statusOf('lstat', text);
  return absolute(text);
}

export function chmod(path: unknown, mode: unknown): void {
  onPath('chmod', path, (target) => request({ op: 'chmod', target, mode: parseMode(mode) }));
}

export function utimes(path: unknown, _atime: unknown, mtime: unknown): void {
  onPath('utime', path, (target) => request({ op: 'utimes', target, mtimeMs: parseTime('mtime', mtime) }));
}

export function unlink(path: unknown): void {
  onPath('unlink', path, (path) => request({ op: 'unlink', path }));
}

export function rename(oldPath: unknown, newPath: unknown): void {
  const [from, to] = [pathText(oldPath, 'oldPath'), pathText(newPath, 'newPath')];
  attempt(() => request({ op: 'rename', from: absolute(from), to: absolute(to) }), 'rename', from, to);
}

/** There are no links, and these fail as they do on any file system without them. */
const refuseLink = (syscall: string) => (target: unknown, path: unknown) => {
  throw systemError('EPERM', syscall, pathText(target), pathText(path));
};

export const link = refuseLink('link');
export const symlink = refuseLink('symlink');

export function readlink(path: unknown): never {
  statusOf('readlink', path);
  throw systemError('EINVAL', 'readlink', pathText(path));
}

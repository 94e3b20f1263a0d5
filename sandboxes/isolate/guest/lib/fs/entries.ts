/** The functions that look at or change one entry, by its path. */
import { request } from '../../core/api.ts';
import { integer } from '../support/errors.ts';
import { constants } from './constants.ts';
import { checkOwner } from './descriptors.ts';
import { attempt, codeOf, systemError } from './errors.ts';
import { parseMode } from './modes.ts';
import { DEVICES } from './open-files.ts';
import { parseOptions, parseTimes } from './options.ts';
import { absolute, encoded, onPath, pathText } from './paths.ts';
import { type Status, toStats } from './stats.ts';

export const statusOf = (syscall: string, path: unknown): Status =>
  onPath(syscall, path, (plain, isFolder) => {
    const target = isFolder ? `${plain}/` : plain;
    const followsLink = !['lstat', 'readlink'].includes(syscall);
    return (
      DEVICES.get(plain)?.stat() ??
      (followsLink ? request({ op: 'stat', target }) : request({ op: 'lstat', path: target })).value
    );
  });

export function statusIfAny(
  syscall: string,
  path: unknown,
  absent: unknown[] = ['ENOENT', 'ENOTDIR'],
): Status | undefined {
  try {
    return statusOf(syscall, path);
  } catch (error) {
    if (absent.includes(codeOf(error))) return undefined;
    throw error;
  }
}

const statAs = (syscall: string) => (path: unknown, options?: { bigint?: boolean; throwIfNoEntry?: boolean }) => {
  const status = (options?.throwIfNoEntry === false ? statusIfAny : statusOf)(syscall, path);
  return status && toStats(status, options);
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

/** An error names the first step that is missing. */
export function realpath(path: unknown, options?: unknown): string | Buffer {
  const resolved = absolute(pathText(path) || '.');
  if (!exists(resolved))
    for (const step of resolved.matchAll(/(?<=.)(\/|$)/g)) {
      statusOf('lstat', resolved.slice(0, step.index));
      statusOf('stat', resolved.slice(0, step.index));
    }
  const real = DEVICES.has(resolved) ? resolved : request({ op: 'realpath', path: resolved }).value;
  return encoded(real, parseOptions(options).encoding);
}

export function nativeRealpath(path: unknown, options?: unknown): string | Buffer {
  statusOf('realpath', path);
  return realpath(path, options);
}

export function chown(path: unknown, uid: unknown, gid: unknown): void {
  statusOf('chown', path);
  onPath('chown', path, () => checkOwner(uid, gid));
}

export function chmod(path: unknown, mode: unknown): void {
  onPath('chmod', path, (target) => request({ op: 'chmod', target, mode: parseMode(mode) }));
}

export function utimes(path: unknown, atime: unknown, mtime: unknown): void {
  onPath('utime', path, (target) => request({ op: 'utimes', target, ...parseTimes(atime, mtime) }));
}

export function unlink(path: unknown): void {
  onPath('unlink', path, (path, isFolder) => request({ op: 'unlink', path: isFolder ? `${path}/` : path }));
}

export function rename(oldPath: unknown, newPath: unknown): void {
  const [from, to] = [pathText(oldPath, 'oldPath'), pathText(newPath, 'newPath')];
  const move = () => {
    const needsFolder = from.endsWith('/') || to.endsWith('/');
    if (needsFolder && statusOf('rename', from).kind !== 'directory') throw systemError('ENOTDIR', 'rename');
    request({ op: 'rename', from: absolute(from), to: absolute(to) });
  };
  attempt(move, 'rename', from, to);
}

/** There are no hard links, and this fails as it does on any file system without them. */
export function link(target: unknown, path: unknown): never {
  throw systemError('EPERM', 'link', pathText(target), pathText(path));
}

export function symlink(to: unknown, at: unknown): void {
  const [target, path] = [pathText(to, 'target'), pathText(at)];
  attempt(() => request({ op: 'symlink', path: absolute(path), target }), 'symlink', target, path);
}

export function readlink(path: unknown, options?: unknown): string | Buffer {
  const { target } = statusOf('readlink', path);
  if (target === undefined) throw systemError('EINVAL', 'readlink', pathText(path));
  return encoded(target, parseOptions(options).encoding);
}

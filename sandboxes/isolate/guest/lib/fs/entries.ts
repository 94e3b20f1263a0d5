/** The `fs` functions that inspect or change a single file, link or directory by its path. */
import { request } from '../../core/api.ts';
import { ignoreErrors, validateInteger } from '../support/errors.ts';
import { constants } from './constants.ts';
import { assertSameOwner } from './descriptors.ts';
import { codeOf, systemError, withSystemErrors } from './errors.ts';
import { parseMode } from './modes.ts';
import { DEVICES } from './open-files.ts';
import { parseOptions, parseTimes } from './options.ts';
import { encodeName, toAbsolute, toPathString, withPath } from './paths.ts';
import { type Status, toStats } from './stats.ts';

export const getStatus = (syscall: string, path: unknown): Status =>
  withPath(syscall, path, (plain, isDir) => {
    const target = isDir ? `${plain}/` : plain;
    const followsLink = !['lstat', 'readlink'].includes(syscall);
    const device = DEVICES.get(plain);
    if (device) return device.stat();
    return (followsLink ? request({ op: 'stat', target }) : request({ op: 'lstat', path: target })).value;
  });

export function findStatus(syscall: string, path: unknown, ignoredCodes: unknown[] = ['ENOENT', 'ENOTDIR']) {
  try {
    return getStatus(syscall, path);
  } catch (error) {
    if (ignoredCodes.includes(codeOf(error))) return undefined;
    throw error;
  }
}

const createStat = (syscall: string) => (path: unknown, options?: { bigint?: boolean; throwIfNoEntry?: boolean }) => {
  const status = (options?.throwIfNoEntry === false ? findStatus : getStatus)(syscall, path);
  return status && toStats(status, options);
};

export const stat = createStat('stat');
export const lstat = createStat('lstat');

export const exists = (path: unknown): boolean => ignoreErrors(() => getStatus('access', path)) !== undefined;

export function access(path: unknown, rawMode?: unknown): void {
  const wanted = validateInteger('mode', rawMode ?? 0, 0, 7);
  const { mode, readOnly } = getStatus('access', path);
  if (wanted & constants.W_OK && readOnly) throw systemError('EROFS', 'access', toPathString(path));
  if (wanted & ~(mode >> 6)) throw systemError('EACCES', 'access', toPathString(path));
}

/** As in Node, an error names the first path component that does not exist. */
export function realpath(path: unknown, options?: unknown): string | Buffer {
  const resolved = toAbsolute(toPathString(path) || '.');
  if (!exists(resolved))
    for (const step of resolved.matchAll(/(?<=.)(\/|$)/g)) {
      getStatus('lstat', resolved.slice(0, step.index));
      getStatus('stat', resolved.slice(0, step.index));
    }
  const real = DEVICES.has(resolved) ? resolved : request({ op: 'realpath', path: resolved }).value;
  return encodeName(real, parseOptions(options).encoding);
}

export function nativeRealpath(path: unknown, options?: unknown): string | Buffer {
  getStatus('realpath', path);
  return realpath(path, options);
}

export function chown(path: unknown, uid: unknown, gid: unknown): void {
  getStatus('chown', path);
  withPath('chown', path, () => assertSameOwner(uid, gid));
}

export function chmod(path: unknown, mode: unknown): void {
  withPath('chmod', path, (target) => request({ op: 'chmod', target, mode: parseMode(mode) }));
}

export function utimes(path: unknown, atime: unknown, mtime: unknown): void {
  withPath('utime', path, (target) => request({ op: 'utimes', target, ...parseTimes(atime, mtime) }));
}

export function unlink(path: unknown): void {
  withPath('unlink', path, (path, isDir) => request({ op: 'unlink', path: isDir ? `${path}/` : path }));
}

export function rename(oldPath: unknown, newPath: unknown): void {
  const [from, to] = [toPathString(oldPath, 'oldPath'), toPathString(newPath, 'newPath')];
  const move = () => {
    const needsFolder = from.endsWith('/') || to.endsWith('/');
    if (needsFolder && getStatus('rename', from).kind !== 'directory') throw systemError('ENOTDIR', 'rename');
    request({ op: 'rename', from: toAbsolute(from), to: toAbsolute(to) });
  };
  withSystemErrors(move, 'rename', from, to);
}

/** Hard links are not supported, so this fails as it does on any file system without them. */
export function link(target: unknown, path: unknown): never {
  throw systemError('EPERM', 'link', toPathString(target), toPathString(path));
}

export function symlink(rawTarget: unknown, rawPath: unknown): void {
  const [target, path] = [toPathString(rawTarget, 'target'), toPathString(rawPath)];
  withSystemErrors(() => request({ op: 'symlink', path: toAbsolute(path), target }), 'symlink', target, path);
}

export function readlink(path: unknown, options?: unknown): string | Buffer {
  const { target } = getStatus('readlink', path);
  if (target === undefined) throw systemError('EINVAL', 'readlink', toPathString(path));
  return encodeName(target, parseOptions(options).encoding);
}

/** Creates file system errors with Node's fields and wording. */
import { defineValue } from '../support/objects.ts';

/** System errors, as Node words them. */
const ERRNOS: Record<string, [number, string] | undefined> = {
  EPERM: [1, 'operation not permitted'],
  ENOENT: [2, 'no such file or directory'],
  EIO: [5, 'i/o error'],
  EBADF: [9, 'bad file descriptor'],
  EACCES: [13, 'permission denied'],
  EBUSY: [16, 'resource busy or locked'],
  EEXIST: [17, 'file already exists'],
  EXDEV: [18, 'cross-device link not permitted'],
  ENOTDIR: [20, 'not a directory'],
  EISDIR: [21, 'illegal operation on a directory'],
  EINVAL: [22, 'invalid argument'],
  EMFILE: [24, 'too many open files'],
  EFBIG: [27, 'file too large'],
  ENOSPC: [28, 'no space left on device'],
  EROFS: [30, 'read-only file system'],
  ENAMETOOLONG: [36, 'name too long'],
  ENOTEMPTY: [39, 'directory not empty'],
  ELOOP: [40, 'too many symbolic links encountered'],
};

type SystemErrorInfo = Record<'code' | 'message' | 'path' | 'syscall', string>;

export function systemError(code: string, syscall: string, path?: string, dest?: string): Error {
  const [errno, description] = ERRNOS[code] ?? [4094, 'unknown error'];
  const places = [path, dest].flatMap((place) => (place === undefined ? [] : [` '${place}'`])).join(' ->');
  const message = `${code}: ${description}, ${syscall}${places}`;
  const error = Object.assign(new Error(message), { errno: -errno, code, syscall });
  return Object.assign(error, path === undefined ? {} : { path }, dest === undefined ? {} : { dest });
}

/** Creates Node's `SystemError`, for failures that Node detects itself but reports like a system call's. */
export function nodeSystemError(code: string, summary: string, info: SystemErrorInfo): Error {
  const { syscall, path } = info;
  const errno = ERRNOS[info.code]?.[0];
  const error = new Error(`${summary}: ${syscall} returned ${info.code} (${info.message}) ${path}`);
  defineValue(error, 'name', 'SystemError');
  return Object.assign(error, { code, info: { ...info, errno }, errno, syscall, path });
}

export const codeOf = (error: unknown): unknown => Object(error).code;

/** Runs `fn`, and rethrows an errno error as a failure of `syscall` on the paths that the skill passed. */
export function withSystemErrors<Result>(fn: () => Result, syscall: string, path?: string, dest?: string): Result {
  try {
    return fn();
  } catch (error) {
    const code = codeOf(error);
    throw typeof code === 'string' && /^E[A-Z]+$/.test(code) ? systemError(code, syscall, path, dest) : error;
  }
}

/** Distinguishes a failed operation from an invalid argument. */
export const isSystemError = (error: unknown): boolean => 'syscall' in Object(error);

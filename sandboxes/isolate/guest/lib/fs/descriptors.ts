/** The table of file descriptors, and the `fs` functions that take or return one. */
import { request } from '../../core/api.ts';
import { asUint8Array, dataToBytes } from '../support/bytes.ts';
import { invalidTypeError, validateInteger } from '../support/errors.ts';
import { codeOf, systemError, withSystemErrors } from './errors.ts';
import { applyUmask, parseMode } from './modes.ts';
import { createHostFile, DEVICES, type OpenFile, STANDARD_FILES } from './open-files.ts';
import { parseFlags, parseTimes } from './options.ts';
import { withPath } from './paths.ts';
import { OWNER_ID, type Stats, toStats } from './stats.ts';

const openFiles: (OpenFile | undefined)[] = [...STANDARD_FILES];

export function withOpenFile<Result>(syscall: string, fd: unknown, fn: (file: OpenFile) => Result): Result {
  const file = openFiles[validateInteger('fd', fd, 0, 2 ** 31 - 1)];
  if (!file) throw systemError('EBADF', syscall);
  return withSystemErrors(() => fn(file), syscall);
}

function withHostHandle(syscall: string, fd: unknown, fn: (handle: number) => unknown): void {
  withOpenFile(syscall, fd, ({ handle }) => {
    if (handle === undefined) throw systemError('EINVAL', syscall);
    fn(handle);
  });
}

export function open(path: unknown, rawFlags?: unknown, mode?: unknown): number {
  const { flags, appends, onlyFolder } = parseFlags(rawFlags ?? 'r');
  const file = withPath('open', path, (path, isDir) => {
    const device = DEVICES.get(path);
    if (device) return device;
    if (isDir && flags.includes('create')) throw systemError('EISDIR', 'open');
    const target = isDir || onlyFolder ? `${path}/` : path;
    const { handle } = request({ op: 'open', path: target, flags, mode: applyUmask(mode ?? 0o666) }).value;
    return createHostFile(handle, appends, flags.includes('read'));
  });
  const free = openFiles.indexOf(undefined, STANDARD_FILES.length);
  const fd = free < 0 ? openFiles.length : free;
  openFiles[fd] = file;
  return fd;
}

export function close(fd: unknown): void {
  withOpenFile('close', fd, ({ handle }) => {
    openFiles[Number(fd)] = undefined;
    if (handle !== undefined) request({ op: 'close', handle });
  });
}

interface Range {
  offset?: unknown;
  length?: unknown;
  position?: unknown;
}

function parsePosition(position: unknown): number | null {
  const number = typeof position === 'bigint' ? Number(position) : (position ?? -1);
  return number === -1 ? null : validateInteger('position', number, -1, 2 ** 52);
}

/** A range is either an options object or the three arguments offset, length and position. */
function parseRange(buffer: unknown, [first, ...rest]: unknown[]): { bytes: Uint8Array; position: number | null } {
  if (!ArrayBuffer.isView(buffer))
    throw invalidTypeError('buffer', 'an instance of Buffer, TypedArray, or DataView', buffer);
  const range: Range =
    typeof first === 'object' && first ? first : { offset: first, length: rest[0], position: rest[1] };
  const offset = validateInteger('offset', range.offset ?? 0, 0, buffer.byteLength);
  const length = validateInteger('length', range.length ?? buffer.byteLength - offset, 0, buffer.byteLength - offset);
  return { bytes: asUint8Array(buffer).subarray(offset, offset + length), position: parsePosition(range.position) };
}

export function read(fd: unknown, buffer: unknown, ...range: unknown[]): number {
  const { bytes, position } = parseRange(buffer, range);
  return withOpenFile('read', fd, (file) => {
    let filled = 0;
    while (filled < bytes.length) {
      const chunk = file.read(bytes.length - filled, position === null ? null : position + filled);
      if (chunk.length === 0) break;
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
    return filled;
  });
}

const parseStringWrite = (text: unknown, [position, encoding]: unknown[]) => ({
  bytes: dataToBytes('buffer', text, encoding as string),
  position: typeof position === 'number' ? parsePosition(position) : null,
});

export function write(fd: unknown, data: unknown, ...rest: unknown[]): number {
  const { bytes, position } = ArrayBuffer.isView(data) ? parseRange(data, rest) : parseStringWrite(data, rest);
  withOpenFile('write', fd, (file) => file.write(bytes, position));
  return bytes.length;
}

/** Turns `read` or `write` into `readv` or `writev`. */
const vectorize = (operation: typeof read) => (fd: unknown, buffers: unknown, position?: unknown) => {
  if (!Array.isArray(buffers) || !buffers.every(ArrayBuffer.isView))
    throw invalidTypeError('buffers', 'an ArrayBufferView[]', buffers);
  let total = 0;
  for (const buffer of buffers)
    total += operation(fd, buffer, { position: typeof position === 'number' ? position + total : null });
  return total;
};

export const readv = vectorize(read);
export const writev = vectorize(write);

export const fstat = (fd: unknown, options?: { bigint?: boolean }): Stats =>
  toStats(
    withOpenFile('fstat', fd, (file) => file.stat()),
    options,
  );

export function ftruncate(fd: unknown, rawLength: unknown = 0): void {
  const length = Math.max(0, validateInteger('len', rawLength, Number.MIN_SAFE_INTEGER));
  withHostHandle('ftruncate', fd, (handle) => {
    try {
      request({ op: 'truncate', handle, length });
    } catch (error) {
      // The descriptor is valid, so EBADF means that it is not open for writing, which Linux reports as EINVAL.
      throw codeOf(error) === 'EBADF' ? systemError('EINVAL', 'ftruncate') : error;
    }
  });
}

export function fchmod(fd: unknown, mode: unknown): void {
  withHostHandle('fchmod', fd, (target) => request({ op: 'chmod', target, mode: parseMode(mode) }));
}

/** All files belong to the sandbox's only user, who cannot change their owner. -1 means no change. */
export function assertSameOwner(uid: unknown, gid: unknown): void {
  const ids = [validateInteger('uid', uid, -1, 2 ** 32 - 1), validateInteger('gid', gid, -1, 2 ** 32 - 1)];
  if (ids.some((id) => id !== -1 && id !== OWNER_ID)) throw systemError('EPERM', 'chown');
}

export const fchown = (fd: unknown, uid: unknown, gid: unknown): void =>
  withOpenFile('fchown', fd, () => assertSameOwner(uid, gid));

export function futimes(fd: unknown, atime: unknown, mtime: unknown): void {
  withHostHandle('futime', fd, (target) => request({ op: 'utimes', target, ...parseTimes(atime, mtime) }));
}

/** Writes are never buffered here, so this only has to validate the descriptor. */
export const fsync = (fd: unknown): void => withHostHandle('fsync', fd, () => {});
export const fdatasync = (fd: unknown): void => withHostHandle('fdatasync', fd, () => {});

/** The functions that take or give a file descriptor. */
import { request } from '../../core/api.ts';
import { dataToBytes, viewOf } from '../support/bytes.ts';
import { integer, invalidType } from '../support/errors.ts';
import { attempt, codeOf, systemError } from './errors.ts';
import { creationMode, parseMode } from './modes.ts';
import { DEVICES, hostFile, type OpenFile, STANDARD_FILES } from './open-files.ts';
import { parseFlags, parseTimes } from './options.ts';
import { onPath } from './paths.ts';
import { OWNER, type Stats, toStats } from './stats.ts';

const table: (OpenFile | undefined)[] = [...STANDARD_FILES];

export function onFile<Result>(syscall: string, fd: unknown, act: (file: OpenFile) => Result): Result {
  const file = table[integer('fd', fd, 0, 2 ** 31 - 1)];
  if (!file) throw systemError('EBADF', syscall);
  return attempt(() => act(file), syscall);
}

function onHandle(syscall: string, fd: unknown, act: (handle: number) => unknown): void {
  onFile(syscall, fd, ({ handle }) => {
    if (handle === undefined) throw systemError('EINVAL', syscall);
    act(handle);
  });
}

export function open(path: unknown, given?: unknown, mode?: unknown): number {
  const { flags, appends, onlyFolder } = parseFlags(given ?? 'r');
  const file = onPath('open', path, (path, isFolder) => {
    const device = DEVICES.get(path);
    if (device) return device;
    if (isFolder && flags.includes('create')) throw systemError('EISDIR', 'open');
    const { handle } = request({
      op: 'open',
      path: isFolder || onlyFolder ? `${path}/` : path,
      flags,
      mode: creationMode(mode ?? 0o666),
    }).value;
    return hostFile(handle, appends, flags.includes('read'));
  });
  const free = table.indexOf(undefined, STANDARD_FILES.length);
  const fd = free < 0 ? table.length : free;
  table[fd] = file;
  return fd;
}

export function close(fd: unknown): void {
  onFile('close', fd, ({ handle }) => {
    table[Number(fd)] = undefined;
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
  return number === -1 ? null : integer('position', number, -1, 2 ** 52);
}

/** A range comes as an object, or as three arguments. */
function parseRange(buffer: unknown, [first, ...rest]: unknown[]): { bytes: Uint8Array; position: number | null } {
  if (!ArrayBuffer.isView(buffer))
    throw invalidType('buffer', 'an instance of Buffer, TypedArray, or DataView', buffer);
  const range: Range =
    typeof first === 'object' && first ? first : { offset: first, length: rest[0], position: rest[1] };
  const offset = integer('offset', range.offset ?? 0, 0, buffer.byteLength);
  const length = integer('length', range.length ?? buffer.byteLength - offset, 0, buffer.byteLength - offset);
  return { bytes: viewOf(buffer).subarray(offset, offset + length), position: parsePosition(range.position) };
}

export function read(fd: unknown, buffer: unknown, ...range: unknown[]): number {
  const { bytes, position } = parseRange(buffer, range);
  return onFile('read', fd, (file) => {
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

/** After a string come a position and an encoding, and after bytes a range. */
export function write(fd: unknown, data: unknown, ...rest: unknown[]): number {
  const { bytes, position } = !ArrayBuffer.isView(data)
    ? {
        bytes: dataToBytes('buffer', data, rest[1] as string),
        position: typeof rest[0] === 'number' ? parsePosition(rest[0]) : null,
      }
    : parseRange(data, rest);
  onFile('write', fd, (file) => file.write(bytes, position));
  return bytes.length;
}

/** Reads or writes one buffer after another. */
const inTurn = (operation: typeof read) => (fd: unknown, buffers: unknown, position?: unknown) => {
  if (!Array.isArray(buffers) || !buffers.every(ArrayBuffer.isView))
    throw invalidType('buffers', 'an ArrayBufferView[]', buffers);
  let total = 0;
  for (const buffer of buffers)
    total += operation(fd, buffer, { position: typeof position === 'number' ? position + total : null });
  return total;
};

export const readv = inTurn(read);
export const writev = inTurn(write);

export const fstat = (fd: unknown, options?: { bigint?: boolean }): Stats =>
  toStats(
    onFile('fstat', fd, (file) => file.stat()),
    options,
  );

export function ftruncate(fd: unknown, given: unknown = 0): void {
  const length = Math.max(0, integer('len', given, Number.MIN_SAFE_INTEGER));
  onHandle('ftruncate', fd, (handle) => {
    try {
      request({ op: 'truncate', handle, length });
    } catch (error) {
      // The descriptor exists, so it is not open for writing.
      throw codeOf(error) === 'EBADF' ? systemError('EINVAL', 'ftruncate') : error;
    }
  });
}

export function fchmod(fd: unknown, mode: unknown): void {
  onHandle('fchmod', fd, (target) => request({ op: 'chmod', target, mode: parseMode(mode) }));
}

/** Everything belongs to the one user, who cannot give it away. -1 leaves an owner as it is. */
export function checkOwner(uid: unknown, gid: unknown): void {
  const ids = [integer('uid', uid, -1, 2 ** 32 - 1), integer('gid', gid, -1, 2 ** 32 - 1)];
  if (ids.some((id) => id !== -1 && id !== OWNER)) throw systemError('EPERM', 'chown');
}

export const fchown = (fd: unknown, uid: unknown, gid: unknown): void =>
  onFile('fchown', fd, () => checkOwner(uid, gid));

export function futimes(fd: unknown, atime: unknown, mtime: unknown): void {
  onHandle('futime', fd, (target) => request({ op: 'utimes', target, ...parseTimes(atime, mtime) }));
}

/** Every write has reached the host by the time that it returns, so only the descriptor is checked. */
export const fsync = (fd: unknown): void => onHandle('fsync', fd, () => {});
export const fdatasync = (fd: unknown): void => onHandle('fdatasync', fd, () => {});

/** The objects behind file descriptors: files on the host, the standard streams, and `/dev/null`. */
import { print, request } from '../../core/api.ts';
import { readStdin } from '../stdin.ts';
import { systemError } from './errors.ts';
import type { Status } from './stats.ts';

/** The maximum size of one read or write request to the host. */
export const MAX_CHUNK_BYTES = 2 ** 20;

/** A null position means the file's current position, which the operation then advances. */
export interface OpenFile {
  /** The host's handle. A device has none. */
  handle?: number;
  /** Returns at most `length` bytes, or an empty array at the end of the file. */
  read(length: number, position: number | null): Uint8Array;
  write(bytes: Uint8Array, position: number | null): void;
  stat(): Status;
}

export function createHostFile(handle: number, appends: boolean, readable: boolean): OpenFile {
  let currentPosition = 0;
  const stat = () => request({ op: 'stat', target: handle }).value;
  return {
    handle,
    stat,
    read(maxLength, position) {
      const length = Math.min(maxLength, MAX_CHUNK_BYTES);
      const { bytes } = request({ op: 'read', handle, position: position ?? currentPosition, length });
      if (position === null) currentPosition += bytes.length;
      return bytes;
    },
    write(bytes, position) {
      for (let pos = 0; pos < bytes.length; pos += MAX_CHUNK_BYTES) {
        const chunk = bytes.subarray(pos, pos + MAX_CHUNK_BYTES);
        const chunkPosition = position === null ? currentPosition : position + pos;
        request({ op: 'write', handle, position: appends ? null : chunkPosition }, chunk);
        if (position === null) currentPosition += chunk.length;
      }
      if (appends && readable) currentPosition = stat().size;
    },
  };
}

const ZERO_TIMES = { atimeMs: 0, mtimeMs: 0, ctimeMs: 0, birthtimeMs: 0 };

function createDevice(kind: 'pipe' | 'device', { read, write }: Partial<OpenFile>): OpenFile {
  const throwBadDescriptor = (): never => {
    throw systemError('EBADF', 'read');
  };
  const status = { kind, inode: 0, size: 0, mode: 0o666, readOnly: false, ...ZERO_TIMES };
  return { read: read ?? throwBadDescriptor, write: write ?? throwBadDescriptor, stat: () => status };
}

export const STANDARD_FILES = [
  createDevice('pipe', { read: readStdin }),
  createDevice('pipe', { write: (bytes) => print('stdout', bytes) }),
  createDevice('pipe', { write: (bytes) => print('stderr', bytes) }),
];

export const DEVICES = new Map([
  ['/dev/stdin', STANDARD_FILES[0]],
  ['/dev/stdout', STANDARD_FILES[1]],
  ['/dev/stderr', STANDARD_FILES[2]],
  ['/dev/null', createDevice('device', { read: () => new Uint8Array(0), write: () => {} })],
]);

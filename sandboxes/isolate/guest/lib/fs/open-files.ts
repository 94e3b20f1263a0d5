/** What a descriptor can stand for: a file on the host, or one of the few devices. */
import { print, request } from '../../core/api.ts';
import { readStdin } from '../stdin.ts';
import { systemError } from './errors.ts';
import type { Status } from './stats.ts';

/** The most that one request may carry. */
export const CHUNK = 2 ** 20;

/** A null position means the file's own, which then moves on. */
export interface OpenFile {
  /** The host's handle. A device has none. */
  handle?: number;
  /** At most `length` bytes, and none at the end. */
  read(length: number, position: number | null): Uint8Array;
  write(bytes: Uint8Array, position: number | null): void;
  stat(): Status;
}

export function hostFile(handle: number, appends: boolean, readable: boolean): OpenFile {
  let own = 0;
  const stat = () => request({ op: 'stat', target: handle }).value;
  return {
    handle,
    stat,
    read(length, position) {
      const { bytes } = request({ op: 'read', handle, position: position ?? own, length: Math.min(length, CHUNK) });
      if (position === null) own += bytes.length;
      return bytes;
    },
    write(bytes, position) {
      for (let at = 0; at < bytes.length; at += CHUNK) {
        const chunk = bytes.subarray(at, at + CHUNK);
        request({ op: 'write', handle, position: appends ? null : position === null ? own : position + at }, chunk);
        if (position === null) own += chunk.length;
      }
      if (appends && readable) own = stat().size;
    },
  };
}

const NEVER = { atimeMs: 0, mtimeMs: 0, ctimeMs: 0, birthtimeMs: 0 };

function device(kind: 'pipe' | 'device', { read, write }: Partial<OpenFile>): OpenFile {
  const refuse = (): never => {
    throw systemError('EBADF', 'read');
  };
  const status = { kind, inode: 0, size: 0, mode: 0o666, readOnly: false, ...NEVER };
  return { read: read ?? refuse, write: write ?? refuse, stat: () => status };
}

export const STANDARD_FILES = [
  device('pipe', { read: readStdin }),
  device('pipe', { write: (bytes) => print('stdout', bytes) }),
  device('pipe', { write: (bytes) => print('stderr', bytes) }),
];

export const DEVICES = new Map([
  ['/dev/stdin', STANDARD_FILES[0]],
  ['/dev/stdout', STANDARD_FILES[1]],
  ['/dev/stderr', STANDARD_FILES[2]],
  ['/dev/null', device('device', { read: () => new Uint8Array(0), write: () => {} })],
]);

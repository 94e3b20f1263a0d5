/** Reads standard input. `process.stdin` and `fs` share this library module, and thus one read position. */
import { request } from '../core/api.ts';

let position = 0;
let unread = new Uint8Array(0);

/** Returns at most `length` bytes, or an empty array at the end of the input. */
export function readStdin(length: number): Uint8Array {
  if (unread.length === 0) {
    unread = request({ op: 'stdin', position }).bytes;
    position += unread.length;
  }
  const bytes = unread.subarray(0, length);
  unread = unread.subarray(bytes.length);
  return bytes;
}

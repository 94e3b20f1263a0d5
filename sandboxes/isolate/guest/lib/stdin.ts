/** Standard input has one position, whether it is read through `process.stdin` or through `fs`. */
import { request } from '../core/api.ts';

let position = 0;
let unread = new Uint8Array(0);

/** At most `length` bytes, and none at the end. */
export function readStdin(length: number): Uint8Array {
  if (unread.length === 0) {
    unread = request({ op: 'stdin', position }).bytes;
    position += unread.length;
  }
  const bytes = unread.subarray(0, length);
  unread = unread.subarray(bytes.length);
  return bytes;
}

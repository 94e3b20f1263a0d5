/**
 * Reads and hashes a file's content. A small file is handled in memory and with synchronous I/O, because a trip to
 * Node's thread pool takes more of the event loop than the operation itself.
 */
import { hash } from 'node:crypto';
import { constants, createReadStream, openSync, readSync } from 'node:fs';
import { KB, MB } from '../../units.ts';
import { useAndClose } from '../workspace/host-reads.ts';
import { hashStream } from './fs-entry.ts';

export const MAX_SMALL_FILE_BYTES = 64 * KB;

/** The bytes themselves, or the path of a file that has them. */
export type Content = Buffer | string;

const scratch = Buffer.allocUnsafeSlow(MAX_SMALL_FILE_BYTES + 1);

/** Returns a small file's bytes, and any other content as it is. */
export function loadIfSmall(content: Content): Content {
  if (typeof content !== 'string') return content;
  // The file may have been replaced by a pipe, which would block.
  return useAndClose(openSync(content, constants.O_RDONLY | constants.O_NONBLOCK), (descriptor) => {
    for (let length = 0; length < scratch.length; ) {
      const count = readSync(descriptor, scratch, length, scratch.length - length, length);
      if (count === 0) return Buffer.from(scratch.subarray(0, length));
      length += count;
    }
    return content;
  });
}

export async function hashContent(content: Content, signal?: AbortSignal): Promise<string> {
  const loaded = loadIfSmall(content);
  return typeof loaded === 'string'
    ? hashStream(createReadStream(loaded, { highWaterMark: MB, signal }))
    : hash('sha256', loaded);
}

/**
 * Unpacks an install's archive into a directory on the host. A package's code may have written the archive. So every
 * parent directory is one that this code created, no entry replaces another, and modes are never taken from it.
 */
import { chmodSync, closeSync, fchmodSync, mkdirSync, openSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTarEntries } from '../tar-reader.ts';
import { formatSize, KB } from '../units.ts';

/** A file or a directory takes at least one block of the disk. */
const BLOCK_BYTES = 4 * KB;
/** Each entry costs time for every directory above it. */
const MAX_DEPTH = 100;

function splitPath(path: string): string[] {
  return path.split('/').filter((part) => part !== '' && part !== '.');
}

/** Only leading `..` parts are accepted, because after another link they could lead anywhere. */
function staysInside(target: string, depth: number): boolean {
  const parts = splitPath(target);
  const ups = parts.lastIndexOf('..') + 1;
  return !target.startsWith('/') && ups <= depth && parts.slice(0, ups).every((part) => part === '..');
}

/**
 * Creates `root`, and returns the disk space that it takes. Any user can read what is in it, because a sandbox may run
 * as another user. Devices, pipes, hard links and links that lead outside are left out.
 */
export async function unpackPackages(tar: AsyncIterable<Buffer>, root: string, maxBytes: number): Promise<number> {
  const dirs = new Set<string>();
  let bytes = 0;
  const reserve = (size: number) => {
    bytes += Math.max(1, Math.ceil(size / BLOCK_BYTES)) * BLOCK_BYTES;
    if (!(bytes <= maxBytes)) throw new Error(`they take more than ${formatSize(maxBytes)}`);
  };
  // The calls are synchronous because packages have thousands of small files. Reading `tar` yields to the event loop.
  const createDirs = (parts: string[]) => {
    for (let depth = 0, path = root; depth <= parts.length; path = join(path, parts[depth++] ?? '')) {
      if (dirs.has(path)) continue;
      reserve(0);
      mkdirSync(path);
      chmodSync(path, 0o755);
      dirs.add(path);
    }
  };

  createDirs([]);
  for await (const { header, content } of readTarEntries(tar)) {
    const { name, type, size = 0, mode = 0, linkname } = header;
    const parts = splitPath(name);
    if (parts.includes('..')) throw new Error('a path leads outside their folder');
    if (parts.length > MAX_DEPTH) throw new Error(`a path is more than ${MAX_DEPTH} folders deep`);
    createDirs(type === 'directory' ? parts : parts.slice(0, -1));
    if (type === 'directory') continue;
    reserve(size);
    const path = join(root, ...parts);
    if (type === 'symlink' && linkname && staysInside(linkname, parts.length - 1)) symlinkSync(linkname, path);
    if (type !== 'file') continue;
    const file = openSync(path, 'wx', 0o600);
    try {
      for await (const chunk of content) writeFileSync(file, chunk);
      fchmodSync(file, mode & 0o100 ? 0o755 : 0o644);
    } finally {
      closeSync(file);
    }
  }
  return bytes;
}

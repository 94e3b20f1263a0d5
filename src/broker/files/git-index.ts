/**
 * Hashes what a git index stages. The index also caches each file's times and inode, and `git status` rewrites it to
 * refresh them. That must count neither as a change by the skill nor as a conflicting edit by the user.
 */
import { createHash } from 'node:crypto';
import { MB } from '../../units.ts';
import type { FileEntry } from './fs-entry.ts';

const MAX_INDEX_BYTES = 32 * MB;
const HEADER_BYTES = 12;
/** Each entry starts with ten 32-bit fields from `stat`. Of those, only the mode is staged. */
const STAT = { bytes: 40, modeStart: 24, modeEnd: 28 };
const HAS_EXTENDED_FLAGS = 0x4000;
/** Extensions that git can rebuild from the entries and the work tree. */
const CACHE_EXTENSIONS = ['TREE', 'UNTR', 'FSMN', 'EOIE', 'IEOT'];

/** Returns undefined unless the whole file is a valid index whose object ids are `idBytes` long. */
function hashStaged(index: Buffer, idBytes: number): string | undefined {
  const [hash, end] = [createHash('sha256'), index.length - idBytes];
  const version = index.readUInt32BE(4);
  let offset = HEADER_BYTES;
  for (let remaining = index.readUInt32BE(8); remaining > 0; remaining--) {
    const flagsOffset = offset + STAT.bytes + idBytes;
    if (flagsOffset + 2 > end) return undefined;
    let nameOffset = flagsOffset + (index.readUInt16BE(flagsOffset) & HAS_EXTENDED_FLAGS ? 4 : 2);
    // Version 4 puts a variable-length integer before the name, and has no padding after it.
    if (version === 4) while (Number(index[nameOffset++]) & 0x80);
    const nameEnd = index.indexOf(0, nameOffset) + 1;
    if (nameEnd === 0) return undefined;
    hash
      .update(index.subarray(offset + STAT.modeStart, offset + STAT.modeEnd))
      .update(index.subarray(offset + STAT.bytes, nameEnd));
    offset = version === 4 ? nameEnd : offset + Math.ceil((nameEnd - offset) / 8) * 8;
  }
  while (offset + 8 <= end) {
    const next = offset + 8 + index.readUInt32BE(offset + 4);
    if (!CACHE_EXTENSIONS.includes(index.toString('latin1', offset, offset + 4)))
      hash.update(index.subarray(offset, next));
    offset = next;
  }
  return offset === end ? hash.digest('hex') : undefined;
}

/** Returns `{}` unless the file is a git index. `path` is its logical name. */
export async function describeGitIndex(
  path: string,
  read: () => Buffer | Promise<Buffer>,
  bytes: number,
): Promise<Pick<FileEntry, 'gitIndex'>> {
  if (!/(^|\/)\.git\/(.*\/)?index$/.test(path) || bytes < HEADER_BYTES || bytes > MAX_INDEX_BYTES) return {};
  const index = await read();
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC') return {};
  // The index does not say whether its repository uses SHA-1 or SHA-256.
  const gitIndex = hashStaged(index, 20) ?? hashStaged(index, 32);
  return gitIndex ? { gitIndex } : {};
}

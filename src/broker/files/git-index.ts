/**
 * Hashes what a git index stages. The index also caches each file's times and inode, and `git status` rewrites it to
 * refresh them. That must count neither as a change by the skill nor as a conflicting edit by the user.
 */
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { MB } from '../../units.ts';
import type { FileEntry } from './entries.ts';

const MAX_INDEX_BYTES = 32 * MB;
const HEADER_BYTES = 12;
/** Each entry starts with ten 32-bit fields from `stat`. Of those, only the mode is staged. */
const STAT = { bytes: 40, modeStart: 24, modeEnd: 28 };
const HAS_EXTENDED_FLAGS = 0x4000;
/** Extensions that git can rebuild from the entries and the work tree. */
const CACHES = ['TREE', 'UNTR', 'FSMN', 'EOIE', 'IEOT'];

/** Undefined unless the whole file is a valid index with object ids of `idBytes`. */
function hashStaged(index: Buffer, idBytes: number): string | undefined {
  const [hash, end] = [createHash('sha256'), index.length - idBytes];
  const version = index.readUInt32BE(4);
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flagsAt = at + STAT.bytes + idBytes;
    if (flagsAt + 2 > end) return undefined;
    let nameAt = flagsAt + (index.readUInt16BE(flagsAt) & HAS_EXTENDED_FLAGS ? 4 : 2);
    // Version 4 puts a variable-length integer before the name, and has no padding after it.
    if (version === 4) while (Number(index[nameAt++]) & 0x80);
    const nameEnd = index.indexOf(0, nameAt) + 1;
    if (nameEnd === 0) return undefined;
    hash
      .update(index.subarray(at + STAT.modeStart, at + STAT.modeEnd))
      .update(index.subarray(at + STAT.bytes, nameEnd));
    at = version === 4 ? nameEnd : at + Math.ceil((nameEnd - at) / 8) * 8;
  }
  while (at + 8 <= end) {
    const next = at + 8 + index.readUInt32BE(at + 4);
    if (!CACHES.includes(index.toString('latin1', at, at + 4))) hash.update(index.subarray(at, next));
    at = next;
  }
  return at === end ? hash.digest('hex') : undefined;
}

/** `path` is the name that the file goes by, and `source` is where its content can be read. */
export async function describeGitIndex(
  path: string,
  source: string,
  bytes: number,
): Promise<Pick<FileEntry, 'gitIndex'>> {
  if (!/(^|\/)\.git\/(.*\/)?index$/.test(path) || bytes < HEADER_BYTES || bytes > MAX_INDEX_BYTES) return {};
  const index = await readFile(source);
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC') return {};
  // The index does not say whether its repository uses SHA-1 or SHA-256.
  const gitIndex = hashStaged(index, 20) ?? hashStaged(index, 32);
  return gitIndex ? { gitIndex } : {};
}

/**
 * Reads and writes git's index, in versions 2 to 4, and hashes what it stages. The index also caches each file's times
 * and inode, and `git status` rewrites it to refresh them. That must count neither as a change by the skill nor as a
 * conflicting edit by the user.
 */
import { hash } from 'node:crypto';
import { tryOrUndefined } from '../../errors.ts';
import { MB } from '../../units.ts';
import type { FileEntry } from './fs-entry.ts';

export interface IndexEntry {
  /** One Latin-1 character for each byte, because a path need not be UTF-8. */
  name: string;
  /** The entry's stat data and object id are at `offset` in `source`. */
  source: Buffer;
  offset: number;
  /** The merge stage and the assume-unchanged bit. */
  flags: number;
  extendedFlags: number;
}

export interface GitIndex {
  version: number;
  idBytes: number;
  entries: IndexEntry[];
  /** Each with its header. */
  extensions: Map<string, Buffer>;
}

/** Reads the file of this name beside the index. A split index keeps most of its entries in such a file. */
export type SiblingReader = (name: string) => Buffer;

export const MAX_INDEX_BYTES = 64 * MB;
export const SKIP_WORKTREE = 0x4000;
const SIGNATURES = ['DIRC\0\0\0\x02', 'DIRC\0\0\0\x03', 'DIRC\0\0\0\x04'];
const HEADER_BYTES = 12;
/** Each entry starts with ten 32-bit fields from `stat`. Of those, only the mode is staged. */
const STAT = { bytes: 40, mtime: 8, modeStart: 24, modeEnd: 28, size: 36 };
const FLAGS = { extended: 0x4000, stage: 0x3000, nameLength: 0xfff };
/** Extensions that git can rebuild from the entries and the work tree. */
const CACHE_EXTENSIONS = ['TREE', 'UNTR', 'FSMN', 'EOIE', 'IEOT'];

/** Throws unless the whole file is a valid index whose object ids are `idBytes` long. */
function parseWithIdSize(source: Buffer, idBytes: number): GitIndex {
  const index: GitIndex = { version: source.readUInt32BE(4), idBytes, entries: [], extensions: new Map() };
  let [offset, name, nameBytes] = [HEADER_BYTES, '', 0];
  for (let remaining = source.readUInt32BE(8); remaining > 0; remaining--) {
    let position = offset + STAT.bytes + idBytes;
    const flags = source.readUInt16BE(position);
    const extendedFlags = flags & FLAGS.extended ? source.readUInt16BE(position + 2) : 0;
    position += flags & FLAGS.extended ? 4 : 2;
    // Version 4 says how many bytes to drop from the previous name, and gives only the rest. It has no padding.
    let dropped = index.version === 4 ? -1 : name.length;
    for (let byte = 0x80; index.version === 4 && byte & 0x80; dropped = (dropped + 1) * 0x80 + (byte & 0x7f))
      byte = source.readUInt8(position++);
    const end = source.indexOf(0, position);
    name = name.slice(0, name.length - dropped) + source.toString('latin1', position, end);
    nameBytes += name.length;
    if (
      end < 0 ||
      Math.min(name.length, FLAGS.nameLength) !== (flags & FLAGS.nameLength) ||
      nameBytes > MAX_INDEX_BYTES
    )
      throw new RangeError('An entry is invalid.');
    index.entries.push({ name, source, offset, flags: flags & ~FLAGS.extended & ~FLAGS.nameLength, extendedFlags });
    offset = index.version === 4 ? end + 1 : offset + Math.ceil((end + 1 - offset) / 8) * 8;
  }
  while (offset + 8 <= source.length - idBytes) {
    const [extension, next] = [
      source.toString('latin1', offset, offset + 4),
      offset + 8 + source.readUInt32BE(offset + 4),
    ];
    if (index.extensions.has(extension) || !/^[a-z]{4}$/i.test(extension))
      throw new RangeError('An extension is invalid.');
    index.extensions.set(extension, source.subarray(offset, next));
    offset = next;
  }
  if (offset !== source.length - idBytes) throw new RangeError('The length is wrong.');
  return index;
}

/** Decodes an EWAH bitmap of `size` bits. Each marker word gives a run of equal words, and a count of literal ones. */
function readBitmap(source: Buffer, offset: number, size: number): { bits: Uint8Array; end: number } {
  const [bits, wordsEnd] = [new Uint8Array(size), offset + 8 + source.readUInt32BE(offset + 4) * 8];
  for (let [position, bit, literals] = [offset + 8, 0, 0]; position < wordsEnd && bit < size; position += 8) {
    const word = source.readBigUInt64BE(position);
    if (literals-- > 0) for (let n = 0n; n < 64n; n++) bits[bit++] = Number((word >> n) & 1n);
    else {
      const run = Number((word >> 1n) & 0xffffffffn) * 64;
      bits.fill(Number(word & 1n), bit, bit + run);
      [bit, literals] = [bit + run, Number(word >> 33n)];
    }
  }
  return { bits, end: wordsEnd + 4 };
}

/** A split index deletes and replaces entries of its shared index by position, and then adds its other entries. */
function mergeSplit(index: GitIndex, link: Buffer, readSibling: SiblingReader): GitIndex {
  const sharedId = link.toString('hex', 8, 8 + index.idBytes);
  const shared = parseWithIdSize(readSibling(`sharedindex.${sharedId}`), index.idBytes).entries;
  const deleted = readBitmap(link, 8 + index.idBytes, shared.length);
  const replaced = readBitmap(link, deleted.end, shared.length);
  const own = index.entries.values();
  const kept = shared
    .map((entry, position) => (replaced.bits[position] ? { ...entry, ...own.next().value, name: entry.name } : entry))
    .filter((_entry, position) => !deleted.bits[position]);
  const byKey = new Map(
    [...kept, ...own].map((entry) => [`${entry.name}\0${(entry.flags & FLAGS.stage) >> 12}`, entry]),
  );
  index.extensions.delete('link');
  return { ...index, entries: [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry) };
}

/** Returns undefined unless the file is a valid index. A split index is merged, and is invalid without `readSibling`. */
export function parseIndex(bytes: Buffer, readSibling?: SiblingReader): GitIndex | undefined {
  if (!SIGNATURES.includes(bytes.toString('latin1', 0, 8))) return undefined;
  // The index does not say whether its repository uses SHA-1 or SHA-256.
  const index = tryOrUndefined(() => parseWithIdSize(bytes, 20)) ?? tryOrUndefined(() => parseWithIdSize(bytes, 32));
  const link = index?.extensions.get('link');
  return index && link ? readSibling && tryOrUndefined(() => mergeSplit(index, link, readSibling)) : index;
}

/** Writes the entries as versions 2 and 3 do. */
function formatEntries({ entries, idBytes }: GitIndex, { hasStatData }: { hasStatData: boolean }): Buffer {
  const fixedBytes = STAT.bytes + idBytes;
  const sizeOf = ({ name, extendedFlags }: IndexEntry) => (fixedBytes + (extendedFlags ? 4 : 2) + name.length + 8) & ~7;
  const bytes = Buffer.alloc(entries.reduce((sum, entry) => sum + sizeOf(entry), 0));
  let start = 0;
  for (const entry of entries) {
    const { name, source, offset, flags, extendedFlags } = entry;
    source.copy(bytes, start, offset, offset + fixedBytes);
    if (!hasStatData) bytes.fill(0, start, start + STAT.modeStart).fill(0, start + STAT.modeEnd, start + STAT.bytes);
    const allFlags = flags | (extendedFlags && FLAGS.extended) | Math.min(name.length, FLAGS.nameLength);
    const flagsEnd = bytes.writeUInt16BE(allFlags, start + fixedBytes);
    bytes.write(name, extendedFlags ? bytes.writeUInt16BE(extendedFlags, flagsEnd) : flagsEnd, 'latin1');
    start += sizeOf(entry);
  }
  return bytes;
}

const listStagedExtensions = ({ extensions }: GitIndex): Buffer[] =>
  [...extensions].flatMap(([name, bytes]) => (CACHE_EXTENSIONS.includes(name) ? [] : [bytes]));

/** Writes a whole index in version 2 or 3, which every git reads. Of the caches, only that of trees stays valid. */
export function formatIndex(index: GitIndex): Buffer {
  const header = Buffer.alloc(HEADER_BYTES, 'DIRC');
  header.writeUInt32BE(index.entries.some(({ extendedFlags }) => extendedFlags) ? 3 : 2, 4);
  header.writeUInt32BE(index.entries.length, 8);
  const extensions = [index.extensions.get('TREE') ?? Buffer.alloc(0), ...listStagedExtensions(index)];
  const body = Buffer.concat([header, formatEntries(index, { hasStatData: true }), ...extensions]);
  return Buffer.concat([body, hash(index.idBytes === 20 ? 'sha1' : 'sha256', body, 'buffer')]);
}

/**
 * git distrusts the stat data of a file that is as new as the index, because it may have changed in the same second. A
 * newer copy of the index would end that doubt, so this sets such an entry's size to 0, as git itself does.
 */
export function smudgeRacyEntries({ entries, idBytes }: GitIndex, indexMtimeMs: number): void {
  for (const entry of entries) {
    const { source, offset } = entry;
    if (source.readUInt32BE(offset + STAT.mtime) < Math.floor(indexMtimeMs / 1000)) continue;
    entry.source = Buffer.from(source.subarray(offset, offset + STAT.bytes + idBytes)).fill(0, STAT.size, STAT.bytes);
    entry.offset = 0;
  }
}

export const getObjectId = ({ idBytes }: GitIndex, { source, offset }: IndexEntry): string =>
  source.toString('hex', offset + STAT.bytes, offset + STAT.bytes + idBytes);

/** Returns an entry's path as Node gives a file's name. */
export const getEntryPath = ({ name }: Pick<IndexEntry, 'name'>): string =>
  /[\x80-\xff]/.test(name) ? Buffer.from(name, 'latin1').toString() : name;

export const listTrackedPaths = (bytes: Buffer, readSibling?: SiblingReader): string[] | undefined =>
  parseIndex(bytes, readSibling)?.entries.map(getEntryPath);

export const hashStaged = (index: GitIndex): string =>
  hash('sha256', Buffer.concat([formatEntries(index, { hasStatData: false }), ...listStagedExtensions(index)]));

export const mayBeGitIndex = (path: string): boolean => path.endsWith('/index');

/** Returns `{}` unless the file is a git index. `path` is its logical name. */
export async function describeGitIndex(
  path: string,
  read: () => Buffer | Promise<Buffer>,
  bytes: number,
  readSibling?: SiblingReader,
): Promise<Pick<FileEntry, 'gitIndex'>> {
  const index = mayBeGitIndex(path) && bytes <= MAX_INDEX_BYTES && parseIndex(await read(), readSibling);
  return index ? { gitIndex: hashStaged(index) } : {};
}

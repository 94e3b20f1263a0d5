/** Reads a zip archive. Its whole central directory is validated before anything is decompressed. */
import { isUtf8 } from 'node:buffer';
import { constants } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { crc32, inflateRaw } from 'node:zlib';
import { fromBufferPromise, getFileNameLowLevel, type Entry as ZipEntry } from 'yauzl';
import { getErrorCode } from '../../errors.ts';
import { quote } from './names.ts';
import { rejectedEntryError, type SourceEntry, type TreeWriter, type ValidatedEntry } from './tree-writer.ts';

const UTF8_FLAG = 0x800;
const DOS_DIRECTORY_FLAG = 0x10;

interface ZipMember {
  entry: ValidatedEntry;
  record: ZipEntry;
  /** The byte range of the compressed data in the archive. */
  start: number;
  end: number;
}

function toSourceEntry(record: ZipEntry): SourceEntry {
  const { fileNameRaw, extraFields, externalFileAttributes, uncompressedSize: size } = record;
  // Many zip tools write UTF-8 names without setting the flag. This call also converts backslashes to slashes.
  const name = getFileNameLowLevel(isUtf8(fileNameRaw) ? UTF8_FLAG : 0, fileNameRaw, extraFields, false);
  const mode = externalFileAttributes >>> 16;
  const type = mode & constants.S_IFMT;
  if (type === constants.S_IFLNK) throw rejectedEntryError(name, 'it is a symbolic link');
  if (![0, constants.S_IFREG, constants.S_IFDIR].includes(type))
    throw rejectedEntryError(name, 'it is not a plain file');
  if (record.isEncrypted()) throw rejectedEntryError(name, 'it is encrypted', 'Pack the skill again with no password.');
  if (!record.canDecodeFileData())
    throw rejectedEntryError(name, 'its compression is not deflate', 'Pack the skill again with the default method.');
  const isDir = name.endsWith('/') || type === constants.S_IFDIR || (externalFileAttributes & DOS_DIRECTORY_FLAG) !== 0;
  return { name, kind: isDir ? 'folder' : 'file', size, mode };
}

function assertNoOverlaps(members: ZipMember[]): void {
  const offsetOf = ({ record }: ZipMember) => record.relativeOffsetOfLocalHeader;
  let previous: ZipMember | undefined;
  for (const member of members.toSorted((a, b) => offsetOf(a) - offsetOf(b))) {
    if (previous && offsetOf(member) < previous.end)
      throw rejectedEntryError(member.entry.name, `it overlaps ${quote(previous.entry.name)}`);
    previous = member;
  }
}

async function readContent({ entry: { name, size }, record, start, end }: ZipMember, archive: Buffer): Promise<Buffer> {
  const corrupt = (cause: string) =>
    rejectedEntryError(name, cause, 'The archive is corrupt. Download it or pack it again.');
  let content = archive.subarray(start, end);
  if (record.compressionMethod !== 0 && content.length > 0) {
    content = await promisify(inflateRaw)(content, { maxOutputLength: size + 1 }).catch((error) => {
      const isTooLarge = getErrorCode(error) === 'ERR_BUFFER_TOO_LARGE';
      throw corrupt(isTooLarge ? 'it is larger than it says' : 'it cannot be inflated');
    });
  }
  if (content.length !== size) throw corrupt('it does not have the size that it says');
  if (crc32(content) !== record.crc32) throw corrupt('its checksum is wrong');
  return content;
}

export async function readZip(file: string, writer: TreeWriter): Promise<void> {
  const archive = await readFile(file);
  // Turn off yauzl's checks of names and sizes, because ours can name the offending entry.
  const zip = await fromBufferPromise(archive, { decodeStrings: false, validateEntrySizes: false });
  const members: ZipMember[] = [];
  for await (const record of zip.eachEntry()) {
    const entry = writer.validate(toSourceEntry(record));
    const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(record, { minimal: true });
    members.push({ entry, record, start, end: start + record.compressedSize });
  }
  assertNoOverlaps(members);
  for (const member of members) await writer.write(member.entry, await readContent(member, archive));
}

/** Unpacks a skill from a tar archive, which may hold only plain files and folders. */
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { readTarEntries, type TarHeader } from '../../tar-reader.ts';
import { rejectedEntryError, type SourceEntry, type TreeWriter } from './tree-writer.ts';

function toSourceEntry({ name, type, size = 0, mode = 0, pax = {} }: TarHeader): SourceEntry {
  if (type === 'directory') return { name, kind: 'folder', size: 0, mode };
  if (type === 'symlink') throw rejectedEntryError(name, 'it is a symbolic link');
  if (type === 'link') throw rejectedEntryError(name, 'it is a hard link');
  // The stored data of a sparse file differs from its content.
  const isSparse = Object.keys(pax).some((key) => key.startsWith('GNU.sparse.'));
  if (isSparse || (type !== 'file' && type !== 'contiguous-file'))
    throw rejectedEntryError(name, 'it is not a plain file');
  return { name, kind: name.endsWith('/') ? 'folder' : 'file', size, mode };
}

export async function readTar(file: string, isGzipped: boolean, writer: TreeWriter, signal: AbortSignal) {
  const fileStream = createReadStream(file, { signal });
  // `pipeline` destroys the last stream if either fails, so the reader sees the error.
  const stream = isGzipped ? pipeline(fileStream, createGunzip(), () => {}) : fileStream;
  try {
    for await (const { header, content } of readTarEntries(stream)) {
      const entry = writer.validate(toSourceEntry(header));
      await writer.write(entry, Buffer.concat(await Array.fromAsync(content)));
    }
  } finally {
    stream.destroy();
  }
}

/**
 * Reads a tar archive. tar-stream is given only the headers, one entry at a time. On a whole archive it would buffer a
 * header of any size, read past the end marker, and accept an archive that is truncated between two entries.
 */
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { extract, type Headers } from 'tar-stream';
import { KB, MB } from '../../units.ts';
import { rejectedEntryError, type SourceEntry, type TreeWriter } from './tree-writer.ts';

const BLOCK_BYTES = 512;
/** An entry can be preceded by a global header, a pax header, a long name and a long link name. */
const MAX_EXTENDED_HEADERS = 4;
/** A budget for extended headers, which each entry partly refills. It also limits the padding after the end marker. */
const HEADER_BUDGET_BYTES = 1 * MB;
const HEADER_BUDGET_PER_ENTRY_BYTES = 4 * KB;

type Header = Headers & { pax?: Record<string, string> };

const roundUpToBlock = (size: number): number => Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES;
const isZero = (bytes: Buffer): boolean => bytes.every((byte) => byte === 0);

class BlockReader {
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Returns fewer than `size` bytes only at the end of the archive. */
  async readUpTo(size: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(size);
    for (let offset = 0; ; ) {
      const copied = this.#rest.copy(bytes, offset);
      this.#rest = this.#rest.subarray(copied);
      offset += copied;
      if (offset === size) return bytes;
      const { done, value } = await this.#chunks.next();
      if (done) return bytes.subarray(0, offset);
      this.#rest = value;
    }
  }

  /** Reads `size` bytes, rounded up to whole blocks. */
  async readBlocks(size: number): Promise<Buffer> {
    const bytes = await this.readUpTo(roundUpToBlock(size));
    if (bytes.length < roundUpToBlock(size)) throw new Error('it is cut short');
    return bytes;
  }
}

/** Returns undefined at the archive's end marker. */
async function nextHeader(blocks: BlockReader, budget: { bytes: number }): Promise<Header | undefined> {
  const parser = extract({ allowUnknownFormat: true });
  const parsed = new Promise<Header>((resolve, reject) => parser.on('entry', resolve).on('error', reject));
  const feed = (bytes: Buffer) =>
    Promise.race([parsed, new Promise<undefined>((resolve) => parser.write(bytes, () => resolve(undefined)))]);
  for (let extensions = 0; extensions <= MAX_EXTENDED_HEADERS; extensions++) {
    const block = await blocks.readBlocks(BLOCK_BYTES);
    if (isZero(block)) return undefined;
    const header = await feed(block);
    if (header) return header;
    const size = Number.parseInt(block.toString('latin1', 124, 136), 8);
    if (!(size >= 0 && size <= budget.bytes)) throw new Error('its pax or long-name headers are too large');
    budget.bytes -= size;
    if (size > 0) await feed(await blocks.readBlocks(size));
  }
  throw new Error('an entry has too many pax or long-name headers');
}

function toSourceEntry({ name, type, size = 0, mode = 0, pax = {} }: Header): SourceEntry {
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
    const blocks = new BlockReader(stream);
    const budget = { bytes: HEADER_BUDGET_BYTES };
    for (let header = await nextHeader(blocks, budget); header; header = await nextHeader(blocks, budget)) {
      const entry = writer.validate(toSourceEntry(header));
      await writer.write(entry, (await blocks.readBlocks(entry.size)).subarray(0, entry.size));
      budget.bytes = Math.min(budget.bytes + HEADER_BUDGET_PER_ENTRY_BYTES, HEADER_BUDGET_BYTES);
    }
    // Reading to the end also makes zlib verify the gzip checksum.
    const tail = await blocks.readUpTo(HEADER_BUDGET_BYTES + 1);
    if (tail.length > HEADER_BUDGET_BYTES || !isZero(tail)) throw new Error('it goes on after its end');
  } finally {
    stream.destroy();
  }
}

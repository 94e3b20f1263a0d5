/**
 * Reads an untrusted tar archive. tar-stream is given only the headers, one entry at a time. On a whole archive it would
 * buffer a header of any size, read past the end marker, and accept an archive that is truncated between two entries.
 */
import { extract, type Headers } from 'tar-stream';
import { KB, MB } from './units.ts';

const BLOCK_BYTES = 512;
/** An entry can be preceded by a global header, a pax header, a long name and a long link name. */
const MAX_EXTENDED_HEADERS = 4;
/** A budget for extended headers, which each entry partly refills. It also limits the padding after the end marker. */
const HEADER_BUDGET_BYTES = 1 * MB;
const HEADER_BUDGET_PER_ENTRY_BYTES = 4 * KB;

export type TarHeader = Headers & { pax?: Record<string, string> };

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

  /** Yields `size` bytes without copying them, and skips the rest of their last block. */
  async *readContent(size: number): AsyncGenerator<Buffer> {
    for (let offset = 0, end = roundUpToBlock(size); offset < end; ) {
      if (this.#rest.length === 0) {
        const { done, value } = await this.#chunks.next();
        if (done) throw new Error('it is cut short');
        this.#rest = value;
      }
      const chunk = this.#rest.subarray(0, end - offset);
      this.#rest = this.#rest.subarray(chunk.length);
      if (offset < size) yield chunk.subarray(0, size - offset);
      offset += chunk.length;
    }
  }
}

/** Returns undefined at the archive's end marker. */
async function nextHeader(blocks: BlockReader, budget: { bytes: number }): Promise<TarHeader | undefined> {
  const parser = extract({ allowUnknownFormat: true });
  const parsed = new Promise<TarHeader>((resolve, reject) => parser.on('entry', resolve).on('error', reject));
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

/** The consumer must read all `header.size` bytes of a file's `content` before it asks for the next entry. */
export async function* readTarEntries(
  chunks: AsyncIterable<Buffer>,
): AsyncGenerator<{ header: TarHeader; content: AsyncIterable<Buffer> }> {
  const blocks = new BlockReader(chunks);
  const budget = { bytes: HEADER_BUDGET_BYTES };
  for (let header = await nextHeader(blocks, budget); header; header = await nextHeader(blocks, budget)) {
    yield { header, content: blocks.readContent(header.type === 'directory' ? 0 : (header.size ?? 0)) };
    budget.bytes = Math.min(budget.bytes + HEADER_BUDGET_PER_ENTRY_BYTES, HEADER_BUDGET_BYTES);
  }
  // Reading to the end also makes a decompressor verify its checksum.
  const tail = await blocks.readUpTo(HEADER_BUDGET_BYTES + 1);
  if (tail.length > HEADER_BUDGET_BYTES || !isZero(tail)) throw new Error('it goes on after its end');
}

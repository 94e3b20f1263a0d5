/**
 * Reads a tar. tar-stream is given one entry's headers at a time: left to itself it buffers a header of any size, reads
 * on past the end, and takes an archive that is cut between two entries for a whole one.
 */
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { extract, type Headers } from 'tar-stream';
import { KB, MB } from '../../units.ts';
import { type Entry, refusal, type Tree } from './tree.ts';

const BLOCK = 512;
/** Before one entry there can be a global header, a pax header, a long name and a long link name. */
const MOST_EXTENSIONS = 4;
/** What those may take in all, with a share for each entry, and what may follow the end. */
const SPARE_BYTES = 1 * MB;
const SHARE_BYTES = 4 * KB;

type Header = Headers & { pax?: Record<string, string> };

const padded = (size: number): number => Math.ceil(size / BLOCK) * BLOCK;
const isZero = (bytes: Buffer): boolean => bytes.every((byte) => byte === 0);

class Blocks {
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Gives fewer bytes only where the archive ends. */
  async upTo(size: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(size);
    for (let at = 0; ; ) {
      const copied = this.#rest.copy(bytes, at);
      this.#rest = this.#rest.subarray(copied);
      at += copied;
      if (at === size) return bytes;
      const { done, value } = await this.#chunks.next();
      if (done) return bytes.subarray(0, at);
      this.#rest = value;
    }
  }

  /** The whole blocks that hold `size` bytes. */
  async take(size: number): Promise<Buffer> {
    const bytes = await this.upTo(padded(size));
    if (bytes.length < padded(size)) throw new Error('it is cut short');
    return bytes;
  }
}

/** Undefined at the archive's end. */
async function nextHeader(blocks: Blocks, spare: { bytes: number }): Promise<Header | undefined> {
  const parser = extract({ allowUnknownFormat: true });
  const parsed = new Promise<Header>((resolve, reject) => parser.on('entry', resolve).on('error', reject));
  const feed = (bytes: Buffer) =>
    Promise.race([parsed, new Promise<undefined>((resolve) => parser.write(bytes, () => resolve(undefined)))]);
  for (let extensions = 0; extensions <= MOST_EXTENSIONS; extensions++) {
    const block = await blocks.take(BLOCK);
    if (isZero(block)) return undefined;
    const header = await feed(block);
    if (header) return header;
    const size = Number.parseInt(block.toString('latin1', 124, 136), 8);
    if (!(size >= 0 && size <= spare.bytes)) throw new Error('its pax or long-name headers are too large');
    spare.bytes -= size;
    if (size > 0) await feed(await blocks.take(size));
  }
  throw new Error('an entry has too many pax or long-name headers');
}

function entryOf({ name, type, size = 0, mode = 0, pax = {} }: Header): Entry {
  if (type === 'directory') return { name, kind: 'folder', size: 0, mode };
  if (type === 'symlink') throw refusal(name, 'it is a symbolic link');
  if (type === 'link') throw refusal(name, 'it is a hard link');
  // What is stored of a sparse file is not its content.
  const isSparse = Object.keys(pax).some((key) => key.startsWith('GNU.sparse.'));
  if (isSparse || (type !== 'file' && type !== 'contiguous-file')) throw refusal(name, 'it is not a plain file');
  return { name, kind: name.endsWith('/') ? 'folder' : 'file', size, mode };
}

export async function readTar(file: string, isGzipped: boolean, tree: Tree, signal: AbortSignal): Promise<void> {
  const stored = createReadStream(file, { signal });
  // A failure of either stream reaches the reader of the last.
  const stream = isGzipped ? pipeline(stored, createGunzip(), () => {}) : stored;
  try {
    const blocks = new Blocks(stream);
    const spare = { bytes: SPARE_BYTES };
    for (let header = await nextHeader(blocks, spare); header; header = await nextHeader(blocks, spare)) {
      const entry = tree.admit(entryOf(header));
      await tree.write(entry, (await blocks.take(entry.size)).subarray(0, entry.size));
      spare.bytes = Math.min(spare.bytes + SHARE_BYTES, SPARE_BYTES);
    }
    // Reading to the very end is also what checks gzip's checksum.
    const tail = await blocks.upTo(SPARE_BYTES + 1);
    if (tail.length > SPARE_BYTES || !isZero(tail)) throw new Error('it goes on after its end');
  } finally {
    stream.destroy();
  }
}

/** Writes and reads a pack: the contents of many small files, then a JSON list of their hashes and sizes, then its length. */
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { useAndClose } from '../broker/workspace/host-reads.ts';
import { parseJson } from '../json.ts';

export interface PackedBlob {
  pack: string;
  offset: number;
  length: number;
}

type Listing = [sha256: string, length: number][];
const FOOTER_BYTES = 4;

export class PackWriter {
  readonly #descriptor: number;
  readonly #listing: Listing = [];

  constructor(path: string) {
    this.#descriptor = openSync(path, 'wx', 0o600);
  }

  add(sha256: string, bytes: Buffer): void {
    writeFileSync(this.#descriptor, bytes);
    this.#listing.push([sha256, bytes.length]);
  }

  finish(): void {
    const [listing, footer] = [Buffer.from(JSON.stringify(this.#listing)), Buffer.alloc(FOOTER_BYTES)];
    footer.writeUInt32LE(listing.length);
    writeFileSync(this.#descriptor, Buffer.concat([listing, footer]));
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}

function readAt(descriptor: number, offset: number, length: number): Buffer {
  if (offset < 0) throw new RangeError('The pack is damaged.');
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, offset));
}

export const readPackedBlob = ({ pack, offset, length }: PackedBlob): Buffer =>
  useAndClose(openSync(pack, 'r'), (descriptor) => readAt(descriptor, offset, length));

/** Throws if the pack is damaged. */
export function readPackIndex(pack: string): [sha256: string, PackedBlob][] {
  const listing: Listing = useAndClose(openSync(pack, 'r'), (descriptor) => {
    const end = fstatSync(descriptor).size - FOOTER_BYTES;
    const length = readAt(descriptor, end, FOOTER_BYTES).readUInt32LE();
    return parseJson(String(readAt(descriptor, end - length, length)));
  });
  let offset = 0;
  return listing.map(([sha256, length]) => {
    offset += length;
    return [sha256, { pack, offset: offset - length, length }];
  });
}

/** Packs files that are loaded into a container. */
import { pack } from 'tar-stream';
import { timeSliced } from '../../../../concurrency.ts';
import type { Archive } from '../../../../packages/cache.ts';
import { KB } from '../../../../units.ts';
import type { LoadedFile } from '../../driver.ts';

/** Smaller pieces are joined, because each write to the engine has a fixed cost. A larger one is not copied. */
const CHUNK_BYTES = 256 * KB;

/** Returns a tar file that is to be unpacked at the container's root. It can be sent any number of times. */
export async function packFiles(files: Iterable<LoadedFile>): Promise<Archive> {
  const archive = pack();
  const [chunks, pieces]: [Buffer[], Buffer[]] = [[], []];
  let [bytes, joinedBytes] = [0, 0];
  function joinPieces(): void {
    if (pieces.length > 0) chunks.push(Buffer.concat(pieces.splice(0)));
    joinedBytes = bytes;
  }
  archive.on('data', (piece: Buffer) => {
    bytes += piece.length;
    if (piece.length < CHUNK_BYTES) pieces.push(piece);
    if (bytes - joinedBytes >= CHUNK_BYTES) joinPieces();
    if (piece.length >= CHUNK_BYTES) chunks.push(piece);
  });
  const packed = new Promise((resolve) => archive.on('end', resolve));
  for await (const file of timeSliced(files)) {
    const name = file.path.slice(1);
    await new Promise((resolve) =>
      'target' in file
        ? archive.entry({ name, type: 'symlink', linkname: file.target }, resolve)
        : archive.entry({ name, mode: file.mode }, file.bytes, resolve),
    );
  }
  archive.finalize();
  await packed;
  joinPieces();
  return { bytes, chunks };
}

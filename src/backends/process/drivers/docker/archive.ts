/** Packs the files that are loaded into a container for one call. */
import { pack } from 'tar-stream';
import type { Archive } from '../../../../packages/cache.ts';
import { MB } from '../../../../units.ts';
import type { LoadedFile } from '../../driver.ts';

/** Returns a tar file that is to be unpacked at the container's root. */
export async function packFiles(files: LoadedFile[]): Promise<Archive> {
  const archive = pack();
  const chunks: Buffer[] = [];
  const packed = new Promise((resolve) => archive.on('data', (chunk) => chunks.push(chunk)).on('end', resolve));
  for (const file of files) {
    const name = file.path.slice(1);
    await new Promise((resolve) =>
      'target' in file
        ? archive.entry({ name, type: 'symlink', linkname: file.target }, resolve)
        : archive.entry({ name, mode: file.mode }, file.bytes, resolve),
    );
  }
  archive.finalize();
  await packed;
  const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
  // Most skills are small, and for those one write is faster than many.
  return { bytes, chunks: bytes < MB ? [Buffer.concat(chunks)] : chunks };
}

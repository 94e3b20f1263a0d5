/** Packs the files that are loaded into a sandbox for one call: the skill, and the proxy's CA certificate. */
import { pack } from 'tar-stream';
import type { Archive } from '../../packages/cache.ts';
import { SKILL_DIR } from '../../sandbox-paths.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import { MB } from '../../units.ts';
import { CA_CERTIFICATE_PATH } from './layout.ts';

/** Returns a tar file that is to be unpacked at the sandbox's root. */
export async function packSkill({ files }: Snapshot, certificate: string): Promise<Archive> {
  const archive = pack();
  const chunks: Buffer[] = [];
  const packed = new Promise((resolve) => archive.on('data', (chunk) => chunks.push(chunk)).on('end', resolve));
  const add = (path: string, bytes: Buffer, mode: number) =>
    new Promise((resolve) => archive.entry({ name: path.slice(1), mode }, bytes, resolve));
  await add(CA_CERTIFICATE_PATH, Buffer.from(certificate), 0o444);
  // Another user owns these files, so the write bit only affects a copy, which a script may want to edit.
  for (const [path, { bytes, executable }] of files)
    await add(`${SKILL_DIR}/${path}`, bytes, executable ? 0o755 : 0o644);
  archive.finalize();
  await packed;
  const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
  // Most skills are small, and for those one write is faster than many.
  return { bytes, chunks: bytes < MB ? [Buffer.concat(chunks)] : chunks };
}

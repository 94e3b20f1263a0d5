/** Records a skill's files in its report, so that a later version can be compared with the report alone. */
import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { isManifestName } from '../skill/manifest.ts';
import { KB, MB } from '../units.ts';
import type { ReviewedFiles } from './files.ts';
import type { FileRecord } from './report.ts';

const MAX_TEXT_BYTES = { file: 256 * KB, skill: 2 * MB };

const isManifest = (path: string) => isManifestName(posix.basename(path));

/** Plain text files are left out: one such as `token.txt` may hold the user's own secret, and reports get shared. */
export const isComparedAsText = (path: string): boolean =>
  !`/${path}`.includes('/node_modules/') && (isManifest(path) || /\.(md[cx]?|markdown|rst)$/i.test(path));

/** Manifests come first, so that other files cannot use up the room for text. */
const compareManifestsFirst = (a: string, b: string): number => Number(isManifest(b)) - Number(isManifest(a));

export function recordFiles(files: ReviewedFiles, redact: (text: string) => string): FileRecord[] {
  let bytesLeft = MAX_TEXT_BYTES.skill;
  return [...files]
    .sort(([a], [b]) => compareManifestsFirst(a, b) || (a < b ? -1 : 1))
    .map(([path, { bytes, executable, privateBytes }]) => {
      // A full hash of a `.env` file would let a report's reader check guesses of its passwords.
      const privatePart = privateBytes ? hash('sha256', privateBytes).slice(0, 4) : '';
      const record = { path, hash: hash('sha256', bytes) + privatePart, executable };
      if (!isComparedAsText(path) || bytes.length > Math.min(MAX_TEXT_BYTES.file, bytesLeft)) return record;
      bytesLeft -= bytes.length;
      return { ...record, text: redact(new TextDecoder().decode(bytes)) };
    });
}

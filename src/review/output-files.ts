/**
 * Validates and writes the files in which a review records the operator's decisions (`--accepted`, `--draft-policy`).
 */
import { renameSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeCause, SandboxError } from '../errors.ts';
import { isWithin, resolveRealPath } from '../paths.ts';

/**
 * Throws if `path` is inside a reviewed skill. The skill could ship such a file itself, and writing one would change
 * its digest.
 */
export async function assertOutsideSkills(flag: string, path: string, skillFolders: string[]): Promise<void> {
  const locator = [resolve(path), await resolveRealPath(resolve(path))];
  if (!skillFolders.some((folder) => locator.some((candidate) => isWithin(folder, candidate)))) return;
  throw new SandboxError(
    'INVALID_INPUT',
    `${flag} names a file inside a skill that is under review.`,
    'Keep it outside the skill.',
  );
}

/** Writes through a temporary file, so that a failure leaves the existing file intact. */
export function writeAtomically(flag: string, path: string, text: string): void {
  try {
    writeFileSync(`${path}.${process.pid}`, text, { flag: 'wx' });
    renameSync(`${path}.${process.pid}`, path);
  } catch (error) {
    throw new SandboxError(
      'INVALID_INPUT',
      `${flag} cannot write ${path}: ${describeCause(error)}.`,
      'Name a file in a folder that you can write to.',
    );
  }
}

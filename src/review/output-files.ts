/** Validates and writes the files that hold the operator's decisions: accepted findings and a draft policy. */
import { renameSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeCause, invalidInput } from '../errors.ts';
import { isWithin, resolveRealPath } from '../paths.ts';

/** A skill could ship such a file in its own folder, and writing one there would change the skill's digest. */
export async function assertOutsideSkills(label: string, path: string, skillFolders: string[]): Promise<void> {
  const paths = [resolve(path), await resolveRealPath(resolve(path))];
  if (!skillFolders.some((dir) => paths.some((candidate) => isWithin(dir, candidate)))) return;
  const message = `${label} is inside a skill that is under review.`;
  throw invalidInput(message, 'Keep the file outside the skill.');
}

/** Writes through a temporary file, so that a failure leaves the existing file intact. */
export function writeAtomically(label: string, path: string, text: string): void {
  try {
    writeFileSync(`${path}.${process.pid}`, text, { flag: 'wx' });
    renameSync(`${path}.${process.pid}`, path);
  } catch (error) {
    const message = `${label} cannot be written to ${path}: ${describeCause(error)}.`;
    throw invalidInput(message, 'Name a file in a folder that you can write to.');
  }
}

/** Finds the skill that a path belongs to: a folder with a manifest, or a standalone script. */
import { readdirSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { SandboxError } from '../errors.ts';
import { isWithin } from '../paths.ts';
import type { FileStamps } from './file-stamps.ts';
import { isManifestName } from './manifest.ts';

/**
 * Either a folder or a standalone `file`. `script` is the script that was named, relative to `folder`. `home` is the
 * subfolder that holds the manifest (with a trailing slash), if `--root` named a folder further up.
 */
export type SkillLocation = { folder: string; script?: string; home?: string } | { folder?: undefined; file: string };

/** Yields the file's own folder, and then the parent of each `scripts` folder above the file. */
function* listManifestDirCandidates(file: string): Generator<string> {
  yield dirname(file);
  for (let dir = dirname(file); dir !== dirname(dir); dir = dirname(dir))
    if (basename(dir).toLowerCase() === 'scripts') yield dirname(dir);
}

/** `path` and `root` (the value of `--root`) must be real paths. */
export function locateSkill(path: string, root: string | undefined, stamps: FileStamps): SkillLocation {
  const stats = stamps.record(path);
  const notFound = (problem: string, hint: string) =>
    new SandboxError('NOT_FOUND', `${basename(path)} ${problem}`, hint);
  if (!stats.isDirectory() && !stats.isFile())
    throw notFound('is neither a file nor a folder.', "Name a script, or a skill's folder.");
  if (root && (stats.isDirectory() ? root !== path : root === path || !isWithin(root, path))) {
    const hint = 'Give --root the folder that holds the script and all that it imports.';
    throw notFound('is not a file inside the folder that --root names.', hint);
  }
  if (stats.isDirectory()) return { folder: path };

  const hasManifest = (folder: string) => stamps.record(folder) && readdirSync(folder).some(isManifestName);
  const manifestDir = listManifestDirCandidates(path).find(hasManifest);
  // `root` can only add files. If it is inside the manifest's folder, it is ignored, so the manifest still applies.
  const folder = manifestDir && !(root && isWithin(root, manifestDir)) ? manifestDir : root;
  if (!folder) return { file: path };
  const script = relative(folder, path);
  const home = manifestDir && manifestDir !== folder ? `${relative(folder, manifestDir)}/` : '';
  return isManifestName(script.slice(home.length)) ? { folder, home } : { folder, script, home };
}

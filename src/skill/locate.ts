/** Finds which skill a path belongs to. */
import { readdirSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { SandboxError } from '../errors.ts';
import { isWithin } from '../paths.ts';
import type { FileStamps } from './file-stamps.ts';
import { isManifestName } from './manifest.ts';

/**
 * `script` is a path below `folder`, and so is `home`, with a slash at its end, where the manifest is further down. A
 * location with no folder is a file that brings only itself.
 */
export type SkillLocation = { folder: string; script?: string; home?: string } | { folder?: undefined; file: string };

/** The file's own folder, and then the parent of each `scripts` folder above it. */
function* listManifestDirCandidates(file: string): Generator<string> {
  yield dirname(file);
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    if (basename(folder).toLowerCase() === 'scripts') yield dirname(folder);
  }
}

/** `path` and `root` are real paths. */
export function locateSkill(path: string, root: string | undefined, stamps: FileStamps): SkillLocation {
  const stats = stamps.record(path);
  if (!stats.isDirectory() && !stats.isFile()) {
    throw new SandboxError(
      'NOT_FOUND',
      `${basename(path)} is neither a file nor a folder.`,
      "Name a script, or a skill's folder.",
    );
  }
  if (root && (stats.isDirectory() ? root !== path : root === path || !isWithin(root, path))) {
    throw new SandboxError(
      'NOT_FOUND',
      `${basename(path)} is not a file inside the folder that --root names.`,
      'Give --root the folder that holds the script and all that it imports.',
    );
  }
  if (stats.isDirectory()) return { folder: path };

  const hasManifest = (folder: string) => stamps.record(folder) && readdirSync(folder).some(isManifestName);
  const manifestDir = listManifestDirCandidates(path).find(hasManifest);
  // A root brings more files in. It never takes a script away from its manifest.
  const folder = manifestDir && !(root && isWithin(root, manifestDir)) ? manifestDir : root;
  if (!folder) return { file: path };
  const [script, home] = [
    relative(folder, path),
    manifestDir && manifestDir !== folder ? `${relative(folder, manifestDir)}/` : '',
  ];
  return isManifestName(script.slice(home.length)) ? { folder, home } : { folder, script, home };
}

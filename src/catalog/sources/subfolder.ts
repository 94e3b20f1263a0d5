/** Validates and resolves the subfolder of a source that holds the skill (`sandbox add --path`). */
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { invalidInput, SandboxError } from '../../errors.ts';
import { quote, splitPath } from './names.ts';

/** Returns the path's segments. An empty list means the source itself. */
export function parseSubfolder(text: string): string[] {
  const names = splitPath(text);
  if (!/^\/|\p{Cc}/u.test(text) && !names.includes('..')) return names;
  const message = `The subfolder ${quote(text)} is not a path inside the source.`;
  throw invalidInput(message, 'Give a relative path with no "..", such as skills/pdf.');
}

export function subfolderNotFoundError(parts: string[]): SandboxError {
  const hint = 'Give its path from the top of the source. A link or a submodule is not followed.';
  return new SandboxError('NOT_FOUND', `The source has no folder ${quote(parts.join('/'))}.`, hint);
}

export async function resolveSubfolder(root: string, parts: string[]): Promise<string> {
  let path = root;
  for (const name of parts) {
    path = join(path, name);
    const stats = await lstat(path).catch(() => undefined);
    if (!stats?.isDirectory()) throw subfolderNotFoundError(parts);
  }
  return path;
}

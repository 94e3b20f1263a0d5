/** Unpacks an archive, and finds the skill's folder in it. */
import { existsSync } from 'node:fs';
import { mkdir, readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { describeCause, SandboxError } from '../../errors.ts';
import { HARD_LIMITS } from '../../hard-limits.ts';
import { formatSize } from '../../units.ts';
import { toPrintable, toSafeDirName } from './names.ts';
import { resolveSubfolder } from './subfolder.ts';
import { TOO_LARGE_HINT, TreeWriter } from './tree-writer.ts';

const FORMATS = { '.zip': 'zip', '.skill': 'zip', '.tar': 'tar', '.tar.gz': 'tgz', '.tgz': 'tgz' } as const;

export interface Archive {
  format: (typeof FORMATS)[keyof typeof FORMATS];
  /** The file name without its extension. */
  stem: string;
}

export function detectArchive(path: string): Archive | undefined {
  const found = Object.entries(FORMATS).find(([extension]) => path.toLowerCase().endsWith(extension));
  return found && { format: found[1], stem: basename(path).slice(0, -found[0].length) };
}

const isMacMetadata = (name: string): boolean => name === '__MACOSX' || name === '.DS_Store' || name.startsWith('._');

async function extract(file: string, { format }: Archive, writer: TreeWriter, signal: AbortSignal): Promise<void> {
  try {
    const message = `The archive has more than ${formatSize(HARD_LIMITS.sourceBytes)}.`;
    if ((await stat(file)).size > HARD_LIMITS.sourceBytes)
      throw new SandboxError('INVALID_SKILL', message, TOO_LARGE_HINT);
    if (format === 'zip') await (await import('./zip.ts')).readZip(file, writer);
    else await (await import('./tar.ts')).readTar(file, format === 'tgz', writer, signal);
  } catch (error) {
    if (error instanceof SandboxError) throw error;
    const cause = toPrintable(describeCause(error)).replace(/[.?]$/, '');
    const hint = 'It may be truncated, corrupt, or not what its extension says. Download it or pack it again.';
    throw new SandboxError('INVALID_SKILL', `The archive cannot be read: ${cause}.`, hint);
  }
}

/** Unpacks into `tempDir`, and returns the folder that holds the skill. */
export async function unpackArchive(
  file: string,
  archive: Archive,
  subfolderParts: string[],
  tempDir: string,
  signal: AbortSignal,
): Promise<string> {
  const root = join(tempDir, toSafeDirName(archive.stem));
  await mkdir(root);
  await extract(file, archive, new TreeWriter(root, signal, isMacMetadata), signal);

  const [first, ...others] = await readdir(root, { withFileTypes: true });
  if (!first) throw new SandboxError('INVALID_SKILL', 'The archive is empty.', "Pack the skill's folder again.");
  const top = first.isDirectory() && others.length === 0 ? join(root, first.name) : root;
  // The subfolder may be given with or without the archive's single top-level folder.
  return resolveSubfolder(existsSync(join(top, ...subfolderParts)) ? top : root, subfolderParts);
}

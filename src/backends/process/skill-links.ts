/**
 * Lets a shell command name the skill's files by relative path. Instructions say `python scripts/a.py`, as if run from
 * the skill's directory, so `scripts` is symlinked into the working directory.
 */
import { posix } from 'node:path';
import { collectAncestors } from '../../broker/files/fs-entry.ts';
import { SandboxError } from '../../errors.ts';
import { WORK_DIR } from '../../sandbox-paths.ts';
import type { Snapshot } from '../../skill/snapshot.ts';

const GLOB = /[*?[{]/;
const MKDIR = /\bmkdir\s[^;|&\n]*/g;
const WRITE_ERROR = /permission denied|file (?:already )?exists/i;

const extractPaths = (text: string): string[] =>
  text.split(/[\s'"`=;|&<>()]+/).map((word) => posix.normalize(word).replace(/\/$/, ''));
const firstSegment = (path: string): string => path.replace(/\/.*/s, '');

/** Returns the top-level names of the skill that the command refers to, except those that an input file already has. */
export function findSkillLinks(command: string, snapshot: Snapshot, inputPaths: string[]): string[] {
  const paths = extractPaths(command);
  const dirs = collectAncestors([...snapshot.files.keys()]).difference(new Set(['']));
  const isFile = (path: string) => snapshot.files.has(path);
  // A link's target is read-only. So a directory is not linked if the command creates it, or names a new file in it.
  const isNew = (path: string) => !isFile(path) && !dirs.has(path) && !GLOB.test(path);
  const writtenPaths = new Set(
    [...(command.match(MKDIR) ?? []).flatMap(extractPaths), ...paths.filter(isNew)].map(firstSegment),
  );
  const named = paths.filter(
    (path) => isFile(path) || (dirs.has(firstSegment(path)) && !writtenPaths.has(firstSegment(path))),
  );
  return [...new Set(named.map(firstSegment))].filter((name) => !inputPaths.includes(name));
}

/** Returns an error if `errorText`, the end of the command's stderr, shows a failed write through one of the links. */
export function explainWriteThroughLink(
  links: string[],
  snapshot: Snapshot,
  errorText: string,
): SandboxError | undefined {
  const errorLines = errorText.split('\n').filter((line) => WRITE_ERROR.test(line));
  const paths = errorLines.flatMap((line) => extractPaths(line.replace(/[:‘’]/g, ' ').replaceAll(`${WORK_DIR}/`, ' ')));
  // "Permission denied" for an existing file of the skill may only mean that the file is not executable.
  const name = paths
    .filter((path) => !snapshot.files.has(path))
    .map(firstSegment)
    .find((top) => links.includes(top));
  if (name === undefined) return undefined;
  return new SandboxError(
    'SKILL_ERROR',
    `The command could not write to ${name}: that name leads to the skill's own folder, which is read-only.`,
    'Have it write to a folder of another name in the working directory.',
  );
}

/** Instructions say `python scripts/a.py`, as if from the skill's folder. What such a command names is linked in. */

import { posix } from 'node:path';
import { SandboxError } from '../../errors.ts';
import { WORK_DIR } from '../../sandbox-paths.ts';
import type { Snapshot } from '../../skill/snapshot.ts';

const GLOB = /[*?[{]/;
const MKDIR = /\bmkdir\s[^;|&\n]*/g;
const WRITE_ERROR = /permission denied|file (?:already )?exists/i;

const extractPaths = (text: string): string[] =>
  text.split(/[\s'"`=;|&<>()]+/).map((word) => posix.normalize(word).replace(/\/$/, ''));
const firstSegment = (path: string): string => path.replace(/\/.*/s, '');

function listDirs({ files }: Snapshot): Set<string> {
  const dirs = new Set<string>();
  for (const path of files.keys())
    for (let dir = posix.dirname(path); dir !== '.' && !dirs.has(dir); dir = posix.dirname(dir)) dirs.add(dir);
  return dirs;
}

/** Names at the top of the skill. `taken` is what the call brings into the working directory. */
export function findSkillLinks(command: string, snapshot: Snapshot, inputPaths: string[]): string[] {
  const [paths, dirs] = [extractPaths(command), listDirs(snapshot)];
  const isFile = (path: string) => snapshot.files.has(path);
  // A link is read-only, so a folder that the command makes, or names something new in, is left for it to make.
  const isNew = (path: string) => !isFile(path) && !dirs.has(path) && !GLOB.test(path);
  const written = new Set(
    [...(command.match(MKDIR) ?? []).flatMap(extractPaths), ...paths.filter(isNew)].map(firstSegment),
  );
  const named = paths.filter(
    (path) => isFile(path) || (dirs.has(firstSegment(path)) && !written.has(firstSegment(path))),
  );
  return [...new Set(named.map(firstSegment))].filter((name) => !inputPaths.includes(name));
}

/** Explains a failure to write through one of the links. `said` is the end of the command's errors. */
export function explainWriteThroughLink(
  links: string[],
  snapshot: Snapshot,
  errorText: string,
): SandboxError | undefined {
  const errorLines = errorText.split('\n').filter((line) => WRITE_ERROR.test(line));
  const paths = errorLines.flatMap((line) => extractPaths(line.replace(/[:‘’]/g, ' ').replaceAll(`${WORK_DIR}/`, ' ')));
  // A file of the skill is also refused for want of its run bit, which is another matter.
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

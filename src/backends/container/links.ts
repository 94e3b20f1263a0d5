/** Instructions say `python scripts/a.py`, as if from the skill's folder. What such a command names is linked in. */
import { posix } from 'node:path';
import { SandboxError } from '../../errors.ts';
import type { Snapshot } from '../../skill/snapshot.ts';

const GLOB = /[*?[{]/;
const MKDIR = /\bmkdir\s[^;|&\n]*/g;
const REFUSED_WRITE = /permission denied|file (?:already )?exists/i;

const pathsIn = (text: string): string[] =>
  text.split(/[\s'"`=;|&<>()]+/).map((word) => posix.normalize(word).replace(/\/$/, ''));
const topOf = (path: string): string => path.replace(/\/.*/s, '');

function foldersOf({ files }: Snapshot): Set<string> {
  const folders = new Set<string>();
  for (const path of files.keys())
    for (let above = posix.dirname(path); above !== '.' && !folders.has(above); above = posix.dirname(above))
      folders.add(above);
  return folders;
}

/** Names at the top of the skill. `taken` is what the call brings into the working directory. */
export function linksFor(command: string, snapshot: Snapshot, taken: string[]): string[] {
  const [paths, folders] = [pathsIn(command), foldersOf(snapshot)];
  const isFile = (path: string) => snapshot.files.has(path);
  // A link is read-only, so a folder that the command makes, or names something new in, is left for it to make.
  const isNew = (path: string) => !isFile(path) && !folders.has(path) && !GLOB.test(path);
  const written = new Set([...(command.match(MKDIR) ?? []).flatMap(pathsIn), ...paths.filter(isNew)].map(topOf));
  const named = paths.filter((path) => isFile(path) || (folders.has(topOf(path)) && !written.has(topOf(path))));
  return [...new Set(named.map(topOf))].filter((name) => !taken.includes(name));
}

/** Explains a failure to write through one of the links. `said` is the end of the command's errors. */
export function refusedByLink(links: string[], snapshot: Snapshot, said: string): SandboxError | undefined {
  const refusals = said.split('\n').filter((line) => REFUSED_WRITE.test(line));
  const paths = refusals.flatMap((line) => pathsIn(line.replace(/[:‘’]|\/scratch\//g, ' ')));
  // A file of the skill is also refused for want of its run bit, which is another matter.
  const name = paths
    .filter((path) => !snapshot.files.has(path))
    .map(topOf)
    .find((top) => links.includes(top));
  if (name === undefined) return undefined;
  return new SandboxError(
    'SKILL_ERROR',
    `The command could not write to ${name}: that name leads to the skill's own folder, which is read-only.`,
    'Have it write to a folder of another name in the working directory.',
  );
}

/** Collects what a script or a command uses, in all the code that it reaches. */
import { posix } from 'node:path';
import { UserFiles } from '../../shell/user-files.ts';
import { type FileSet, type SourceFile, WorkFileSet } from './files.ts';
import { addStartedPrograms, runFile, runShell } from './follow-commands.ts';
import { COMMAND_NAME, type Context, type Usage, Walk } from './walk.ts';

const startAt = (source: SourceFile, cwd = ''): Context => ({
  need: 'required',
  source,
  main: source,
  isHelp: false,
  cwd,
  depth: 0,
});

function finish(walk: Walk): Usage {
  const { usage, scanned, implicit } = walk;
  // The list grows while it is read, as those commands lead to more scripts.
  for (const { scan, context } of scanned) addStartedPrograms(walk, scan, context);
  const libraries = new Set(usage.imports.map(({ module }) => module.split('.', 1)[0]));
  for (const { library, ...use } of implicit)
    if (libraries.has(library)) usage.imports.push({ ...use, ecosystem: 'pip', isImplicit: true });
  return usage;
}

export function collectFromScripts(skill: FileSet, paths: string[], args: string[], user = new UserFiles()): Usage {
  const walk = new Walk(skill, new WorkFileSet(user));
  for (const path of paths) {
    const source = { files: skill, path };
    runFile(walk, source, undefined, args, startAt(source, walk.toWorkPath(user.cwd)));
  }
  return finish(walk);
}

/** `work` has the files in the command's working directory. */
export function collectFromCommand(
  skill: FileSet,
  work: WorkFileSet,
  text: string,
  args: string[],
  stdin?: string,
): Usage {
  const walk = new Walk(skill, work);
  const cwd = walk.toWorkPath(work.user.cwd);
  runShell(walk, text, args, startAt({ files: work, path: posix.join(cwd, COMMAND_NAME), text }, cwd), stdin);
  return finish(walk);
}

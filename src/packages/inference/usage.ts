/** Collects what a script or a command uses, in all the code that it reaches. */
import { FileSet, type SourceFile } from './files.ts';
import { addStartedPrograms, runFile, runShell } from './follow-commands.ts';
import { COMMAND_PATH, type Context, type Usage, Walk } from './walk.ts';

const startAt = (source: SourceFile): Context => ({
  need: 'required',
  source,
  main: source,
  isHelp: false,
  cwd: '',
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

export function collectFromScripts(skill: FileSet, paths: string[], args: string[]): Usage {
  const walk = new Walk(skill, new FileSet(new Map()));
  for (const path of paths) {
    const source = { files: skill, path };
    runFile(walk, source, undefined, args, startAt(source));
  }
  return finish(walk);
}

/** `work` has the files in the command's working directory. */
export function collectFromCommand(skill: FileSet, work: FileSet, text: string, args: string[], stdin?: string): Usage {
  const walk = new Walk(skill, work);
  runShell(walk, text, args, startAt({ files: work, path: COMMAND_PATH, text }), stdin);
  return finish(walk);
}

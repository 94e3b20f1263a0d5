/** Finds the skill's or the user's own files behind an import, so that they are followed and not taken for packages. */
import { posix } from 'node:path';
import { type FileSet, listDirsAbove, type SourceFile } from './files.ts';
import type { SourceImport } from './need.ts';

const MAX_MODULE_DEPTH = 10;
const JAVASCRIPT_ENDINGS = ['', '.js', '.ts', '.mjs', '.cjs', '.mts', '.cts', '.tsx', '.jsx', '/index.js', '/index.ts'];

const findModuleFile = (files: FileSet, path: string) =>
  [posix.join(path, '__init__.py'), `${path}.py`].find((each) => files.has(each));

/** Returns the files that Python loads for the import, if `root` is on its search path. */
function listLoadedFiles(files: FileSet, root: string, name: string, members: string[]): SourceFile[] {
  const parts = name.split('.', MAX_MODULE_DEPTH);
  const modules = [
    ...parts.map((_, index) => posix.join(root, ...parts.slice(0, index + 1))),
    ...members.map((member) => posix.join(root, ...parts, member)),
  ];
  return modules.flatMap((module) => findModuleFile(files, module) ?? []).map((path) => ({ files, path }));
}

export interface LocalModule {
  files: SourceFile[];
  /** False if a module of that name exists somewhere, but only a change to `sys.path` would make Python find it. */
  isCertain: boolean;
}

/** `main` is the script that Python was started with, whose directory comes first on the search path. */
export function findPythonModule(
  { name, members }: SourceImport,
  importer: SourceFile,
  main: SourceFile,
  skill: FileSet,
): LocalModule | undefined {
  const level = /^\.*/.exec(name)?.[0].length ?? 0;
  if (level > 0) {
    const root = listDirsAbove(importer.path)[level - 1] ?? '.';
    return { files: listLoadedFiles(importer.files, root, name.slice(level), members), isCertain: true };
  }
  const beside = listLoadedFiles(main.files, posix.dirname(main.path), name, members);
  if (beside.length > 0) return { files: beside, isCertain: true };

  const [top = ''] = name.split('.', 1);
  for (const files of new Set([importer.files, skill])) {
    const named = [`${top}.py`, top].flatMap((each) => files.findByName(each, importer.path));
    const roots = named.map((path) => posix.dirname(path));
    const own = posix.dirname(importer.path);
    for (const root of roots.includes(own) ? [own, ...roots] : roots) {
      const loaded = listLoadedFiles(files, root, name, members);
      // A wrapper such as `providers/openai.py` imports the package that it is named after, and not itself.
      const isItself = loaded.length === 1 && loaded[0]?.path === importer.path;
      if (loaded.length > 0 && !isItself) return { files: loaded, isCertain: false };
    }
  }
  return undefined;
}

/** `specifier` is a path. TypeScript files are imported under the names that they would be compiled to. */
export function findJavaScriptFile(specifier: string, { files, path }: SourceFile): SourceFile | undefined {
  const target = posix.join(posix.dirname(path), specifier);
  const candidates = [...JAVASCRIPT_ENDINGS.map((ending) => target + ending), target.replace(/js$/, 'ts')];
  const found = candidates.map(posix.normalize).find((each) => files.has(each));
  return found && /\.[mc]?[jt]sx?$/.test(found) ? { files, path: found } : undefined;
}

export const isVendored = (name: string, { files, path }: SourceFile): boolean =>
  listDirsAbove(path).some((dir) =>
    ['/package.json', '/index.js', '.js'].some((ending) => files.has(posix.join(dir, 'node_modules', name + ending))),
  );

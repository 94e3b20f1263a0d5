/** Reads the package lists that a command points to: a requirements file, a script's header, a `package.json`. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { isMap } from '../../skill/manifest-parser.ts';
import { readPythonRequirements } from '../declarations/python.ts';
import { DeclarationReader } from '../declarations/reader.ts';
import { readRequirements } from '../declarations/requirements.ts';
import { type FileSet, listDirsAbove, readSource, type SourceFile } from './files.ts';

/** A reader that sees only these files, so that it does not search the whole skill. */
function createReader(files: FileSet, paths: string[], text?: string): DeclarationReader {
  const toFile = (path: string) => ({ bytes: text ? Buffer.from(text) : files.read(path), executable: false });
  return new DeclarationReader(new Map(paths.map((path) => [path, toFile(path)])));
}

export function readRequirementsFile({ files, path }: SourceFile): string[] {
  const included = Array.from(
    readSource({ files, path })
      .matchAll(/^-r ?(\S+)/gm)
      .take(20),
    ([, name = '']) => posix.join(posix.dirname(path), name),
  );
  const reader = createReader(files, [path, ...included.filter((each) => files.has(each))]);
  return readRequirements(reader, [path]).map(({ line }) => line);
}

/** Returns the requirements in a script's PEP 723 header. */
export const readScriptHeader = (script: SourceFile): string[] =>
  readPythonRequirements(createReader(script.files, ['a.py'], readSource(script)), 'a.py').map(({ line }) => line);

export const findNearest = (name: string, { files, path }: SourceFile): SourceFile | undefined =>
  listDirsAbove(path)
    .map((dir) => ({ files, path: posix.join(dir, name) }))
    .find((each) => files.has(each.path));

export const readPyproject = (file: SourceFile): string[] =>
  readPythonRequirements(createReader(file.files, ['pyproject.toml'], readSource(file)), undefined).map(
    ({ line }) => line,
  );

export interface PackageJson {
  dependencies: Map<string, string>;
  devDependencies: Map<string, string>;
  scripts: Map<string, string>;
}

export function readPackageJson(file: SourceFile): PackageJson {
  const json: unknown = tryOrUndefined(() => parseJson(readSource(file)));
  const section = (key: string) => {
    const entries = Object.entries(isMap(json) && isMap(json[key]) ? json[key] : {});
    return new Map(entries.flatMap(([name, value]) => (typeof value === 'string' ? [[name, value] as const] : [])));
  };
  return {
    dependencies: section('dependencies'),
    devDependencies: section('devDependencies'),
    scripts: section('scripts'),
  };
}

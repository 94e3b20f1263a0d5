/** Reads the package lists that a command points to: a requirements file, a script's header, a `package.json`. */
import { posix } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { isMap } from '../../skill/manifest-parser.ts';
import { readPythonRequirements } from '../declarations/python.ts';
import { DeclarationReader } from '../declarations/reader.ts';
import { readRequirements } from '../declarations/requirements.ts';
import { PIP, splitArguments } from '../manager-options.ts';
import { type FileSet, listDirsAbove, readSource, type SourceFile } from './files.ts';
import { usesOtherSource } from './specs.ts';

/** All lists of one set of files share a reader, and so its limit on their size, however often each is named. */
const listsByFiles = new WeakMap<FileSet, { reader: DeclarationReader; byPath: Map<string, string[]> }>();

/** Returns nothing for a list that chooses another index. */
export function readRequirementsFile({ files, path }: SourceFile): string[] {
  const lists = listsByFiles.get(files) ?? { reader: new DeclarationReader(files.byPath), byPath: new Map() };
  listsByFiles.set(files, lists);
  if (!lists.byPath.has(path)) {
    const { requirements, optionLines } = readRequirements(lists.reader, [path]);
    const { options } = splitArguments(optionLines.join(' ').split(/\s+/), PIP, false);
    lists.byPath.set(path, usesOtherSource(options) ? [] : requirements.map(({ line }) => line));
  }
  return lists.byPath.get(path);
}

/** Reads the file as if it were the only one of a skill, and had that name. */
function readAlone(name: string, file: SourceFile): string[] {
  const reader = new DeclarationReader(new Map([[name, { bytes: Buffer.from(readSource(file)) }]]));
  return readPythonRequirements(reader, undefined).map(({ line }) => line);
}

/** Returns the requirements in a script's PEP 723 header. */
export const readScriptHeader = (script: SourceFile): string[] => readAlone('a.py', script);

export const findNearest = (name: string, { files, path }: SourceFile): SourceFile | undefined =>
  listDirsAbove(path)
    .map((dir) => ({ files, path: posix.join(dir, name) }))
    .find((each) => files.has(each.path));

export const readPyproject = (file: SourceFile): string[] => readAlone('pyproject.toml', file);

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

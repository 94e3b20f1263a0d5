/** The files that inference may read: the skill's, and those in the call's working directory. */
import { posix } from 'node:path';
import type { UserFiles } from '../../shell/user-files.ts';
import { MB } from '../../units.ts';
import type { Files } from '../declarations/reader.ts';

/** A larger file is generated or is data. It is not read. */
export const MAX_FILE_BYTES = MB;

export class FileSet {
  readonly byPath: Files;
  #bySegment: Map<string, string[]> | undefined;

  constructor(files: Files) {
    this.byPath = files;
  }

  has(path: string): boolean {
    return this.byPath.has(path);
  }

  /** Returns no bytes for a file that is missing or too large. */
  read(path: string): Buffer {
    const bytes = this.byPath.get(path)?.bytes;
    return bytes && bytes.length <= MAX_FILE_BYTES ? bytes : Buffer.alloc(0);
  }

  /** Whether the file comes from a workspace, whose author may be neither the skill's nor the caller. */
  isFromProject(_path: string): boolean {
    return false;
  }

  /** Returns the first few files and directories that have this name, the shallowest first. */
  findByName(name: string, _near?: string): string[] {
    this.#bySegment ??= this.#indexNames();
    return this.#bySegment.get(name) ?? [];
  }

  /** Finds the file that `path` ends in, since it may start with any name for the skill's folder. */
  findByEnding(path: string): string | undefined {
    const ending = `/${path}`;
    const candidates = this.findByName(posix.basename(path)).filter((each) => this.has(each));
    return (
      candidates.findLast((each) => ending.endsWith(`/${each}`)) ?? candidates.find((each) => each.endsWith(ending))
    );
  }

  #indexNames(): Map<string, string[]> {
    const entries = new Set<string>();
    for (const file of this.byPath.keys()) {
      if (file.includes('node_modules/')) continue;
      for (let path = file; path !== '.' && !entries.has(path); path = posix.dirname(path)) entries.add(path);
    }
    const byName = Map.groupBy(entries, (path) => posix.basename(path));
    for (const [name, paths] of byName) byName.set(name, paths.sort((a, b) => a.length - b.length).slice(0, 20));
    return byName;
  }
}

/** Where a project keeps the modules that its scripts add to their search path. */
const SOURCE_DIRS = ['.', 'src', 'lib', 'scripts'];

/** The user's files, by their paths in `user.dir`. Those of a workspace are looked up one by one, and never listed. */
export class WorkFileSet extends FileSet {
  readonly user: UserFiles;

  /** `inputFiles` are keyed by their paths in `user.cwd`. */
  constructor(user: UserFiles, inputFiles: ReadonlyMap<string, { readonly bytes: Buffer }> = new Map()) {
    const start = posix.relative(user.dir, user.cwd);
    const inputs = new Map(Array.from(inputFiles, ([path, file]) => [posix.join(start, path), file]));
    const contents = new Map<string, { bytes: Buffer } | undefined>();
    const read = (path: string) => {
      const bytes = user.readProjectFile(posix.resolve(user.dir, path), MAX_FILE_BYTES);
      return bytes && { bytes };
    };
    super({
      keys: () => inputs.keys(),
      has: (path) => inputs.has(path) || user.isProjectFile(posix.resolve(user.dir, path)),
      get: (path) => inputs.get(path) ?? contents.get(path) ?? contents.set(path, read(path)).get(path),
    });
    this.user = user;
  }

  override isFromProject(path: string): boolean {
    return this.user.isProjectFile(posix.resolve(this.user.dir, path));
  }

  /** A workspace is searched only in and beside the folders above the file `near`. */
  override findByName(name: string, near = '.'): string[] {
    const { user } = this;
    const dirs = user.workspace
      ? listDirsAbove(near).flatMap((dir) => SOURCE_DIRS.map((each) => posix.join(dir, each)))
      : [];
    const found = dirs.map((dir) => posix.join(dir, name)).filter((path) => user.has(posix.resolve(user.dir, path)));
    return [...super.findByName(name), ...found];
  }
}

/** Code to scan. `path` is relative to the root of `files`, and need not exist if the command carries the code. */
export interface SourceFile {
  files: FileSet;
  path: string;
  /** For code that the command carries. */
  text?: string;
}

export const readSource = ({ files, path, text }: SourceFile): string =>
  text ?? new TextDecoder().decode(files.read(path));

/** Returns the directories above a file, the nearest first. The last is `.`. */
export function listDirsAbove(path: string): string[] {
  const dirs = [posix.dirname(path)];
  for (let dir = posix.dirname(path); dir !== posix.dirname(dir); dir = posix.dirname(dir))
    dirs.push(posix.dirname(dir));
  return dirs;
}

export type Language = 'Python' | 'JavaScript' | 'shell';

const EXTENSIONS: [Language, RegExp][] = [
  ['Python', /\.py$/i],
  ['JavaScript', /\.[mc]?[jt]sx?$/i],
  ['shell', /\.(?:ba)?sh$/i],
];

export const findLanguage = (path: string): Language | undefined =>
  EXTENSIONS.find(([, extension]) => extension.test(path))?.[0];

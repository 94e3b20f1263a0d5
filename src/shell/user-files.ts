/** The user's files as a command will find them: the input files, and the workspace's, which are looked up on demand. */

import { posix } from 'node:path';
import { followLinks } from '../broker/workspace/follow-links.ts';
import type { Workspace } from '../broker/workspace/workspace.ts';
import { isAtOrBelow } from '../paths.ts';
import { WORK_DIR } from '../sandbox-paths.ts';
import { PathSet, WILDCARD } from './path-set.ts';

/** Every path that these methods take is absolute and normalized. */
export class UserFiles {
  readonly workspace: Workspace | undefined;
  /** The folder whose changes are saved. */
  readonly dir: string;
  /** Where the command starts. */
  readonly cwd: string;
  readonly #inputs: PathSet;
  /** The names in each folder of the workspace that a pattern was compared with. */
  readonly #names = new Map<string, PathSet>();

  /** `inputs` are the paths of the input files and folders, relative to where the command starts. */
  constructor(inputs: string[] = [], workspace?: Workspace) {
    this.workspace = workspace;
    this.dir = workspace?.dir ?? WORK_DIR;
    this.cwd = workspace?.cwd ?? WORK_DIR;
    this.#inputs = new PathSet(inputs);
  }

  /** `path` may be a pattern. In a workspace, only its first segment with a wildcard has to match. */
  has(path: string): boolean {
    const { workspace, cwd } = this;
    if (isAtOrBelow(cwd, path) && this.#inputs.match(path.slice(cwd.length + 1)).length > 0) return true;
    if (!workspace?.contains(path)) return false;
    if (followLinks(workspace, path).kind !== 'unseen') return true;
    const start = path.slice(this.dir.length).search(WILDCARD);
    if (start < 0) return false;
    const slash = path.lastIndexOf('/', this.dir.length + start);
    const dir = followLinks(workspace, path.slice(0, slash)).path;
    const [segment = ''] = path.slice(slash + 1).split('/', 1);
    const names = this.#names.get(dir) ?? new PathSet(workspace.list(dir));
    this.#names.set(dir, names);
    return names.match(segment).length > 0;
  }

  isProjectFile(path: string): boolean {
    return this.workspace !== undefined && followLinks(this.workspace, path).kind === 'file';
  }

  /** Returns undefined unless it is a file of the workspace, of at most `maxBytes`. */
  readProjectFile(path: string, maxBytes: number): Buffer | undefined {
    const { workspace } = this;
    const file = workspace && followLinks(workspace, path);
    if (!workspace || file?.kind !== 'file' || (workspace.stat(file.path)?.size ?? 0) > maxBytes) return undefined;
    return workspace.findSubstitute(file.path)?.bytes ?? workspace.readOriginal(file.path, maxBytes);
  }

  /** The names in a folder of the workspace. */
  listProjectDir(dir: string): string[] {
    return this.workspace ? [...this.workspace.list(followLinks(this.workspace, dir).path).keys()] : [];
  }

  /** Returns the first of `names` that the workspace has in `start` or in a folder above it. */
  findUp(start: string, ...names: string[]): string | undefined {
    for (let dir = start; this.workspace?.contains(dir); dir = posix.dirname(dir)) {
      const found = names.map((name) => posix.resolve(dir, name)).find((path) => this.has(path));
      if (found) return found;
    }
    return undefined;
  }

  /** Returns the virtual environment of the project that `start` is in. */
  findVenv(start: string): string | undefined {
    const config = this.findUp(start, '.venv/pyvenv.cfg', 'venv/pyvenv.cfg');
    return config && posix.dirname(config);
  }
}

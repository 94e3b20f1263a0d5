/** The copies of added skills, each in a folder named by its digest. */
import { existsSync, mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Skill } from '../skill/skill.ts';
import { storeError } from './database.ts';

export interface Draft extends AsyncDisposable {
  /** Below the content folder. */
  path: string;
  /** Where the copy is until then. */
  place: string;
  /** Puts the copy in its place. Call it in the transaction that refers to it, so that no removal comes between. */
  commit(): void;
}

export class Content {
  readonly #state: string;
  readonly folder: string;

  constructor(state: string) {
    this.#state = state;
    this.folder = join(state, 'skills');
  }

  /** Writes exactly what was digested, read-only and synced. */
  async draft({ snapshot, digest, name, location }: Skill): Promise<Draft> {
    const guarded = (error: unknown) => Promise.reject(storeError(this.#state, error));
    await mkdir(this.folder, { recursive: true, mode: 0o700 }).catch(guarded);
    const staging = await mkdtemp(join(this.folder, '.draft-')).catch(guarded);
    const discard = () => rm(staging, { recursive: true, force: true });
    // A skill whose manifest has no name is named after its folder, or its file.
    const leaf = location.folder === undefined ? basename(location.file) : name;
    const top = location.folder === undefined ? staging : join(staging, leaf);
    try {
      await mkdir(top, { recursive: true, mode: 0o700 });
      for (const [path, { bytes, executable }] of snapshot.files) {
        await mkdir(dirname(join(top, path)), { recursive: true, mode: 0o700 });
        await writeFile(join(top, path), bytes, { flag: 'wx', mode: executable ? 0o500 : 0o400, flush: true });
      }
    } catch (error) {
      await discard();
      throw storeError(this.#state, error);
    }
    const path = `${digest.slice('sha256:'.length)}/${leaf}`;
    const commit = () => {
      const destination = join(this.folder, path);
      mkdirSync(dirname(destination), { recursive: true, mode: 0o700 });
      // What is there may have been damaged, and adding it again is how that is mended.
      if (existsSync(destination)) renameSync(destination, join(staging, '.old'));
      renameSync(join(staging, leaf), destination);
    };
    return { path, place: join(staging, leaf), commit, [Symbol.asyncDispose]: discard };
  }

  remove(path: string): void {
    rmSync(join(this.folder, path), { recursive: true, force: true });
    try {
      rmdirSync(join(this.folder, dirname(path)));
    } catch {
      // The same files are also there under another name.
    }
  }
}

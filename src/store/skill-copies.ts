/** Stores a copy of each skill that was added to the catalog, in a directory named after its digest. */
import { existsSync, mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { forEachInBatches } from '../concurrency.ts';
import type { Skill } from '../skill/skill.ts';
import { toShortName } from '../skill-name.ts';
import { toStoreError } from './database.ts';

export interface StagedSkill extends AsyncDisposable {
  /** The final path, relative to `SkillCopies.dir`. */
  path: string;
  /** The absolute path of the copy until it is committed. */
  stagedPath: string;
  /** Moves the copy to `path`. Call it in the transaction that refers to the copy, so that no removal intervenes. */
  commit(): void;
}

export class SkillCopies {
  readonly dir: string;

  constructor(stateDir: string) {
    this.dir = join(stateDir, 'skills');
  }

  /** Writes exactly the files that the digest covers to a staging directory, read-only and flushed to disk. */
  async stage({ snapshot, digest, name, location }: Skill): Promise<StagedSkill> {
    const rejectAsStoreError = (error: unknown) => Promise.reject(toStoreError(dirname(this.dir), error));
    await mkdir(this.dir, { recursive: true, mode: 0o700 }).catch(rejectAsStoreError);
    const staging = await mkdtemp(join(this.dir, '.draft-')).catch(rejectAsStoreError);
    const discard = () => rm(staging, { recursive: true, force: true });
    // A skill whose manifest has no name is named after its folder, or its file.
    const leaf = location.folder === undefined ? basename(location.file) : toShortName(name);
    const root = location.folder === undefined ? staging : join(staging, leaf);
    try {
      await mkdir(root, { recursive: true, mode: 0o700 });
      await forEachInBatches([...snapshot.files], async ([path, { bytes, executable }]) => {
        await mkdir(dirname(join(root, path)), { recursive: true, mode: 0o700 });
        await writeFile(join(root, path), bytes, { flag: 'wx', mode: executable ? 0o500 : 0o400, flush: true });
      });
    } catch (error) {
      await discard();
      throw toStoreError(dirname(this.dir), error);
    }
    const path = `${digest.slice('sha256:'.length)}/${leaf}`;
    const commit = () => {
      const destination = join(this.dir, path);
      mkdirSync(dirname(destination), { recursive: true, mode: 0o700 });
      // An existing copy is replaced, because adding a skill again is how a damaged copy is repaired.
      if (existsSync(destination)) renameSync(destination, join(staging, '.old'));
      renameSync(join(staging, leaf), destination);
    };
    return { path, stagedPath: join(staging, leaf), commit, [Symbol.asyncDispose]: discard };
  }

  remove(path: string): void {
    rmSync(join(this.dir, path), { recursive: true, force: true });
    try {
      rmdirSync(join(this.dir, dirname(path)));
    } catch {
      // The digest's directory is not empty: it holds the same files under another skill name.
    }
  }
}

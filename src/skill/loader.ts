/** Loads skills by path, and caches each skill until its files change. */
import { realpathSync } from 'node:fs';
import { describeCause, getErrorCode, SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { FileStamps } from './file-stamps.ts';
import { getHome } from './folder-names.ts';
import { assertUtf8Fields } from './frontmatter.ts';
import { locateSkill } from './locate.ts';
import { isManifestName } from './manifest.ts';
import { buildSkill, type Skill } from './skill.ts';
import { takeSnapshot } from './snapshot.ts';

const MAX_CACHED_SKILLS = 1000;

interface CachedSkill {
  skill: Skill;
  stamps: FileStamps;
}

export function skillNotFoundError(path: string, cause = 'no such file or directory'): SandboxError {
  const hint = "Give the path of a script or of a skill's folder, or a name that the catalog lists.";
  return new SandboxError('NOT_FOUND', `There is no skill at ${path}: ${cause}.`, hint);
}

function requireRealPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    throw skillNotFoundError(path, describeCause(error));
  }
}

/** Converts a file system error into an INVALID_SKILL error. Any other error is returned as it is. */
export function toUnreadableError(error: unknown): unknown {
  if (error instanceof SandboxError || !getErrorCode(error)) return error;
  const hint = 'Make every file and folder of the skill readable.';
  return new SandboxError('INVALID_SKILL', `The skill's files cannot be read: ${describeCause(error)}.`, hint);
}

async function readSkill(path: string, root: string | undefined): Promise<CachedSkill> {
  const stamps = new FileStamps();
  try {
    const location = locateSkill(path, root, stamps);
    return { skill: buildSkill(location, await takeSnapshot(location.folder ?? location.file, stamps)), stamps };
  } catch (error) {
    throw toUnreadableError(error);
  }
}

export class SkillLoader {
  /** In least-recently-used order. */
  readonly #cache = new Map<string, CachedSkill>();
  readonly #pendingReads = new Map<string, Promise<CachedSkill>>();

  async load(path: string, root?: string): Promise<Skill> {
    const skill = await this.loadInAnyEncoding(path, root);
    const home = getHome(skill);
    if (skill.warnings.length > 0)
      for (const [name, { bytes }] of skill.snapshot.files)
        if (name.startsWith(home) && isManifestName(name.slice(home.length))) assertUtf8Fields(name, bytes);
    return skill;
  }

  /** For a stored version, which cannot be saved again. A manifest that is not UTF-8 only gets a warning. */
  async loadInAnyEncoding(path: string, root?: string): Promise<Skill> {
    const [realPath, realRoot] = [requireRealPath(path), root === undefined ? undefined : requireRealPath(root)];
    const key = `${realPath}\0${realRoot ?? ''}`;
    let loaded = this.#cache.get(key);
    const isCurrent = loaded && (await loaded.stamps.areUnchangedAsync());
    this.#cache.delete(key);
    if (!loaded || !isCurrent) {
      // Concurrent calls share one read, and therefore one copy of the files in memory.
      const pendingRead =
        this.#pendingReads.get(key) ?? readSkill(realPath, realRoot).finally(() => this.#pendingReads.delete(key));
      this.#pendingReads.set(key, pendingRead);
      loaded = await pendingRead;
      this.#evict(loaded.skill.snapshot.bytes);
    }
    this.#cache.set(key, loaded);
    return loaded.skill;
  }

  #evict(neededBytes: number): void {
    let bytes = this.#cache.values().reduce((sum, { skill }) => sum + skill.snapshot.bytes, neededBytes);
    for (const [key, { skill }] of this.#cache) {
      if (bytes <= HARD_LIMITS.skillBytes && this.#cache.size < MAX_CACHED_SKILLS) return;
      this.#cache.delete(key);
      bytes -= skill.snapshot.bytes;
    }
  }
}

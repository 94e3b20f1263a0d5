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
  /** Whether the manifest has been found to be UTF-8. */
  isUtf8?: boolean;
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

async function readSkill(path: string, root: string | undefined, mayWatch: boolean): Promise<CachedSkill> {
  const stamps = new FileStamps({ mayWatch });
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
    const loaded = await this.#load(path, root);
    const { skill } = loaded;
    const home = getHome(skill);
    if (skill.warnings.length > 0 && !loaded.isUtf8)
      for (const [name, { bytes }] of skill.snapshot.files)
        if (name.startsWith(home) && isManifestName(name.slice(home.length))) assertUtf8Fields(name, bytes);
    loaded.isUtf8 = true;
    return skill;
  }

  /**
   * Loads a stored version, whose digest the caller must compare. It cannot be saved again, so a manifest that is not
   * UTF-8 only gets a warning.
   */
  async loadStored(path: string, digest: string): Promise<Skill> {
    return (await this.#load(path, undefined, digest)).skill;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#cache.keys()].map((key) => this.#remove(key)));
  }

  async #load(path: string, root: string | undefined, storedDigest?: string): Promise<CachedSkill> {
    const [realPath, realRoot] = [requireRealPath(path), root === undefined ? undefined : requireRealPath(root)];
    const key = `${realPath}\0${realRoot ?? ''}`;
    // A read that is under way may already have passed a file that has just changed, so its result is checked too.
    if (this.#pendingReads.has(key)) await Promise.allSettled([this.#pendingReads.get(key)]);
    const cached = this.#cache.get(key);
    // Calls run the copy in memory, so once that has a stored version's digest, the files on disk no longer matter.
    // A small version is checked anyway, which costs nothing and reports damage early.
    const isVerified = cached?.stamps.isLarge && cached.skill.digest === storedDigest;
    if (cached && (isVerified || (await cached.stamps.areUnchangedAsync()))) {
      if (this.#cache.get(key) === cached && this.#cache.delete(key)) this.#cache.set(key, cached);
      return cached;
    }
    void this.#remove(key);
    // Concurrent calls share one read, and therefore one copy of the files in memory.
    const pendingRead =
      this.#pendingReads.get(key) ??
      readSkill(realPath, realRoot, storedDigest === undefined)
        .then((loaded) => this.#add(key, loaded))
        .finally(() => this.#pendingReads.delete(key));
    this.#pendingReads.set(key, pendingRead);
    return pendingRead;
  }

  #add(newKey: string, loaded: CachedSkill): CachedSkill {
    let bytes = this.#cache
      .values()
      .reduce((sum, { skill }) => sum + skill.snapshot.bytes, loaded.skill.snapshot.bytes);
    for (const [key, { skill }] of this.#cache) {
      if (bytes <= HARD_LIMITS.skillBytes && this.#cache.size < MAX_CACHED_SKILLS) break;
      void this.#remove(key);
      bytes -= skill.snapshot.bytes;
    }
    this.#cache.set(newKey, loaded);
    return loaded;
  }

  async #remove(key: string): Promise<void> {
    const cached = this.#cache.get(key);
    this.#cache.delete(key);
    await cached?.stamps.close();
  }
}

/** Loads skills by path, and keeps those whose files have not changed. */
import { realpathSync } from 'node:fs';
import { CEILINGS } from '../ceilings.ts';
import { causeOf, codeOf, SandboxError } from '../errors.ts';
import { locate } from './locate.ts';
import { assemble, type Skill } from './skill.ts';
import { takeSnapshot } from './snapshot.ts';
import { Stamps } from './stamps.ts';

const MOST_KEPT = 1000;

interface Loaded {
  skill: Skill;
  stamps: Stamps;
}

export function noSkillAt(path: string, cause = 'no such file or directory'): SandboxError {
  return new SandboxError(
    'NOT_FOUND',
    `There is no skill at ${path}: ${cause}.`,
    "Give the path of a script or of a skill's folder, or a name that the catalog lists.",
  );
}

function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    throw noSkillAt(path, causeOf(error));
  }
}

export function asUnreadable(error: unknown): unknown {
  if (error instanceof SandboxError || !codeOf(error)) return error;
  return new SandboxError(
    'INVALID_SKILL',
    `The skill's files cannot be read: ${causeOf(error)}.`,
    'Make every file and folder of the skill readable.',
  );
}

async function read(path: string, root: string | undefined): Promise<Loaded> {
  const stamps = new Stamps();
  try {
    const location = locate(path, root, stamps);
    return { skill: assemble(location, await takeSnapshot(location.folder ?? location.file, stamps)), stamps };
  } catch (error) {
    throw asUnreadable(error);
  }
}

export class SkillLoader {
  /** Least recently used first. */
  readonly #kept = new Map<string, Loaded>();
  readonly #reading = new Map<string, Promise<Loaded>>();

  async load(path: string, root?: string): Promise<Skill> {
    const [realPath, realRoot] = [realPathOf(path), root === undefined ? undefined : realPathOf(root)];
    const key = `${realPath}\0${realRoot ?? ''}`;
    let loaded = this.#kept.get(key);
    const isCurrent = loaded && (await loaded.stamps.check());
    this.#kept.delete(key);
    if (!loaded || !isCurrent) {
      // Calls that arrive together share one reading, and so one copy in memory.
      const reading = this.#reading.get(key) ?? read(realPath, realRoot).finally(() => this.#reading.delete(key));
      this.#reading.set(key, reading);
      loaded = await reading;
      this.#makeRoom(loaded.skill.snapshot.bytes);
    }
    this.#kept.set(key, loaded);
    return loaded.skill;
  }

  #makeRoom(needed: number): void {
    let bytes = this.#kept.values().reduce((sum, { skill }) => sum + skill.snapshot.bytes, needed);
    for (const [key, { skill }] of this.#kept) {
      if (bytes <= CEILINGS.skillBytes && this.#kept.size < MOST_KEPT) return;
      this.#kept.delete(key);
      bytes -= skill.snapshot.bytes;
    }
  }
}

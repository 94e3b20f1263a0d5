/** Keeps large skills in the form that the driver takes, so that a call need not handle each of their files. */
import { hash } from 'node:crypto';
import { unlessAborted } from '../../abort.ts';
import type { RunnableSkill } from '../../skill/skill.ts';
import type { Snapshot } from '../../skill/snapshot.ts';
import { MB } from '../../units.ts';
import type { Driver, StoredSkill } from './driver.ts';
import { countLoadBytes, listSkillFiles } from './skill-files.ts';

/** A smaller skill is copied for each call. That is quick, and lets it use the spare sandboxes that all of them share. */
const LARGE = { files: 100, bytes: 4 * MB };
const MAX_TOTAL_BYTES = 512 * MB;
/** Also keeps a cleaner of the temp folder from finding a file old enough to delete. */
const MAX_AGE_MS = 3_600_000;

interface Entry {
  stored: Promise<StoredSkill>;
  bytes: number;
  /** The calls that use it, plus one while it is in the cache. */
  references: number;
  expiry: NodeJS.Timeout;
}

export const isLarge = ({ files, bytes }: Snapshot): boolean => files.size > LARGE.files || bytes > LARGE.bytes;

export class StoredSkills {
  readonly #driver: Pick<Driver, 'storeSkill'>;
  /** Least recently used first. */
  readonly #entries = new Map<string, Entry>();

  constructor(driver: Pick<Driver, 'storeSkill'>) {
    this.#driver = driver;
  }

  /** The skill stays stored until `resources` is disposed. A canceled call stops waiting, and the others go on. */
  use(
    skill: RunnableSkill,
    rewritten: Map<string, Buffer>,
    resources: DisposableStack,
    signal: AbortSignal,
  ): Promise<StoredSkill> {
    const scripts = Array.from(rewritten, ([path, bytes]) => [path, hash('sha256', bytes)]);
    const key = JSON.stringify([skill.snapshot.digest, scripts]);
    const entry = this.#entries.get(key) ?? this.#store(key, skill, rewritten);
    entry.references++;
    resources.defer(() => this.#release(entry));
    this.#entries.delete(key);
    let total = this.#entries.values().reduce((sum, { bytes }) => sum + bytes, entry.bytes);
    for (const [oldKey, old] of this.#entries) {
      if (total <= MAX_TOTAL_BYTES) break;
      total -= old.bytes;
      this.#evict(oldKey, old);
    }
    this.#entries.set(key, entry);
    return unlessAborted(entry.stored, signal);
  }

  close(): void {
    for (const [key, entry] of this.#entries) this.#evict(key, entry);
  }

  #store(key: string, skill: RunnableSkill, rewritten: Map<string, Buffer>): Entry {
    const entry: Entry = {
      stored: this.#driver.storeSkill(listSkillFiles(skill, rewritten)),
      bytes: countLoadBytes(skill.snapshot),
      references: 1,
      expiry: setTimeout(() => this.#evict(key, entry), MAX_AGE_MS).unref(),
    };
    entry.stored.catch(() => this.#evict(key, entry));
    return entry;
  }

  #evict(key: string, entry: Entry): void {
    if (this.#entries.get(key) !== entry) return;
    this.#entries.delete(key);
    clearTimeout(entry.expiry);
    this.#release(entry);
  }

  #release(entry: Entry): void {
    if (--entry.references === 0) entry.stored.then((stored) => stored.remove?.()).catch(() => {});
  }
}

/** Stores the versions of added skills, which version is active, which skills are disabled, and a change log. */
import { parseJson } from '../json.ts';
import { toIsoTime } from '../units.ts';
import { Table } from './table.ts';

export interface StoredVersion {
  name: string;
  digest: string;
  /** The path or URL that the skill was added from. */
  origin: string;
  revision: string | null;
  /** The path of the stored copy, relative to `SkillCopies.dir`. */
  path: string;
  /** The version that the manifest declares. */
  version: string | null;
  addedBy: string;
  addedAt: number;
}

export interface Release {
  name: string;
  /** `active`, `canary` and `earlier` hold digests. */
  active: string;
  canary: string | null;
  /** The percentage of calls that go to the canary. */
  share: number | null;
  /** The previously active versions, most recent last. */
  earlier: string[];
  /** The paths of same-named skills in the skills folders that this release overrides. */
  replaces: string[];
}

export interface VersionChange {
  action: 'add' | 'install' | 'promote' | 'canary' | 'rollback' | 'enable' | 'disable' | 'remove';
  digest: string | null;
  note: string | null;
  by: string;
  at: string;
}

const VERSION_COLUMNS = 'name, digest, origin, revision, path, version, added_by AS addedBy, added_at AS addedAt';

export class Versions extends Table {
  /** A number that increases with every logged change. */
  get revision(): number {
    return this.db.value<number | null>('SELECT max(seq) FROM changes') ?? 0;
  }

  /** Oldest first. */
  list(name: string): StoredVersion[] {
    return this.#select('name = ? ORDER BY seq', name);
  }

  get(name: string, digest: string): StoredVersion | undefined {
    return this.#select('name = ? AND digest = ?', name, digest)[0];
  }

  allActive(): StoredVersion[] {
    return this.#select('(name, digest) IN (SELECT name, active FROM releases)');
  }

  getRelease(name: string): Release | undefined {
    const row = this.db.get<Release>('SELECT * FROM releases WHERE name = ?', name);
    return row && { ...row, earlier: parseJson(String(row.earlier)), replaces: parseJson(String(row.replaces)) };
  }

  put({ name, digest, origin, revision, path, version, addedBy, addedAt }: StoredVersion): void {
    const values = [name, digest, origin, revision, path, version, addedBy, addedAt];
    this.db.run('REPLACE INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)', ...values);
  }

  setRelease({ name, active, canary, share, earlier, replaces }: Release): void {
    const values = [name, active, canary, share, JSON.stringify(earlier), JSON.stringify(replaces)];
    this.db.run('REPLACE INTO releases VALUES (?, ?, ?, ?, ?, ?)', ...values);
  }

  /** Removing the last version of a skill also removes its release. */
  remove({ name, digest }: StoredVersion): void {
    this.db.run('DELETE FROM versions WHERE name = ? AND digest = ?', name, digest);
    if (this.list(name).length === 0) this.db.run('DELETE FROM releases WHERE name = ?', name);
  }

  usesPath(path: string): boolean {
    return this.#select('path = ?', path).length > 0;
  }

  isDisabled(name: string): boolean {
    return this.db.exists('SELECT 1 FROM disabled WHERE name = ?', name);
  }

  /** Returns the first of a skill's names that is disabled. */
  findDisabled(names: string[]): string | undefined {
    return names.find((name) => this.db.exists('SELECT 1 FROM disabled WHERE name = ?', name));
  }

  disabledNames(): Set<string> {
    return new Set(this.db.column<string>('SELECT name FROM disabled'));
  }

  setDisabled(name: string, isDisabled: boolean): void {
    this.db.run(isDisabled ? 'REPLACE INTO disabled VALUES (?)' : 'DELETE FROM disabled WHERE name = ?', name);
  }

  log(name: string, { action, digest, note, by }: Omit<VersionChange, 'at'>): void {
    this.db.run('INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?)', name, action, digest, note, by, Date.now());
  }

  /** Lists the logged changes, oldest first. They are kept after the skill is removed. */
  changes(name: string): VersionChange[] {
    const sql = 'SELECT action, digest, note, made_by AS by, made_at AS at FROM changes WHERE name = ? ORDER BY seq';
    return this.db.all<VersionChange>(sql, name).map((row) => ({ ...row, at: toIsoTime(Number(row.at)) }));
  }

  #select(condition: string, ...values: string[]): StoredVersion[] {
    return this.db.all(`SELECT ${VERSION_COLUMNS} FROM versions WHERE ${condition}`, ...values);
  }
}

/** Copies disabled skills, denials and so on from a read-only database into the in-memory one that is used instead. */
import { accessSync, constants, existsSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { ENCRYPT_ROWS, FIRST_ENCRYPTED_FORMAT } from './migrations.ts';

/** The rows to copy. Approvals are left out: one that cannot be marked as consumed could be reused forever. */
const COPIED_ROWS = {
  versions: 'true',
  releases: 'true',
  disabled: 'true',
  changes: 'true',
  approvals: "state = 'denied' AND expires_at > unixepoch() * 1000",
  denials: 'true',
  tasks: 'canceled_by IS NOT NULL',
  settings: "name = 'key'",
};

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** Does nothing if this user has no state at `path`. Throws if there is one and it cannot be read. */
export function copyOperatorDecisions(path: string, target: DatabaseSync): void {
  if (!isReadable(path)) return;
  // If there is no write-ahead log, SQLite would try to create one just to read, unless the file is immutable.
  const url = `${pathToFileURL(path)}${existsSync(`${path}-wal`) ? '' : '?immutable=1'}`;
  using stored = new DatabaseSync(url, { readOnly: true });
  for (const [table, condition] of Object.entries(COPIED_ROWS)) {
    const columns = stored.prepare('SELECT name FROM pragma_table_info(?)').all(table);
    if (columns.length === 0) continue;
    const names = columns.map(({ name }) => `"${String(name).replaceAll('"', '""')}"`);
    const insert = target.prepare(`INSERT INTO ${table} (${names}) VALUES (${names.map(() => '?')})`);
    for (const row of stored.prepare(`SELECT ${names} FROM ${table} WHERE ${condition}`).iterate())
      insert.run(...Object.values(row));
  }
  if (Number(stored.prepare('PRAGMA user_version').get()?.user_version) < FIRST_ENCRYPTED_FORMAT)
    target.exec(ENCRYPT_ROWS);
}

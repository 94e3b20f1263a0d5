/** Listing calls, with few on record and with a million. */
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { createSandbox } from './product.js';
import { figure, median, target, timed } from './report.js';

const [FEW, MANY] = [1000, 1_000_000];
const KEPT_APART = 50;
/** Each but the first matches only the oldest calls, which a scan would come to last. */
const FILTERS = /** @type {const} */ ([
  {},
  { skill: 'rare' },
  { state: 'failed' },
  { taskId: 'first' },
  { caller: 'early' },
]);

/**
 * The first calls are real. The rest are copies of a real record, as a million would take an hour to make.
 * @param {string} state
 * @param {number} calls
 */
async function createHistory(state, calls) {
  const sandbox = await createSandbox({ state, policy: { tasks: { steps: KEPT_APART } } });
  await sandbox.executions.retention({ calls: 2 * MANY, size: '100GB' });
  sandbox.catalog.register({ name: 'rare', run: () => Promise.reject(new Error('down')) });
  sandbox.catalog.register({ name: 'common', run: (input) => input });
  for (let input = 0; input < KEPT_APART; input++)
    await sandbox.exec('rare', { input, taskId: 'first', caller: 'early' });
  await sandbox.exec('common', { input: { a: 1, b: 2 } });

  using database = new DatabaseSync(join(state, 'state.db'), { timeout: 60_000 });
  database.function('uuid', () => randomUUID());
  const columns = database
    .prepare("SELECT name FROM pragma_table_info('executions') WHERE name NOT IN ('seq', 'id')")
    .all();
  const rest = columns.map(({ name }) => name).join();
  database.exec(`PRAGMA cache_size = -200000;
    WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ${calls - KEPT_APART - 1})
    INSERT INTO executions (id, ${rest}) SELECT uuid(), ${rest} FROM executions, counter WHERE seq = ${KEPT_APART + 1};
    PRAGMA wal_checkpoint(TRUNCATE)`);
  assert.equal(database.prepare('SELECT count(*) AS n FROM executions').get()?.n, calls);
  return sandbox;
}

/** @returns {Promise<import('./report.js').Report>} */
export async function history() {
  using home = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
  await using few = await createHistory(join(home.path, 'few'), FEW);
  await using many = await createHistory(join(home.path, 'many'), MANY);
  const rows = [];
  for (const filter of FILTERS) {
    /** @param {typeof few} sandbox */
    const list = async (sandbox) =>
      median(await timed(300, async () => assert.equal((await sandbox.executions.list(filter)).length, 50)));
    await list(few);
    rows.push({ name: Object.keys(filter)[0] ?? 'none', few: await list(few), many: await list(many) });
  }
  return {
    title: 'Listing 50 calls (300 times each)',
    table: [
      ['Filter', 'Of 1,000, ms', 'Of 1,000,000, ms', 'Ratio'],
      ...rows.map(({ name, few, many }) => [name, ...[few, many, many / few].map(figure)]),
    ],
    notes: [],
    targets: [target('The worst ratio', Math.max(...rows.map(({ few, many }) => many / few)), 'at most', 1.5)],
  };
}

/** Wraps one SQLite FTS5 table of skills. Text arrives already tokenized, so FTS5 only has to split it at spaces. */
import type { DatabaseSync, StatementSync } from 'node:sqlite';
import { parseJson } from '../json.ts';

/** A term or phrase in FTS5 query syntax, and the number of skills that match it. */
export interface SearchClause {
  table: SearchTable;
  match: string;
  /** Infinity if the clause matches too many skills to count. */
  count: number;
}

const MAX_COUNTED_MATCHES = 4000;

const joinWithOr = (clauses: SearchClause[]) => clauses.map(({ match }) => match).join(' OR ');

export class SearchTable {
  readonly #insert: StatementSync;
  readonly #remove: StatementSync;
  readonly #count: StatementSync;
  readonly #score: StatementSync;
  readonly #list: StatementSync;

  constructor(database: DatabaseSync, table: string, options: string, weight: number) {
    database.exec(`CREATE VIRTUAL TABLE ${table} USING fts5(name, triggers, description, ${options})`);
    const select = (columns: string) => database.prepare(`SELECT ${columns} FROM ${table} WHERE ${table} MATCH ?`);
    this.#insert = database.prepare(`INSERT INTO ${table} (rowid, name, triggers, description) VALUES (?, ?, ?, ?)`);
    this.#remove = database.prepare(`DELETE FROM ${table} WHERE rowid = ?`);
    this.#count = database.prepare(
      `SELECT count(*) AS count FROM (SELECT 1 FROM ${table} WHERE ${table} MATCH ? LIMIT ${MAX_COUNTED_MATCHES})`,
    );
    // A match in the name counts 8 times as much as one in the description, and a match in a trigger 3 times.
    this.#score = select(`rowid, -${weight} * bm25(${table}, 8, 3, 1)`);
    this.#score.setReturnArrays(true);
    this.#list = select('json_group_array(rowid) AS json');
  }

  insert(id: number, ...columns: string[]): void {
    this.#insert.run(id, ...columns);
  }

  remove(id: number): void {
    this.#remove.run(id);
  }

  /** `terms` comes from `tokenize` and so contains no quotation marks. A query therefore cannot inject FTS5 syntax. */
  clause(terms: string, suffix: '' | '*' = ''): SearchClause {
    const match = `"${terms}"${suffix}`;
    const count = Number(this.#count.get(match)?.count);
    return { table: this, match, count: count < MAX_COUNTED_MATCHES ? count : Infinity };
  }

  /** Returns the BM25 score of each matching skill. Scores are positive, and higher is better. */
  score(clauses: SearchClause[]): [id: number, score: number][] {
    return this.#score.all(joinWithOr(clauses)) as unknown as [number, number][];
  }

  list(clauses: SearchClause[]): Set<number> {
    return new Set(parseJson(String(this.#list.get(joinWithOr(clauses))?.json)));
  }
}

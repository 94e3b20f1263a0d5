/** Ranks skills for a natural-language query, using SQLite's full-text search. */
import { DatabaseSync } from 'node:sqlite';
import { foldName, toShortName } from '../skill-name.ts';
import { type SearchClause, SearchTable } from './search-table.ts';
import { isStopWord, isUnspaced, tokenize } from './tokenizer.ts';

export interface Searchable {
  name: string;
  description: string;
  whenToUse?: string;
  triggers: string[];
}

interface IndexedSkill {
  id: number;
  name: string;
  /** The name's terms joined by spaces, so that the query "Orders status" equals the name `orders.status`. */
  nameTerms: string;
}

const MAX_NAME_LENGTH = 128;
const MAX_TEXT_LENGTH = 2048;
const MAX_QUERY_LENGTH = 1024;
const MAX_QUERY_TERMS = 32;
const MAX_PREFIX_TERMS = 4;
/** Further repeats of a term in one field are dropped, so that keyword stuffing gains nothing. */
const MAX_TERM_REPEATS = 3;
/** Scoring costs time per match, so the most common clauses, which are the least informative, are not scored. */
const MAX_SCORED_MATCHES = 12_000;

function toColumn(text: string, maxLength: number): string {
  const terms = tokenize(text, maxLength);
  const characters = new Set(terms.filter(isUnspaced).flatMap((pair) => [...pair]));
  const counts = new Map<string, number>();
  const isWithinRepeatLimit = (term: string) => {
    const count = (counts.get(term) ?? 0) + 1;
    counts.set(term, count);
    return count <= MAX_TERM_REPEATS;
  };
  return [...terms.filter(isWithinRepeatLimit), ...characters.difference(counts)].join(' ');
}

const byName = (a: IndexedSkill, b: IndexedSkill) => (a.name < b.name ? -1 : 1);
const groupByTable = (clauses: SearchClause[]) => Map.groupBy(clauses, ({ table }) => table);

function rank(entries: IndexedSkill[], clauses: SearchClause[]): IndexedSkill[] {
  const scores = new Map<number, number>();
  for (const [table, tableClauses] of groupByTable(clauses))
    for (const [id, score] of table.score(tableClauses)) scores.set(id, (scores.get(id) ?? 0) + score);
  return entries
    .map((entry) => ({ entry, score: scores.get(entry.id) ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || byName(a.entry, b.entry))
    .map(({ entry }) => entry);
}

export class SearchIndex implements Disposable {
  readonly #database = new DatabaseSync(':memory:');
  readonly #stemmed = new SearchTable(this.#database, 'stems', "tokenize = 'porter ascii'", 1);
  /** Used for prefix queries, because a prefix can be longer than the stem: "summariz" does not match "summar". */
  readonly #unstemmed = new SearchTable(this.#database, 'spellings', "tokenize = 'ascii', prefix = 1", 0.4);
  readonly #entries = new Map<Searchable, IndexedSkill>();
  #lastId = 0;

  /** Updates the index to hold exactly these skills. They are compared by identity, so a changed one must be new. */
  sync(all: Iterable<Searchable>): void {
    const wanted = new Set(all);
    this.#database.exec('BEGIN');
    try {
      for (const [skill, { id }] of this.#entries) if (!wanted.has(skill)) this.#remove(skill, id);
      for (const skill of wanted) if (!this.#entries.has(skill)) this.#add(skill);
    } finally {
      this.#database.exec('COMMIT');
    }
  }

  /** Yields names, best match first. An empty query yields all names in alphabetical order. */
  *search(query: string, namespace = ''): Iterable<string> {
    const yielded = new Set<string>();
    const prefix = namespace && `${namespace}.`;
    const candidates = this.#entries.values().filter(({ name }) => toShortName(name).startsWith(prefix));
    for (const { name } of this.#find(query.slice(0, MAX_QUERY_LENGTH).trim(), [...candidates])) {
      if (yielded.has(name)) continue;
      yielded.add(name);
      yield name;
    }
  }

  [Symbol.dispose](): void {
    this.#database[Symbol.dispose]();
  }

  #add(skill: Searchable): void {
    const [id, shortName] = [++this.#lastId, toShortName(skill.name)];
    const name = toColumn(shortName, MAX_NAME_LENGTH);
    const texts = [[...skill.triggers, skill.whenToUse ?? ''].join('\n'), skill.description].map((text) =>
      toColumn(text, MAX_TEXT_LENGTH),
    );
    for (const table of [this.#stemmed, this.#unstemmed]) table.insert(id, name, ...texts);
    this.#entries.set(skill, { id, name: skill.name, nameTerms: tokenize(shortName, MAX_NAME_LENGTH).join(' ') });
  }

  #remove(skill: Searchable, id: number): void {
    for (const table of [this.#stemmed, this.#unstemmed]) table.remove(id);
    this.#entries.delete(skill);
  }

  /** May yield a skill more than once. The more expensive steps run only if the caller keeps iterating. */
  *#find(query: string, entries: IndexedSkill[]): Iterable<IndexedSkill> {
    if (query === '' || entries.length === 0) return yield* entries.sort(byName);

    const terms = tokenize(query, MAX_QUERY_LENGTH);
    const [lowerCaseQuery, queryTerms] = [foldName(query), terms.join(' ')];
    yield* entries.filter((entry) => entry.name === lowerCaseQuery);
    yield* entries.filter((entry) => entry.nameTerms === queryTerms).sort(byName);

    const clauses = this.#buildClauses(terms).sort((a, b) => a.count - b.count);
    let total = 0;
    const scored = clauses.filter(({ count }, index) => {
      total += count;
      return index === 0 || total <= MAX_SCORED_MATCHES;
    });
    yield* rank(entries, scored);
    for (const [table, unscored] of groupByTable(clauses.slice(scored.length))) {
      const ids = table.list(unscored);
      yield* entries.filter(({ id }) => ids.has(id)).sort(byName);
    }
  }

  #buildClauses(terms: string[]): SearchClause[] {
    const significant = terms.filter((term) => !isStopWord(term));
    const words = [...new Set(significant.length > 0 ? significant : terms)].slice(0, MAX_QUERY_TERMS);
    const wordClauses = words.map((word) => this.#stemmed.clause(word));
    // Treat a word as a prefix if it is the last one, or if no skill contains it.
    const prefixes = words
      .filter((word, index) => word === terms.at(-1) || wordClauses[index]?.count === 0)
      .filter((word) => !isUnspaced(word) && (word.length > 1 || terms.length === 1))
      .slice(-MAX_PREFIX_TERMS)
      .map((word) => this.#unstemmed.clause(word, '*'));
    // Stop words count only in the phrase, where they tell "where is my order" apart from "cancel an order".
    const phrase = terms.length > 1 && terms.length <= MAX_QUERY_TERMS ? [this.#stemmed.clause(terms.join(' '))] : [];
    return [...wordClauses, ...prefixes, ...phrase].filter(({ count }) => count > 0);
  }
}

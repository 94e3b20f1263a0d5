/** Ranks skills for a query in plain words, with SQLite's full-text search. */
import { DatabaseSync } from 'node:sqlite';
import { type Clause, SearchTable } from './search-table.ts';
import { isStopWord, isUnspaced, termsOf } from './words.ts';

export interface Searchable {
  name: string;
  description: string;
  triggers: string[];
}

interface Entry {
  id: number;
  name: string;
  /** The same for `orders.status` and for "Orders status". */
  spoken: string;
}

const LONGEST_NAME = 128;
const LONGEST_TEXT = 2048;
const LONGEST_QUERY = 1024;
const MOST_TERMS = 32;
const MOST_PREFIXES = 4;
/** To say a word more often than this in one field gains nothing. */
const MOST_REPEATS = 3;
/** Scoring takes time for each skill that each clause matches. The commonest clauses say the least, and go unscored. */
const MOST_SCORED = 12_000;

function toColumn(text: string, longest: number): string {
  const terms = termsOf(text, longest);
  const characters = new Set(terms.filter(isUnspaced).flatMap((pair) => [...pair]));
  const counts = new Map<string, number>();
  const isWanted = (term: string) => {
    const count = (counts.get(term) ?? 0) + 1;
    counts.set(term, count);
    return count <= MOST_REPEATS;
  };
  return [...terms.filter(isWanted), ...characters.difference(counts)].join(' ');
}

const byName = (a: Entry, b: Entry) => (a.name < b.name ? -1 : 1);
const byTable = (clauses: Clause[]) => Map.groupBy(clauses, ({ table }) => table);

function rank(entries: Entry[], clauses: Clause[]): Entry[] {
  const scores = new Map<number, number>();
  for (const [table, own] of byTable(clauses))
    for (const [id, score] of table.score(own)) scores.set(id, (scores.get(id) ?? 0) + score);
  return entries
    .map((entry) => ({ entry, score: scores.get(entry.id) ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || byName(a.entry, b.entry))
    .map(({ entry }) => entry);
}

export class SearchIndex implements Disposable {
  readonly #database = new DatabaseSync(':memory:');
  readonly #stems = new SearchTable(this.#database, 'stems', "tokenize = 'porter ascii'", 1);
  /** For prefixes, which a stem can be shorter than: "summariz" does not begin "summar". */
  readonly #spellings = new SearchTable(this.#database, 'spellings', "tokenize = 'ascii', prefix = 1", 0.4);
  readonly #entries = new Map<Searchable, Entry>();
  #lastId = 0;

  /** Makes the index hold just these. One that has changed must be a new object. */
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

  /** Names, best first. An empty query gives them all, in order. */
  *search(query: string, namespace = ''): Iterable<string> {
    const given = new Set<string>();
    const prefix = namespace && `${namespace}.`;
    const among = this.#entries.values().filter(({ name }) => name.startsWith(prefix));
    for (const { name } of this.#find(query.slice(0, LONGEST_QUERY).trim(), [...among])) {
      if (given.has(name)) continue;
      given.add(name);
      yield name;
    }
  }

  [Symbol.dispose](): void {
    this.#database[Symbol.dispose]();
  }

  #add(skill: Searchable): void {
    const id = ++this.#lastId;
    const name = toColumn(skill.name, LONGEST_NAME);
    const texts = [skill.triggers.join('\n'), skill.description].map((text) => toColumn(text, LONGEST_TEXT));
    for (const table of [this.#stems, this.#spellings]) table.insert(id, name, ...texts);
    this.#entries.set(skill, { id, name: skill.name, spoken: termsOf(skill.name, LONGEST_NAME).join(' ') });
  }

  #remove(skill: Searchable, id: number): void {
    for (const table of [this.#stems, this.#spellings]) table.remove(id);
    this.#entries.delete(skill);
  }

  /** May give an entry more than once. Each step is taken only if the caller reads on. */
  *#find(query: string, entries: Entry[]): Iterable<Entry> {
    if (query === '' || entries.length === 0) return yield* entries.sort(byName);

    const terms = termsOf(query, LONGEST_QUERY);
    const [written, spoken] = [query.toLowerCase(), terms.join(' ')];
    yield* entries.filter((entry) => entry.name === written);
    yield* entries.filter((entry) => entry.spoken === spoken).sort(byName);

    const clauses = this.#clausesFor(terms).sort((a, b) => a.count - b.count);
    let total = 0;
    const scored = clauses.filter(({ count }, index) => {
      total += count;
      return index === 0 || total <= MOST_SCORED;
    });
    yield* rank(entries, scored);
    for (const [table, unscored] of byTable(clauses.slice(scored.length))) {
      const ids = table.list(unscored);
      yield* entries.filter(({ id }) => ids.has(id)).sort(byName);
    }
  }

  #clausesFor(terms: string[]): Clause[] {
    const telling = terms.filter((term) => !isStopWord(term));
    const words = [...new Set(telling.length > 0 ? telling : terms)].slice(0, MOST_TERMS);
    const whole = words.map((word) => this.#stems.clause(word));
    // A word may be unfinished if it is the last, or if no skill has it.
    const prefixes = words
      .filter((word, at) => word === terms.at(-1) || whole[at]?.count === 0)
      .filter((word) => !isUnspaced(word) && (word.length > 1 || terms.length === 1))
      .slice(-MOST_PREFIXES)
      .map((word) => this.#spellings.clause(word, '*'));
    // Stop words count only here, where they tell the trigger "where is my order" from "cancel an order".
    const phrase = terms.length > 1 && terms.length <= MOST_TERMS ? [this.#stems.clause(terms.join(' '))] : [];
    return [...whole, ...prefixes, ...phrase].filter(({ count }) => count > 0);
  }
}

/** Implements `URLSearchParams`. */
import type { InspectOptions } from 'node:util';
import { callWorker } from '../../core/api.ts';
import { codedError, requireArguments, validateFunction } from '../support/errors.ts';
import { defineWebInterface, INSPECT } from '../support/interfaces.ts';

type Pair = [name: string, value: string];
type Inspect = typeof import('node:util').inspect;

const formatInBraces = (items: string[], isLong: boolean) =>
  items.length === 0 ? '{}' : isLong ? `{\n  ${items.join(',\n  ')} }` : `{ ${items.join(', ')} }`;
const toUsvString = (value: unknown) => `${value}`.toWellFormed();
const parse = (query: string): Pair[] => (query ? callWorker('parseQuery', query).value : []);
const escapeForm = (value: string) =>
  encodeURIComponent(value).replace(/%20|[!'()~]/g, (found) =>
    found === '%20' ? '+' : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );

function toPair(entry: Iterable<unknown>): Pair {
  const items = typeof entry === 'object' && entry !== null ? [...entry] : [];
  if (items.length === 2) return [toUsvString(items[0]), toUsvString(items[1])];
  throw codedError(TypeError, 'ERR_INVALID_TUPLE', 'Each query pair must be an iterable [name, value] tuple');
}

/** Connects `params` to a URL: loads `search` into it, and calls `onChange` whenever it is modified. */
export let bindParams: (params: URLSearchParams, search: string, onChange: (query: string) => void) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #onChange: ((query: string) => void) | undefined;

  static {
    bindParams = (params, search, onChange) => {
      params.#pairs = parse(search);
      params.#onChange = onChange;
    };
  }

  constructor(init: unknown = '') {
    if (typeof init !== 'object' || init === null) this.#pairs = parse(toUsvString(init ?? ''));
    else this.#pairs = Array.from(Symbol.iterator in init ? (init as Iterable<Pair>) : Object.entries(init), toPair);
  }

  get size(): number {
    return this.#pairs.length;
  }

  get(name: unknown): string | null {
    return this.#pairs.find(createMatcher(name))?.[1] ?? null;
  }

  getAll(name: unknown): string[] {
    return this.#pairs.filter(createMatcher(name)).map(([, value]) => value);
  }

  has(name: unknown, value?: unknown): boolean {
    return this.#pairs.some(createMatcher(name, value));
  }

  append(...args: [name: unknown, value: unknown]): void {
    const [name, value] = requireArguments(args, 'name', 'value');
    this.#pairs.push([toUsvString(name), toUsvString(value)]);
    this.#replace(this.#pairs);
  }

  set(...args: [name: unknown, value: unknown]): void {
    const [name, value] = requireArguments(args, 'name', 'value');
    const matches = createMatcher(name);
    const first = this.#pairs.findIndex(matches);
    const others = this.#pairs.filter((pair) => !matches(pair));
    this.#replace(others.toSpliced(first < 0 ? others.length : first, 0, [toUsvString(name), toUsvString(value)]));
  }

  delete(name: unknown, value?: unknown): void {
    const matches = createMatcher(name, value);
    this.#replace(this.#pairs.filter((pair) => !matches(pair)));
  }

  sort(): void {
    this.#replace(this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  forEach(callback: (value: string, name: string, params: this) => void, self?: unknown): void {
    validateFunction('callback', callback);
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  entries(): IteratorObject<Pair> {
    return this.#iterate((pair) => [...pair]);
  }

  keys(): IteratorObject<string> {
    return this.#iterate(([name]) => name);
  }

  values(): IteratorObject<string> {
    return this.#iterate(([, value]) => value);
  }

  [Symbol.iterator](): IteratorObject<Pair> {
    return this.entries();
  }

  toString(): string {
    return this.#pairs.map((pair) => pair.map(escapeForm).join('=')).join('&');
  }

  [INSPECT](depth: number, options: InspectOptions, inspect: Inspect): string {
    if (depth < 0) return '[Object]';
    const shown = this.#pairs.map((pair) => pair.map((part) => inspect(part, options)).join(' => '));
    const isLong = shown.join(', ').length > (options.breakLength ?? Infinity);
    return `URLSearchParams ${formatInBraces(shown, isLong)}`;
  }

  /** Iterates by index, so that modifications during the iteration are visible, as the standard requires. */
  #iterate<Item>(itemOf: (pair: Pair) => Item): IteratorObject<Item> {
    let index = 0;
    const next = () => {
      const pair = this.#pairs[index];
      if (!pair) return { value: undefined, done: true };
      index++;
      return { value: itemOf(pair), done: false };
    };
    const print = (_depth: number, options: InspectOptions, inspect: Inspect) => {
      const rest = this.#pairs.slice(index).map(itemOf);
      const shown = rest.map((item) => inspect(item, options));
      return `URLSearchParams Iterator ${formatInBraces(shown, inspect(rest, options).includes('\n'))}`;
    };
    const members = { next, [INSPECT]: print, [Symbol.toStringTag]: 'URLSearchParams Iterator' };
    return Object.create(Object.setPrototypeOf(members, Iterator.prototype));
  }

  #replace(pairs: Pair[]): void {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }
}

function createMatcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
  const [wantedName, wantedValue] = [toUsvString(name), value === undefined ? undefined : toUsvString(value)];
  return (pair) => pair[0] === wantedName && (wantedValue === undefined || pair[1] === wantedValue);
}

defineWebInterface(URLSearchParams);

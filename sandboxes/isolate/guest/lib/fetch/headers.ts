/** Implements `Headers`. */
import { defineWebInterface } from '../support/interfaces.ts';
import { TOKEN } from './token.ts';

export type HeaderPair = [name: string, value: string];

function validateName(rawName: unknown, method: string): string {
  const name = `${rawName}`;
  if (!TOKEN.test(name)) throw new TypeError(`Headers.${method}: "${name}" is an invalid header name.`);
  return name;
}

function normalizeValue(rawValue: unknown, method: string): string {
  const value = `${rawValue}`.replace(/^[\t\n\r ]+|(?<![\t\n\r ])[\t\n\r ]+$/g, '');
  if (/[\0\n\r\u0100-\uffff]/.test(value))
    throw new TypeError(`Headers.${method}: "${value}" is an invalid header value.`);
  return value;
}

function requireTwoArguments(args: unknown[], method: string): void {
  if (args.length < 2) throw new TypeError(`Headers.${method}: 2 arguments required, but ${args.length} found.`);
}

/** Creates the immutable headers of a network response, without validating them. */
export let createImmutableHeaders: (pairs: HeaderPair[]) => Headers;
/** Returns a copy, which is immutable if the original is. */
export let cloneHeaders: (headers: Headers) => Headers;
/** Returns each header in its original order and letter case, with repeated values joined. */
export let toRawPairs: (headers: Headers) => HeaderPair[];

export class Headers {
  /** Keyed by the lower-case name. */
  readonly #fields = new Map<string, { name: string; values: string[] }>();
  #immutable = false;

  static {
    createImmutableHeaders = (pairs) => {
      const headers = new Headers();
      for (const pair of pairs) headers.#add(pair[0], pair[1]);
      headers.#immutable = true;
      return headers;
    };
    cloneHeaders = (headers) => (headers.#immutable ? createImmutableHeaders([...headers]) : new Headers(headers));
    toRawPairs = (headers) => Array.from(headers.#fields, ([key, { name }]) => [name, headers.#joinValues(key) ?? '']);
  }

  constructor(init?: unknown) {
    if (init === undefined) return;
    if (typeof init !== 'object' || init === null)
      throw new TypeError('Headers constructor: expected an object or a list of pairs.');
    for (const entry of Symbol.iterator in init ? (init as Iterable<Iterable<unknown>>) : Object.entries(init)) {
      const pair = typeof entry === 'object' ? [...entry] : [];
      if (pair.length !== 2) throw new TypeError('Headers constructor: expected a name and a value in each pair.');
      this.#add(validateName(pair[0], 'append'), normalizeValue(pair[1], 'append'));
    }
  }

  get(name: unknown): string | null {
    return this.#joinValues(validateName(name, 'get').toLowerCase()) ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#fields.get('set-cookie')?.values ?? [])];
  }

  has(name: unknown): boolean {
    return this.#fields.has(validateName(name, 'has').toLowerCase());
  }

  append(...args: [name: unknown, value: unknown]): void {
    requireTwoArguments(args, 'append');
    this.#add(this.#validateChange(args[0], 'append'), normalizeValue(args[1], 'append'));
  }

  set(...args: [name: unknown, value: unknown]): void {
    requireTwoArguments(args, 'set');
    const name = this.#validateChange(args[0], 'set');
    this.#fields.set(name.toLowerCase(), { name, values: [normalizeValue(args[1], 'set')] });
  }

  delete(name: unknown): void {
    this.#fields.delete(this.#validateChange(name, 'delete').toLowerCase());
  }

  forEach(callback: (value: string, name: string, headers: this) => void, self?: unknown): void {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  /** Sorted by name, with repeated values joined. `set-cookie` values stay separate, as they may contain commas. */
  entries(): IteratorObject<HeaderPair> {
    const valuesOf = (name: string) => (name === 'set-cookie' ? this.getSetCookie() : [this.#joinValues(name) ?? '']);
    return [...this.#fields.keys()]
      .sort()
      .flatMap((name) => valuesOf(name).map((value): HeaderPair => [name, value]))
      .values();
  }

  keys(): IteratorObject<string> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<string> {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator](): IteratorObject<HeaderPair> {
    return this.entries();
  }

  #joinValues(key: string): string | undefined {
    return this.#fields.get(key)?.values.join(key === 'cookie' ? '; ' : ', ');
  }

  #add(name: string, value: string): void {
    const key = name.toLowerCase();
    const field = this.#fields.get(key);
    if (field) field.values.push(value);
    else this.#fields.set(key, { name, values: [value] });
  }

  #validateChange(name: unknown, method: string): string {
    if (this.#immutable) throw new TypeError('immutable');
    return validateName(name, method);
  }
}

defineWebInterface(Headers, (headers) => Object.fromEntries(toRawPairs(headers)));

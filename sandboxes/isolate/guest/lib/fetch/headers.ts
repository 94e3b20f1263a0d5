import { declareInterface } from '../support/interfaces.ts';

export type HeaderPair = [name: string, value: string];
export const TOKEN = /^[!#$%&'*+.^_`|~0-9a-z-]+$/i;

function checkName(given: unknown): string {
  const name = `${given}`;
  if (!TOKEN.test(name)) throw new TypeError(`Headers: "${name}" is an invalid header name.`);
  return name.toLowerCase();
}

function checkValue(given: unknown): string {
  const value = `${given}`.replace(/^[\t\n\r ]+|(?<![\t\n\r ])[\t\n\r ]+$/g, '');
  if (/[\0\n\r\u0100-\uffff]/.test(value)) throw new TypeError(`Headers: "${value}" is an invalid header value.`);
  return value;
}

/** The headers of a response from the network, which are taken as they came and cannot be changed. */
export let receivedHeaders: (pairs: HeaderPair[]) => Headers;

export class Headers {
  readonly #values = new Map<string, string[]>();
  #immutable = false;

  static {
    receivedHeaders = (pairs) => {
      const headers = new Headers();
      for (const [name, value] of pairs) headers.#add(name, value);
      headers.#immutable = true;
      return headers;
    };
  }

  constructor(init?: unknown) {
    if (init === undefined) return;
    if (typeof init !== 'object' || init === null)
      throw new TypeError('Headers: expected an object or a list of pairs.');
    for (const entry of Symbol.iterator in init ? (init as Iterable<Iterable<unknown>>) : Object.entries(init)) {
      const pair = typeof entry === 'object' ? [...entry] : [];
      if (pair.length !== 2) throw new TypeError('Headers: expected a name and a value in each pair.');
      this.append(pair[0], pair[1]);
    }
  }

  get(given: unknown): string | null {
    const name = checkName(given);
    return this.#values.get(name)?.join(name === 'cookie' ? '; ' : ', ') ?? null;
  }

  getSetCookie(): string[] {
    return [...(this.#values.get('set-cookie') ?? [])];
  }

  has(name: unknown): boolean {
    return this.#values.has(checkName(name));
  }

  append(name: unknown, value: unknown): void {
    this.#add(this.#toChange(name), checkValue(value));
  }

  set(name: unknown, value: unknown): void {
    this.#values.set(this.#toChange(name), [checkValue(value)]);
  }

  delete(name: unknown): void {
    this.#values.delete(this.#toChange(name));
  }

  forEach(callback: (value: string, name: string, headers: this) => void, self?: unknown): void {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  /** Sorted by name, with repeats joined. Cookies that are set stay apart, since they may hold commas. */
  entries(): IteratorObject<HeaderPair> {
    const valuesOf = (name: string) => (name === 'set-cookie' ? this.getSetCookie() : [this.get(name) ?? '']);
    return [...this.#values.keys()]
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

  #add(name: string, value: string): void {
    this.#values.set(name, [...(this.#values.get(name) ?? []), value]);
  }

  #toChange(name: unknown): string {
    if (this.#immutable) throw new TypeError('immutable');
    return checkName(name);
  }
}

declareInterface(Headers, (headers) => Object.fromEntries(headers.keys().map((name) => [name, headers.get(name)])));

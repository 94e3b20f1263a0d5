/** Implements `FormData`, and the parsing for `response.formData()`. */
import type { InspectOptions } from 'node:util';
import { Blob, File } from './blob.ts';
import { type Entry, fromMultipart, toMultipart } from './form-data/multipart.ts';
import { decode } from './support/bytes.ts';
import { defineWebInterface, INSPECT } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';

export { toMultipart };

type Arguments = [name: unknown, value: unknown, filename?: unknown];

const toUsvString = (value: unknown) => `${value}`.toWellFormed();

function toEntry(args: Arguments): Entry {
  const [name, value, filename] = args;
  if (args.length < 2) throw new TypeError('FormData: a name and a value are required.');
  if (value instanceof File && filename === undefined) return [toUsvString(name), value];
  if (value instanceof Blob) {
    const lastModified = value instanceof File ? value.lastModified : undefined;
    return [toUsvString(name), new File([value], filename ?? 'blob', { type: value.type, lastModified })];
  }
  if (args.length > 2) throw new TypeError('FormData: a value with a file name must be a Blob.');
  return [toUsvString(name), toUsvString(value)];
}

export class FormData {
  #entries: Entry[] = [];

  constructor(form?: unknown) {
    if (form !== undefined) throw new TypeError('FormData constructor: there are no form elements to read.');
  }

  append(...args: Arguments): void {
    this.#entries.push(toEntry(args));
  }

  set(...args: Arguments): void {
    const entry = toEntry(args);
    const first = this.#entries.findIndex(([entryName]) => entryName === entry[0]);
    this.delete(entry[0]);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entry);
  }

  delete(name: unknown): void {
    this.#entries = this.#entries.filter(([entryName]) => entryName !== `${name}`);
  }

  getAll(name: unknown): Entry[1][] {
    return this.#entries.filter(([entryName]) => entryName === `${name}`).map(([, value]) => value);
  }

  get(name: unknown): Entry[1] | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: unknown): boolean {
    return this.get(name) !== null;
  }

  forEach(callback: (value: Entry[1], name: string, form: this) => void, self?: unknown): void {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  entries(): IteratorObject<Entry> {
    return this.#entries.values().map((entry): Entry => [...entry]);
  }

  keys(): IteratorObject<string> {
    return this.entries().map(([name]) => name);
  }

  values(): IteratorObject<Entry[1]> {
    return this.entries().map(([, value]) => value);
  }

  [Symbol.iterator](): IteratorObject<Entry> {
    return this.entries();
  }

  [INSPECT](_depth: number, options: InspectOptions, inspect: typeof import('node:util').inspect): string {
    const fields = Object.create(null);
    for (const [name, value] of this) fields[name] = name in fields ? [fields[name], value].flat() : value;
    return inspect(fields, options).replace('[Object: null prototype]', 'FormData');
  }
}

defineWebInterface(FormData);

/** `type` must be a normalized media type. */
export function parseForm(bytes: Uint8Array, type: string): FormData {
  const [essence] = type.split(';');
  const isMultipart = essence === 'multipart/form-data';
  if (!isMultipart && essence !== 'application/x-www-form-urlencoded')
    throw new TypeError('Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".');
  const form = new FormData();
  const entries = isMultipart ? fromMultipart(bytes, type) : new (lazy.url().URLSearchParams)(decode(bytes));
  for (const [name, value] of entries) form.append(name, value);
  return form;
}

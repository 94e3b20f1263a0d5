import { service } from '../core/api.ts';
import { Blob, File } from './blob.ts';
import { decode } from './support/bytes.ts';
import { declareInterface } from './support/interfaces.ts';

type Entry = [name: string, value: string | File];

function toEntry(name: unknown, value: unknown, filename: unknown): Entry {
  if (value instanceof File && filename === undefined) return [`${name}`, value];
  if (value instanceof Blob) return [`${name}`, new File([value], filename ?? 'blob', { type: value.type })];
  if (filename !== undefined) throw new TypeError('FormData: a value with a file name must be a Blob.');
  return [`${name}`, `${value}`];
}

export class FormData {
  #entries: Entry[] = [];

  append(name: unknown, value: unknown, filename?: unknown): void {
    this.#entries.push(toEntry(name, value, filename));
  }

  set(name: unknown, value: unknown, filename?: unknown): void {
    const entry = toEntry(name, value, filename);
    const first = this.#entries.findIndex(([known]) => known === entry[0]);
    this.delete(name);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entry);
  }

  delete(name: unknown): void {
    this.#entries = this.#entries.filter(([known]) => known !== `${name}`);
  }

  getAll(name: unknown): Entry[1][] {
    return this.#entries.filter(([known]) => known === `${name}`).map(([, value]) => value);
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
}

declareInterface(FormData, (form) => Object.fromEntries(form));

const withCrlf = (text: string) => text.replace(/\r\n?|\n/g, '\r\n');
const quoted = (text: string) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;

/** The form as a body. The blob's type names the boundary. */
export function toMultipart(form: FormData): Blob {
  const boundary = `----formdata-${decode(service('random', 12).bytes, 'hex')}`;
  const parts = [...form].flatMap(([name, value]) => {
    const start = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrlf(name))}`;
    if (typeof value === 'string') return [start, '\r\n\r\n', withCrlf(value), '\r\n'];
    const type = value.type || 'application/octet-stream';
    return [start, `; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, '\r\n'];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

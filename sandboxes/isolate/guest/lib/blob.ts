import { concat, decode, encode, isArrayBuffer, viewOf } from './support/bytes.ts';
import { invalidType } from './support/errors.ts';
import { declareInterface, pick } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';

/** A blob's own bytes, which must not be changed or handed to a skill. */
export let bytesOf: (blob: Blob) => Uint8Array;

function partToBytes(part: unknown): Uint8Array {
  if (part instanceof Blob) return bytesOf(part);
  return ArrayBuffer.isView(part) || isArrayBuffer(part) ? viewOf(part) : encode(`${part}`);
}

export class Blob {
  readonly #bytes: Uint8Array;
  readonly #type: string;

  static {
    bytesOf = (blob) => blob.#bytes;
  }

  constructor(parts: Iterable<unknown> = [], options?: { type?: string }) {
    if (typeof parts !== 'object' || !parts?.[Symbol.iterator]) throw invalidType('sources', 'a sequence', parts);
    this.#bytes = concat(Array.from(parts, partToBytes));
    const type = `${options?.type ?? ''}`;
    this.#type = /^[ -~]*$/.test(type) ? type.toLowerCase() : '';
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this.#bytes.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }

  async text(): Promise<string> {
    return decode(this.#bytes).replace(/^\ufeff/, '');
  }

  stream() {
    return lazy.webStreams().ReadableStream.from(this.size > 0 ? [this.#bytes.slice()] : []);
  }
}

export class File extends Blob {
  readonly name: string;
  readonly lastModified: number;

  constructor(parts: Iterable<unknown>, name: unknown, options?: { type?: string; lastModified?: number }) {
    if (name === undefined) throw invalidType('fileName', 'specified', name);
    super(parts, options);
    this.name = `${name}`;
    this.lastModified = Number(options?.lastModified ?? Date.now());
  }
}

declareInterface(Blob, (blob) => pick(blob, ['size', 'type']));
declareInterface(File, (file) => pick(file, ['size', 'type', 'name', 'lastModified']));

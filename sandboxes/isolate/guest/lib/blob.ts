/** Implements `Blob` and `File`. */
import type { BlobOptions } from 'node:buffer';
import { asUint8Array, concat, decodeWithoutBom, encode, isBinary } from './support/bytes.ts';
import { invalidTypeError, invalidValueError, requireArguments } from './support/errors.ts';
import { defineWebInterface } from './support/interfaces.ts';
import { lazy } from './support/lazy.ts';

/** Returns a blob's internal bytes, which must not be modified or exposed to a skill. */
export let getBlobBytes: (blob: Blob) => Uint8Array;

function partToBytes(part: unknown, endings: string): Uint8Array {
  if (part instanceof Blob) return getBlobBytes(part);
  if (isBinary(part)) return asUint8Array(part);
  return encode(endings === 'native' ? `${part}`.replaceAll('\r\n', '\n') : `${part}`);
}

export class Blob {
  readonly #bytes: Uint8Array;
  readonly #type: string;

  static {
    getBlobBytes = (blob) => blob.#bytes;
  }

  constructor(parts: Iterable<unknown> = [], options?: BlobOptions | null) {
    if (typeof parts !== 'object' || !parts?.[Symbol.iterator]) throw invalidTypeError('sources', 'a sequence', parts);
    const { endings = 'transparent', type: rawType = '' } = options ?? {};
    if (endings !== 'transparent' && endings !== 'native') throw invalidValueError('options.endings', endings);
    this.#bytes = concat(Array.from(parts, (part) => partToBytes(part, endings)));
    const type = `${rawType}`;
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
    return decodeWithoutBom(this.#bytes);
  }

  stream() {
    const remaining = this.size > 0 ? [this.#bytes.slice()] : [];
    return lazy.bodyStreams().chunksToStream({ next: async () => remaining.pop(), cancel: () => remaining.pop() });
  }
}

export class File extends Blob {
  readonly #name: string;
  readonly #lastModified: number;

  constructor(...args: [parts: Iterable<unknown>, name: unknown, options?: BlobOptions & { lastModified?: unknown }]) {
    const [parts, name, options] = args;
    requireArguments(args, 'fileBits', 'fileName');
    super(parts, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = options?.lastModified === undefined ? Date.now() : Number(options.lastModified) || 0;
  }

  get name(): string {
    return this.#name;
  }

  get lastModified(): number {
    return this.#lastModified;
  }
}

defineWebInterface(Blob, ['size', 'type']);
defineWebInterface(File, ['size', 'type', 'name', 'lastModified']);

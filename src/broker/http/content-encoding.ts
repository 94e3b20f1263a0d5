/** Decompresses a response body piece by piece. */
import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { MB } from '../../units.ts';
import { findHeader, type Header } from './messages.ts';
import type { Reservation, TransferLimits } from './transfer-limits.ts';

const OPTIONS = { chunkSize: 65_536 };
/** Each of these gives all the output that its input so far determines. The search for secrets depends on that. */
const DECODERS = new Map<string, (firstChunk: Buffer) => Transform>([
  ['gzip', () => zlib.createGunzip(OPTIONS)],
  ['x-gzip', () => zlib.createGunzip(OPTIONS)],
  // Some servers send "deflate" without the zlib header, which `fetch` accepts.
  ['deflate', ([first = 0]) => ((first & 0x0f) === 8 ? zlib.createInflate(OPTIONS) : zlib.createInflateRaw(OPTIONS))],
  ['br', () => zlib.createBrotliDecompress(OPTIONS)],
]);
/** The other registered encodings that hide a text. Servers also put names such as `utf-8` in the header. */
const OPAQUE_ENCODING = /^((x-)?compress|zstd|dc[bz]|aes128gcm|exi|pack200-gzip)$/;
/** Each decoder holds a window in the host's memory, and the server chooses how many encodings to stack. */
const MAX_ENCODINGS = 3;
const BROTLI_WINDOW = 16 * MB;
const TOO_LARGE = "A response's body, once decompressed, is larger than";

/** Brotli is decoded but not requested, because a few bytes of it can make the decoder allocate `BROTLI_WINDOW`. */
export const DEFAULT_ACCEPT_ENCODING = 'gzip, deflate';

export interface ContentEncoding {
  /** The encodings that a `Decoder` has to undo, in that order. */
  layers: string[];
  /** Whether the header names nothing else. */
  isKnown: boolean;
  /** Whether the text would still be hidden after decoding. */
  isOpaque: boolean;
}

export function parseContentEncoding(headers: Header[]): ContentEncoding {
  const names = (findHeader(headers, 'content-encoding') ?? '')
    .split(',')
    .map((name) => name.trim().toLowerCase())
    .filter((name) => name && name !== 'identity');
  const layers = names.filter((name) => DECODERS.has(name)).reverse();
  const isOpaque = layers.length > MAX_ENCODINGS || names.some((name) => OPAQUE_ENCODING.test(name));
  return { layers, isKnown: !isOpaque && layers.length === names.length, isOpaque };
}

function keepDecodable(acceptEncoding: string): string {
  const isDecodable = (item: string) => {
    const name = item.replace(/;.*/s, '').trim().toLowerCase();
    return name === 'identity' || DECODERS.has(name);
  };
  return acceptEncoding.split(',').filter(isDecodable).join().trim() || 'identity';
}

/** Makes a request's Accept-Encoding name only what can be decoded. A range of a compressed body cannot be. */
export function acceptOnlyDecodable(headers: Header[]): Header[] {
  const isRange = findHeader(headers, 'range') !== undefined;
  return headers.map(([name, value]) =>
    /^accept-encoding$/i.test(name) ? [name, isRange ? 'identity' : keepDecodable(value)] : [name, value],
  );
}

/** Yields all the output for one chunk, and produces it only as fast as it is taken. */
async function* feed(stream: Transform, chunk: Buffer): AsyncGenerator<Buffer, void> {
  let isDone = false;
  let wake = () => {};
  const onProgress = () => wake();
  stream.on('readable', onProgress).on('close', onProgress);
  stream.write(chunk, () => {
    isDone = true;
    wake();
  });
  for (;;) {
    if (stream.errored) throw stream.errored;
    const output: Buffer | null = stream.read();
    if (output) yield output;
    else if (isDone || stream.destroyed) break;
    else
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
  }
  stream.off('readable', onProgress).off('close', onProgress);
}

/**
 * Works only as fast as it is read, and applies the size limit to the output of every layer, so a decompression bomb
 * costs the host no more than that. A body that lacks its compression trailer is read as far as it goes, as browsers do.
 */
export class Decoder implements Disposable {
  readonly #layers: string[];
  readonly #streams: Transform[] = [];
  readonly #counters: ((output: Buffer) => void)[];
  readonly #memory: Reservation;

  /** Reserves its memory at once, and so may throw. Only Brotli's is large enough to count. */
  constructor(layers: string[], limits: TransferLimits) {
    this.#layers = layers;
    this.#counters = layers.map(() => limits.createCounter(TOO_LARGE));
    this.#memory = limits.reserve();
    this.#memory.add(layers.filter((name) => name === 'br').length * BROTLI_WINDOW);
  }

  async *push(chunk: Buffer, depth = 0): AsyncGenerator<Buffer, void> {
    const create = DECODERS.get(this.#layers[depth] ?? '');
    if (!create) return yield chunk;
    if (chunk.length === 0) return;
    this.#streams[depth] ??= create(chunk).on('error', () => {});
    for await (const output of feed(this.#streams[depth], chunk)) {
      this.#counters[depth]?.(output);
      yield* this.push(output, depth + 1);
    }
  }

  [Symbol.dispose](): void {
    for (const stream of this.#streams) stream.destroy();
    this.#memory[Symbol.dispose]();
  }
}

/** Reads a request's body, so that neither a large one nor a slow one holds the server for long. */
import type { IncomingMessage } from 'node:http';
import { CEILINGS } from '../ceilings.ts';
import { messageOf, SandboxError } from '../errors.ts';
import { FairSemaphore } from '../fair-semaphore.ts';
import { type JsonPath, parseKeepingFloats } from '../json.ts';
import { measureJson } from '../nesting.ts';
import { formatSize, KB, MB } from '../units.ts';
import { Refusal } from './answers.ts';
import type { Pacer } from './pacer.ts';

/** A sender gets this long for each piece, and on the whole must keep up this pace. */
export const PATIENCE_MS = 5000;
const SLOWEST_BYTES_PER_MS = 32;
/** The input of a call over the HTTP API, or the arguments of one over MCP. */
const isInput = (path: Readonly<JsonPath>) => path[0] === 'input' || path.includes('arguments');

const LARGEST_JSON = CEILINGS.inputBytes + MB;
/** To parse a value takes far more time and memory than its few bytes. */
const MOST_VALUES = 50_000;
/** The bodies of one caller's requests that have no answer yet. A small one is bounded by the number of connections instead. */
const MOST_HELD = 256 * MB;
const SMALL = 16 * KB;

const tooMuch = (how: string) =>
  new Refusal(413, 'INVALID_INPUT', `The request's body ${how}.`, 'Send large data as a file, with POST /v1/files.');

export async function* piecesOf(request: IncomingMessage, most: number): AsyncGenerator<Buffer> {
  const tooLarge = () => tooMuch(`is larger than ${formatSize(most)}`);
  if (Number(request.headers['content-length']) > most) throw tooLarge();
  const pieces = request.iterator({ destroyOnReturn: false });
  const begunAt = performance.now();
  for (let bytes = 0; ; ) {
    const late = Promise.withResolvers<undefined>();
    const left = PATIENCE_MS + Math.min(0, begunAt + bytes / SLOWEST_BYTES_PER_MS - performance.now());
    // What has arrived while this process was busy is read before the sender is blamed.
    using _timer = setTimeout(() => setImmediate(late.resolve, undefined), left);
    const next = await Promise.race([pieces.next(), late.promise]).catch(() => undefined);
    if (!next)
      throw new Refusal(408, 'INVALID_INPUT', "The request's body came too slowly, or broke off.", 'Send it again.');
    if (next.done) return;
    bytes += next.value.length;
    if (bytes > most) throw tooLarge();
    yield next.value;
  }
}

export class Bodies {
  readonly #room = FairSemaphore.allowingEach(MOST_HELD);
  readonly #pacer: Pacer;

  constructor(pacer: Pacer) {
    this.#pacer = pacer;
  }

  /** An empty body is an empty object. It counts against its caller's share until it is disposed of. */
  async readJson(request: IncomingMessage, caller: string): Promise<{ value: unknown } & Disposable> {
    const pieces: Buffer[] = [];
    let bytes = 0;
    let permit: Disposable | undefined;
    const release = () => permit?.[Symbol.dispose]();
    try {
      for await (const piece of piecesOf(request, LARGEST_JSON)) {
        pieces.push(piece);
        bytes += piece.length;
        if (bytes <= SMALL) continue;
        release();
        permit = this.#room.tryAcquire(caller, bytes);
        if (!permit)
          throw new SandboxError(
            'OVERLOADED',
            'The server holds too many large inputs already. Nothing was run.',
            'Call again shortly.',
          );
      }
      if (bytes > SMALL) await this.#pacer.turnToParse(caller, bytes);
      const text = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(pieces)).trim() || '{}';
      if (measureJson(text).values > MOST_VALUES) throw tooMuch(`has more than ${MOST_VALUES} values`);
      return { value: parseKeepingFloats(text, isInput), [Symbol.dispose]: release };
    } catch (error) {
      release();
      if (error instanceof SandboxError) throw error;
      throw new SandboxError(
        'INVALID_INPUT',
        `The request's body is not JSON: ${messageOf(error).slice(0, 200)}`,
        'Send JSON, as UTF-8.',
      );
    }
  }
}

/** Reads request bodies, with limits on size and speed so that no client can tie up the server. */
import type { IncomingMessage } from 'node:http';
import { getErrorMessage, invalidInput, SandboxError } from '../errors.ts';
import { FairSemaphore } from '../fair-semaphore.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { type JsonPath, parseKeepingFloats } from '../json.ts';
import { measureJson } from '../json-depth.ts';
import { formatSize, KB, MB } from '../units.ts';
import { HttpError } from './responses.ts';
import type { CallerThrottle } from './throttle.ts';

/** The longest pause between chunks. A client must also average at least MIN_BYTES_PER_MS. */
export const RECEIVE_TIMEOUT_MS = 5000;
const MIN_BYTES_PER_MS = 32;
/** Whether a JSON value is part of a call's input (HTTP API) or arguments (MCP), where numbers must stay exact. */
const isInput = (path: Readonly<JsonPath>) => path[0] === 'input' || path.includes('arguments');

const MAX_JSON_BYTES = HARD_LIMITS.inputBytes + MB;
/** Values are limited too, because parsing many small ones costs far more time and memory than their bytes suggest. */
const MAX_JSON_VALUES = 50_000;
/** The total size of one caller's unanswered requests. Small bodies are limited by the connection limit instead. */
const MAX_BUFFERED_BYTES = 256 * MB;
const SMALL_BODY_BYTES = 16 * KB;

const payloadTooLarge = (problem: string) =>
  new HttpError(413, 'INVALID_INPUT', `The request body ${problem}.`, 'Upload large data with POST /v1/files.');

export async function* readChunks(request: IncomingMessage, maxBytes: number): AsyncGenerator<Buffer> {
  const tooLarge = () => payloadTooLarge(`is larger than ${formatSize(maxBytes)}`);
  if (Number(request.headers['content-length']) > maxBytes) throw tooLarge();
  const chunks = request.iterator({ destroyOnReturn: false });
  const startedAt = performance.now();
  for (let bytes = 0; ; ) {
    const timeout = Promise.withResolvers<undefined>();
    const remainingMs = RECEIVE_TIMEOUT_MS + Math.min(0, startedAt + bytes / MIN_BYTES_PER_MS - performance.now());
    // setImmediate lets data that arrived while the event loop was busy be read before the request times out.
    using _timer = setTimeout(() => setImmediate(timeout.resolve, undefined), remainingMs);
    const next = await Promise.race([chunks.next(), timeout.promise]).catch(() => undefined);
    if (!next) throw new HttpError(408, 'INVALID_INPUT', 'The request body was too slow or cut off.', 'Send it again.');
    if (next.done) return;
    bytes += next.value.length;
    if (bytes > maxBytes) throw tooLarge();
    yield next.value;
  }
}

export class BodyReader {
  readonly #bufferedBytes = FairSemaphore.withPerCallerLimit(MAX_BUFFERED_BYTES);
  readonly #throttle: CallerThrottle;

  constructor(throttle: CallerThrottle) {
    this.#throttle = throttle;
  }

  /** An empty body is read as `{}`. The body counts toward the caller's memory limit until the result is disposed. */
  async readJson(request: IncomingMessage, caller: string): Promise<{ value: unknown } & Disposable> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    let permit: Disposable | undefined;
    const release = () => permit?.[Symbol.dispose]();
    try {
      for await (const chunk of readChunks(request, MAX_JSON_BYTES)) {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes <= SMALL_BODY_BYTES) continue;
        release();
        permit = this.#bufferedBytes.tryAcquire(caller, bytes);
        if (!permit) throw new SandboxError('OVERLOADED', 'Too many large inputs are in progress.', 'Retry shortly.');
      }
      if (bytes > SMALL_BODY_BYTES) await this.#throttle.waitToParse(caller, bytes);
      const text = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)).trim() || '{}';
      if (measureJson(text).values > MAX_JSON_VALUES) throw payloadTooLarge(`has more than ${MAX_JSON_VALUES} values`);
      return { value: parseKeepingFloats(text, isInput), [Symbol.dispose]: release };
    } catch (error) {
      release();
      if (error instanceof SandboxError) throw error;
      throw invalidInput(`The request body is not JSON: ${getErrorMessage(error).slice(0, 200)}`, 'Send UTF-8 JSON.');
    }
  }
}

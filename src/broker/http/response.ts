/**
 * Passes a response on to a skill, within the size limit and without any secret that it echoes. A response that has
 * no secret keeps its bytes, unless the client has asked the broker to decompress it.
 */
import { SandboxError } from '../../errors.ts';
import type { Redactor } from '../../redaction.ts';
import { Decoder, parseContentEncoding } from './content-encoding.ts';
import { findHeader, type Header, type IncomingResponse, omitHeaders } from './messages.ts';
import type { TransferLimits } from './transfer-limits.ts';

export interface ResponseContext {
  redactor: Redactor;
  limits: TransferLimits;
  /** Records why a response cannot be passed on, and returns the error for the client. */
  withhold(reason: string): Error;
}

type Chunks = AsyncIterable<Buffer>;
type Response = IncomingResponse<Chunks>;
type Content = Pick<IncomingResponse, 'headers' | 'body'>;

const TOO_LARGE = "A response's body is larger than";
/** How long the start of a body is held back, to learn whether its length and encoding can stay. */
const PREVIEW_MS = 500;

async function* decode(chunks: Chunks, opened: Decoder) {
  using decoder = opened;
  for await (const chunk of chunks) yield* decoder.push(chunk);
}

async function* redact(chunks: Chunks, redactor: Redactor, { keepsLength = false } = {}): AsyncGenerator<Buffer, void> {
  const redaction = redactor.createStream({ keepsLength, hidesPrefixes: true });
  for await (const chunk of chunks) {
    const clean = redaction.push(chunk);
    if (clean.length > 0) yield clean;
  }
  const rest = redaction.flush();
  if (rest.length > 0) yield rest;
}

/** Decompression and redaction both change the body's length. */
function rewrite(headers: Header[], body: Chunks, layers: string[], context: ResponseContext): Content {
  const stale = layers.length > 0 ? /^content-(length|encoding)$/i : /^content-length$/i;
  const decoded = decode(body, new Decoder(layers, context.limits));
  return { headers: omitHeaders(headers, stale), body: redact(decoded, context.redactor) };
}

/** Passes on each compressed chunk once all that it decodes to is known to be no part of a secret. */
async function* passUntilSecret(chunks: Chunks, layers: string[], context: ResponseContext) {
  const scanner = context.redactor.createScanner();
  using decoder = new Decoder(layers, context.limits);
  using memory = context.limits.reserve();
  /** `end` is the number of decoded bytes at the chunk's end. */
  const held: { chunk: Buffer; end: number }[] = [];
  let end = 0;
  for await (const chunk of chunks) {
    for await (const output of decoder.push(chunk)) {
      if (scanner.push(output)) throw context.withhold('its compressed body has a secret after the part that was sent');
      end += output.length;
    }
    memory.addPiece(chunk);
    held.push({ chunk, end });
    const firstUnclear = held.findIndex((entry) => entry.end > end - scanner.pendingBytes);
    if (firstUnclear === 0) continue;
    for (const entry of held.splice(0, firstUnclear < 0 ? held.length : firstUnclear)) yield entry.chunk;
    memory[Symbol.dispose]();
    for (const entry of held) memory.addPiece(entry.chunk);
  }
  for (const entry of held) yield entry.chunk;
}

/** Reads ahead for a short time. `body` still gives every chunk. */
async function preview(chunks: AsyncGenerator<Buffer, void>, { limits }: ResponseContext) {
  const memory = limits.reserve();
  const timeout = Promise.withResolvers<undefined>();
  using _timer = setTimeout(() => timeout.resolve(undefined), PREVIEW_MS);
  const start: Buffer[] = [];
  let next: ReturnType<typeof chunks.next>;
  for (let hasRoom = true; ; ) {
    next = chunks.next();
    // An error is left for the body's reader.
    const settled = next.catch(() => undefined);
    const read = hasRoom ? await Promise.race([timeout.promise, settled]) : undefined;
    if (!read || read.done) break;
    start.push(read.value);
    hasRoom = memory.hasRoomAfter(read.value);
  }
  async function* body() {
    {
      using _memory = memory;
      yield* start.splice(0);
    }
    const { done, value } = await next;
    if (!done) yield value;
    yield* chunks;
  }
  return { start, body: body() };
}

async function hasSecret(chunks: Buffer[], layers: string[], context: ResponseContext): Promise<boolean> {
  const scanner = context.redactor.createScanner();
  using decoder = new Decoder(layers, context.limits);
  try {
    for (const chunk of chunks) for await (const output of decoder.push(chunk)) if (scanner.push(output)) return true;
    return false;
  } catch (error) {
    if (error instanceof SandboxError) throw error;
    throw context.withhold('its body cannot be decompressed, so it cannot be searched for secrets');
  }
}

async function filterContent({ headers, body }: Response, decompress: boolean, context: ResponseContext) {
  const { layers, isKnown, isOpaque } = parseContentEncoding(headers);
  const { redactor, limits } = context;
  const raw = limits.limit(body, TOO_LARGE);
  if (decompress && isKnown && (layers.length > 0 || redactor.size > 0)) return rewrite(headers, raw, layers, context);
  if (redactor.size === 0) return { headers, body: raw };
  if (isOpaque) throw context.withhold('its Content-Encoding is one that cannot be searched for secrets');

  const hasLength = findHeader(headers, 'content-length') !== undefined;
  const isEventStream = /^text\/event-stream/i.test(findHeader(headers, 'content-type') ?? '');
  if (isEventStream || (layers.length === 0 && !hasLength)) return rewrite(headers, raw, layers, context);

  const previewed = await preview(raw, context);
  if (await hasSecret(previewed.start, layers, context)) return rewrite(headers, previewed.body, layers, context);
  // The headers now promise this length and encoding, so a later secret cannot become its placeholder.
  const checked = layers.length > 0 ? passUntilSecret(previewed.body, layers, context) : previewed.body;
  return { headers, body: redact(checked, redactor, { keepsLength: true }) };
}

export function redactHead({ status, statusText, headers }: IncomingResponse<unknown>, redactor: Redactor) {
  const clean = (text: string, encoding: BufferEncoding = 'latin1') =>
    redactor.redactBytes(Buffer.from(text, encoding)).toString(encoding);
  return {
    status,
    statusText: clean(statusText, 'utf8'),
    headers: headers.map(([name, value]): Header => [clean(name), clean(value)]),
  };
}

export async function filterResponse(
  response: Response,
  { method, decompress = false }: { method: string; decompress?: boolean },
  context: ResponseContext,
): Promise<IncomingResponse> {
  const hasBody = method !== 'HEAD' && ![204, 304].includes(response.status);
  const { headers, body }: Content = hasBody
    ? await filterContent(response, decompress, context)
    : { ...response, body: redact(context.limits.limit(response.body, TOO_LARGE), context.redactor) };
  return { ...redactHead({ ...response, headers }, context.redactor), body };
}

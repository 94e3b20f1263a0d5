/** The SDK's stdio transport, with its JSON parser replaced by one that keeps numbers exact. */
import { PassThrough } from 'node:stream';
import { ProtocolErrorCode, parseJSONRPCMessage } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { getErrorMessage, tryOrUndefined } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { decodeUtf8, parseJson, parseKeepingFloats } from '../json.ts';
import { formatSize } from '../units.ts';
import { protectArguments } from './arguments.ts';

/** A longer message closes the connection. At twice the input limit, most oversized inputs get an error instead. */
const MAX_MESSAGE_BYTES = 2 * HARD_LIMITS.inputBytes;

async function* readLines(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let [chunks, bytes]: [Buffer[], number] = [[], 0];
  for await (let chunk of input) {
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n')) {
      yield Buffer.concat([...chunks, chunk.subarray(0, end)]);
      [chunks, bytes, chunk] = [[], 0, chunk.subarray(end + 1)];
    }
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_MESSAGE_BYTES) throw new Error(`A message is larger than ${formatSize(MAX_MESSAGE_BYTES)}.`);
  }
}

/** Returns the id of a request that the exact parser rejected but that is otherwise valid JSON. */
function findRequestId(line: Buffer): string | number | undefined {
  const { id, method } = tryOrUndefined(() => parseJson(String(line))) ?? {};
  return method && ['string', 'number'].includes(typeof id) ? id : undefined;
}

export class ExactStdioTransport extends StdioServerTransport {
  #isClosed = false;

  constructor() {
    // The SDK handles the output. It gets an empty input stream, because this class reads stdin itself.
    super(new PassThrough(), process.stdout);
  }

  override async start(): Promise<void> {
    await super.start();
    this.#read()
      .catch((error) => this.#isClosed || this.onerror?.(error))
      .finally(() => this.close());
  }

  override close(): Promise<void> {
    this.#isClosed = true;
    process.stdin.destroy();
    return super.close();
  }

  async #read(): Promise<void> {
    for await (const line of readLines(process.stdin))
      await this.#receive(line).catch((error) => this.onerror?.(error));
  }

  async #receive(line: Buffer): Promise<void> {
    let message: unknown;
    try {
      message = parseKeepingFloats(decodeUtf8(line), (path) => path.includes('arguments'));
    } catch (error) {
      const id = findRequestId(line);
      const refusal = { code: ProtocolErrorCode.ParseError, message: `${getErrorMessage(error)} Nothing was run.` };
      return id === undefined ? undefined : this.send({ jsonrpc: '2.0', id, error: refusal });
    }
    protectArguments(message);
    this.onmessage?.(parseJSONRPCMessage(message));
  }
}

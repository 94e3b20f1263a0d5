/**
 * Relays an accepted WebSocket, with the size limit on each direction. Its messages are read only if the call has a
 * secret or an observer. Otherwise its bytes pass unchanged.
 */
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import type { IncomingResponse, OutgoingRequest } from './messages.ts';
import { type ResponseContext, redactHead } from './response.ts';
import { isControl, MAX_CONTROL_BYTES, OPCODE, readMessages, writeFrame } from './websocket-frames.ts';

interface WebSocketContext extends ResponseContext {
  inject(message: Buffer): Buffer;
}

type Client = NonNullable<OutgoingRequest['webSocket']>;
type Chunks = AsyncIterable<Buffer>;

const CLOSE_CODE_BYTES = 2;
/** One chunk can hold many thousands of messages, and other calls must not wait for them all. */
const MESSAGES_PER_TURN = 256;

async function* readFairly(frames: Chunks, { limits }: WebSocketContext) {
  let count = 0;
  for await (const message of readMessages(frames, () => limits.reserve())) {
    yield message;
    if (++count % MESSAGES_PER_TURN === 0) await setImmediate();
  }
}

async function* filterSent(frames: Chunks, { onMessage }: Client, context: WebSocketContext) {
  for await (const { opcode, payload } of readFairly(frames, context)) {
    onMessage?.(payload);
    yield writeFrame({ opcode, payload: isControl(opcode) ? payload : context.inject(payload) }, 'client');
  }
}

async function* filterReceived(frames: Chunks, context: WebSocketContext) {
  const { redactor, withhold } = context;
  const scanner = redactor.createScanner();
  for await (const message of readFairly(frames, context)) {
    const { opcode } = message;
    let payload = redactor.redactBytes(message.payload);
    // A placeholder may be longer than its value, and then not fit.
    if (isControl(opcode) && payload.length > MAX_CONTROL_BYTES)
      payload = payload.subarray(0, opcode === OPCODE.close ? CLOSE_CODE_BYTES : 0);
    // A message cannot wait for the next one, which the server may send only after the client's answer.
    if (!isControl(opcode) && scanner.push(payload)) throw withhold('a secret is split over its WebSocket messages');
    yield writeFrame({ opcode, payload }, 'server');
  }
}

export function relayWebSocket(
  response: IncomingResponse<unknown> & { socket: Duplex },
  client: Client,
  context: WebSocketContext,
): IncomingResponse {
  const { socket } = response;
  const { limits, redactor } = context;
  const hasSecrets = redactor.size > 0;
  const sent = limits.limit(client.frames, 'What the skill sent over a WebSocket is more than');
  const received = limits.limit(socket, 'What the skill received over a WebSocket is more than');
  // An error destroys the socket, and so reaches the reader of the other direction.
  pipeline(hasSecrets || client.onMessage ? filterSent(sent, client, context) : sent, socket).catch(() => {});
  return { ...redactHead(response, redactor), body: hasSecrets ? filterReceived(received, context) : received };
}

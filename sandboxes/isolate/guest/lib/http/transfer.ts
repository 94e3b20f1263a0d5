/** Sends one `http` request to the host, and pulls the response's body as fast as the skill reads it. */
import type { ResponseHead } from '../../../../../src/backends/isolate/protocol.ts';
import { type BridgeResult, nextTick } from '../../core/api.ts';
import { type Exchange, type OutgoingRequest, startExchange } from '../fetch/exchange.ts';
import { toBuffer } from '../support/bytes.ts';
import { systemError, toSocketError } from './errors.ts';
import { type IncomingMessage, READ_EVENT } from './incoming.ts';
import { getDestination, resetIdleTimer, type Socket } from './socket.ts';

type Part = BridgeResult<{ ended: boolean }>;

/** Mimics the `data` listener of Node's parser. node-fetch 2 detects a truncated body by checking for it. */
const parsing = () => {};

/** Any failure destroys the socket, and destroying the socket aborts the request. */
export function transfer(
  socket: Socket,
  { path, ...outgoing }: Omit<OutgoingRequest, 'url'> & { path: string },
  respond: (head: ResponseHead) => IncomingMessage,
): void {
  const destination = getDestination(socket);
  const fail = (error: Error) => void socket.destroy(toSocketError(error, destination));
  let exchange: Exchange;
  try {
    if (!destination.origin) throw systemError('ENOTFOUND', destination);
    exchange = startExchange({ ...outgoing, url: destination.origin + path });
  } catch (error) {
    fail(error as Error);
    return;
  }
  let isPulling = true;

  /** Runs `callback` in a new tick, so that an error in a listener is an uncaught exception and not a rejection. */
  function onResult<Value>(pending: Promise<Value>, callback: (value: Value) => void): void {
    const handleResult = (value: Value) => {
      if (socket.destroyed) return;
      resetIdleTimer(socket);
      callback(value);
    };
    pending.then((value) => nextTick(() => handleResult(value)), fail);
  }

  function pull(response: IncomingMessage): void {
    if (isPulling || response.complete || socket.destroyed) return;
    isPulling = true;
    onResult(exchange.pull(), (part) => deliver(response, part));
  }

  function deliver(response: IncomingMessage, { bytes, value: { ended } }: Part): void {
    const hasRoom = bytes.length === 0 || socket.destroyed || response.push(toBuffer(bytes));
    isPulling = false;
    if (ended) {
      response.complete = true;
      socket.off('data', parsing);
      response.push(null);
    } else if (hasRoom || response.readableLength < response.readableHighWaterMark) pull(response);
  }

  socket.on('data', parsing).once('close', exchange.abort);
  onResult(exchange.head, (part) => {
    const response = respond(part.value);
    socket.on(READ_EVENT, () => pull(response));
    deliver(response, part);
  });
}

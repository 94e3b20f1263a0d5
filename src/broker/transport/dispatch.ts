/** Sends one request with undici. Its higher-level methods cannot both upgrade a connection and return a refusal. */
import { addAbortListener } from 'node:events';
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { findHeader, toHeaders, type UpstreamResponse } from '../http/messages.ts';

/** No other transfer encoding is ever asked for. undici would not undo it, so it would hide a secret from the search. */
const PLAIN_TRANSFER = /^(chunked|identity|[\s,])*$/i;

const readRawHeaders = ({ rawHeaders }: Dispatcher.DispatchController) =>
  toHeaders((rawHeaders as Buffer[]).map((part) => part.toString('latin1')));

export function dispatch(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  signal: AbortSignal,
): Promise<UpstreamResponse> {
  const { promise, resolve, reject } = Promise.withResolvers<UpstreamResponse>();
  let controller: Dispatcher.DispatchController | undefined;
  let remainingBytes = Number.NaN;
  const body = new Readable({
    highWaterMark: 65_536,
    read: () => controller?.resume(),
    destroy(error, done) {
      listener[Symbol.dispose]();
      if (!body.readableEnded) controller?.abort(error ?? new Error('the response was closed'));
      done(error);
    },
  }).on('error', reject);
  const listener = addAbortListener(signal, () => body.destroy(signal.reason));

  dispatcher.dispatch(options, {
    onRequestStart(started) {
      controller = started;
      if (signal.aborted) started.abort(signal.reason);
    },
    onRequestUpgrade(upgraded, status, _headers, socket) {
      controller = undefined;
      socket.on('error', () => {}).once('close', () => body.destroy());
      body.once('close', () => socket.destroy());
      if (body.destroyed) socket.destroy();
      const headers = readRawHeaders(upgraded);
      if (findHeader(headers, 'upgrade')?.trim().toLowerCase() === options.upgrade)
        resolve({ status, statusText: 'Switching Protocols', headers, body: socket, socket });
      else body.destroy(new Error('it switched to a protocol other than WebSocket'));
    },
    onResponseStart(started, status, _headers, statusText = '') {
      if (status < 200) return;
      const headers = readRawHeaders(started);
      remainingBytes = Number(findHeader(headers, 'content-length'));
      if (PLAIN_TRANSFER.test(findHeader(headers, 'transfer-encoding') ?? ''))
        resolve({ status, statusText, headers, body });
      else body.destroy(new Error('it answered with a Transfer-Encoding other than chunked'));
    },
    onResponseData(started, chunk) {
      remainingBytes -= chunk.length;
      // Paused at the last byte, undici would take the end of the connection for a truncated response.
      if (!body.push(chunk) && remainingBytes !== 0) started.pause();
    },
    onResponseEnd() {
      controller = undefined;
      body.push(null);
    },
    onResponseError: (_controller, error) => void body.destroy(error),
  });
  return promise;
}

/** Sends one request with undici. Its higher-level methods cannot both upgrade a connection and return a refusal. */
import { addAbortListener } from 'node:events';
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { toHeaders, type UpstreamResponse } from '../http/messages.ts';

const readRawHeaders = ({ rawHeaders }: Dispatcher.DispatchController) =>
  toHeaders((rawHeaders as Buffer[]).map((part) => part.toString('latin1')));

export function dispatch(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  signal: AbortSignal,
): Promise<UpstreamResponse> {
  const { promise, resolve, reject } = Promise.withResolvers<UpstreamResponse>();
  let controller: Dispatcher.DispatchController | undefined;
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
      resolve({ status, statusText: 'Switching Protocols', headers: readRawHeaders(upgraded), body: socket, socket });
    },
    onResponseStart(started, status, _headers, statusText = '') {
      if (status >= 200) resolve({ status, statusText, headers: readRawHeaders(started), body });
    },
    onResponseData(started, chunk) {
      if (!body.push(chunk)) started.pause();
    },
    onResponseEnd() {
      controller = undefined;
      body.push(null);
    },
    onResponseError: (_controller, error) => void body.destroy(error),
  });
  return promise;
}

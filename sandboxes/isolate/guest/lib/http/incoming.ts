/** Implements `http.IncomingMessage`, the response to a request. */
import { Readable } from 'node:stream';
import { nextTick } from '../../core/api.ts';
import type { OutgoingMessage } from './outgoing.ts';
import type { Socket } from './socket.ts';

/** Emitted on the socket when the response is ready for more of its body. */
export const READ_EVENT = Symbol('wants more');

export class IncomingMessage extends Readable {
  socket: Socket | undefined;
  req: OutgoingMessage | undefined;
  /** The host's client uses only HTTP/1.1. */
  httpVersion = '1.1';
  httpVersionMajor = 1;
  httpVersionMinor = 1;
  statusCode: number | null = null;
  statusMessage: string | null = null;
  headers: Record<string, string | string[]> = {};
  headersDistinct: Record<string, string[]> = {};
  rawHeaders: string[] = [];
  trailers = {};
  trailersDistinct = {};
  rawTrailers = [];
  url = '';
  method = null;
  complete = false;
  aborted = false;

  constructor(socket?: Socket) {
    super();
    this.socket = socket;
  }

  get connection(): Socket | undefined {
    return this.socket;
  }

  setTimeout(ms: number, callback?: () => void): this {
    if (callback) this.on('timeout', callback);
    this.socket?.setTimeout(ms);
    return this;
  }

  override _read(): void {
    this.socket?.emit(READ_EVENT);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.readableEnded || !this.complete) {
      this.aborted = true;
      this.emit('aborted');
      this.socket?.destroy(error);
    }
    // As in Node, a truncated response emits `error` only if there is a listener for it.
    nextTick(() => done(this.listenerCount('error') > 0 ? error : null));
  }
}

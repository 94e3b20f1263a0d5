/** Buffers the body of an `http` request, because the broker needs all of it to substitute secrets. */
import { setImmediate } from 'node:timers';
import { call, nextTick } from '../../core/api.ts';
import { concat } from '../support/bytes.ts';
import type { OutgoingMessage, Sink } from './outgoing.ts';
import { resetIdleTimer, type Socket } from './socket.ts';
import { rejectUnsupportedRequest, type Target } from './target.ts';

/** The part of a `ClientRequest` that its upload uses. */
type UploadingRequest = OutgoingMessage & Pick<Target, 'host' | 'method' | 'path'> & { socket: Socket | null };

/** Node sends no body for these methods unless a header announces one. */
const METHODS_WITHOUT_BODY = /^(GET|HEAD|DELETE|OPTIONS|TRACE)$/;

export class Upload implements Sink {
  readonly #request: UploadingRequest;
  readonly #chunks: Uint8Array[] = [];
  #size = 0;
  /** At this size the request is complete, even if `end` is never called. */
  #declaredLength = Infinity;
  #send: ((body: Uint8Array) => void) | undefined;
  #isSent = false;
  #onSent: (() => void) | undefined;

  constructor(request: UploadingRequest) {
    this.#request = request;
  }

  open(): void {
    const request = this.#request;
    rejectUnsupportedRequest(request);
    const length = request.getHeader('content-length');
    if (length !== undefined) this.#declaredLength = Number(length);
    else if (METHODS_WITHOUT_BODY.test(request.method) && !request.hasHeader('transfer-encoding'))
      this.#declaredLength = 0;
    // The host does not wait for `100 Continue`, so the skill is told to continue right away.
    if (/100-continue/i.test(String(request.getHeader('expect'))))
      setImmediate(() => request.destroyed || request.emit('continue'));
    this.#scheduleSend();
  }

  write(bytes: Uint8Array): boolean {
    if (this.#request.socket) resetIdleTimer(this.#request.socket);
    // The host rejects a body over the limit, so drop the rest and apply backpressure to its source.
    if (this.#size > call.launch.bodyLimit) return false;
    if (this.#isSent) return true;
    this.#chunks.push(bytes);
    this.#size += bytes.length;
    if (this.#isComplete) this.#scheduleSend();
    return true;
  }

  end(sent: () => void): void {
    this.#onSent = sent;
    nextTick(() => this.#sendIfComplete());
  }

  onComplete(send: (body: Uint8Array) => void): void {
    this.#send = send;
    this.#sendIfComplete();
  }

  get #isComplete(): boolean {
    return this.#onSent !== undefined || this.#size >= this.#declaredLength || this.#size > call.launch.bodyLimit;
  }

  /** Deferred, because more writes may follow if the script computed Content-Length in characters instead of bytes. */
  #scheduleSend(): void {
    setImmediate(() => this.#sendIfComplete());
  }

  #sendIfComplete(): void {
    if (!this.#send || !this.#isComplete || this.#request.socket?.destroyed) return;
    if (!this.#isSent) {
      this.#isSent = true;
      this.#send(concat(this.#chunks.splice(0)));
    }
    const onSent = this.#onSent;
    this.#onSent = undefined;
    onSent?.();
  }
}

/** Gathers the body of a request, because the host must see all of it to put secrets in. */
import { setImmediate } from 'node:timers';
import { call, nextTick } from '../../core/api.ts';
import { concat } from '../support/bytes.ts';
import type { OutgoingMessage, Sink } from './outgoing.ts';
import { resetIdleTimer, type Socket } from './socket.ts';
import { rejectUnsupportedRequest, type Target } from './target.ts';

/** The part of a `ClientRequest` that its upload uses. */
type UploadingRequest = OutgoingMessage & Pick<Target, 'host' | 'method' | 'path'> & { socket: Socket | null };

/** Node gives these no body unless the headers announce one. */
const METHODS_WITHOUT_BODY = /^(GET|HEAD|DELETE|OPTIONS|TRACE)$/;

export class Upload implements Sink {
  readonly #request: UploadingRequest;
  readonly #chunks: Uint8Array[] = [];
  #size = 0;
  /** The size at which the request is whole even if it is never ended. */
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
    // The server is not asked first, so nothing stands in the way of the body.
    if (/100-continue/i.test(String(request.getHeader('expect'))))
      setImmediate(() => request.destroyed || request.emit('continue'));
    this.#scheduleSend();
  }

  write(bytes: Uint8Array): boolean {
    if (this.#request.socket) resetIdleTimer(this.#request.socket);
    // The host refuses a body past its limit, so the rest of one is not kept, and its source is told to wait.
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

  /** Not at once, since more writes may follow a length that was counted in characters. */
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

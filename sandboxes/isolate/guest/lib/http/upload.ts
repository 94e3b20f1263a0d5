/** Gathers the body of a request, because the host must see all of it to put secrets in. */
import { setImmediate } from 'node:timers';
import { call, nextTick } from '../../core/api.ts';
import { concat } from '../support/bytes.ts';
import type { Sink } from './outgoing.ts';
import type { ClientRequest } from './request.ts';
import { touch } from './socket.ts';
import { refuseWhatHostDecides } from './target.ts';

/** Node gives these no body unless the headers announce one. */
const USUALLY_BODILESS = /^(GET|HEAD|DELETE|OPTIONS|TRACE)$/;

export class Upload implements Sink {
  readonly #request: ClientRequest;
  readonly #chunks: Uint8Array[] = [];
  #size = 0;
  /** The size at which the request is whole even if it is never ended. */
  #announced = Infinity;
  #send: ((body: Uint8Array) => void) | undefined;
  #isSent = false;
  #ended: (() => void) | undefined;

  constructor(request: ClientRequest) {
    this.#request = request;
  }

  open(): void {
    const request = this.#request;
    refuseWhatHostDecides(request);
    const length = request.getHeader('content-length');
    if (length !== undefined) this.#announced = Number(length);
    else if (USUALLY_BODILESS.test(request.method) && !request.hasHeader('transfer-encoding')) this.#announced = 0;
    // The server is not asked first, so nothing stands in the way of the body.
    if (/100-continue/i.test(String(request.getHeader('expect'))))
      setImmediate(() => request.destroyed || request.emit('continue'));
    this.#checkSoon();
  }

  write(bytes: Uint8Array): boolean {
    if (this.#request.socket) touch(this.#request.socket);
    // The host refuses a body past its limit, so the rest of one is not kept, and its source is told to wait.
    if (this.#size > call.launch.bodyLimit) return false;
    if (this.#isSent) return true;
    this.#chunks.push(bytes);
    this.#size += bytes.length;
    if (this.#isWhole) this.#checkSoon();
    return true;
  }

  end(sent: () => void): void {
    this.#ended = sent;
    nextTick(() => this.#check());
  }

  whenWhole(send: (body: Uint8Array) => void): void {
    this.#send = send;
    this.#check();
  }

  get #isWhole(): boolean {
    return this.#ended !== undefined || this.#size >= this.#announced || this.#size > call.launch.bodyLimit;
  }

  /** Not at once, since more writes may follow a length that was counted in characters. */
  #checkSoon(): void {
    setImmediate(() => this.#check());
  }

  #check(): void {
    if (!this.#send || !this.#isWhole || this.#request.socket?.destroyed) return;
    if (!this.#isSent) {
      this.#isSent = true;
      this.#send(concat(this.#chunks.splice(0)));
    }
    const ended = this.#ended;
    this.#ended = undefined;
    ended?.();
  }
}

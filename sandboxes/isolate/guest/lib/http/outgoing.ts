/** Implements `http.OutgoingMessage`, a request's headers and body. As in Node, it is a Stream but not a Writable. */
import { Stream } from 'node:stream';
import { nextTick, notProvided } from '../../core/api.ts';
import { encode } from '../support/bytes.ts';
import { codedError, invalidTypeError, validateString } from '../support/errors.ts';
import { type HeaderValue, validateHeaderName, validateHeaderValue } from './headers.ts';

type Done = (error?: Error | null) => void;

const headersSentError = (verb: string) =>
  codedError(Error, 'ERR_HTTP_HEADERS_SENT', `Cannot ${verb} headers after they are sent to the client`);
const destroyedError = () =>
  codedError(Error, 'ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed');
const writeAfterEndError = () => codedError(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end');

function toHeaderKey(name: unknown): string {
  validateString('name', name);
  return name.toLowerCase();
}

/** Returns a copy, because chunks are buffered until the body is complete. */
function toBytes(chunk: unknown, encoding: unknown): Uint8Array {
  if (chunk === null) throw codedError(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
  if (typeof chunk === 'string') return encode(chunk, typeof encoding === 'string' ? encoding : 'utf8');
  if (chunk instanceof Uint8Array) return new Uint8Array(chunk);
  throw invalidTypeError('chunk', 'of type string or an instance of Buffer or Uint8Array', chunk);
}

/** Receives what is written to a message. */
export interface Sink {
  /** Called once the headers are final. */
  open(): void;
  /** Returns false to apply backpressure. */
  write(bytes: Uint8Array): boolean;
  /** Calls `sent` once the message has been passed to the host. */
  end(sent: () => void): void;
}

export let setSink: (message: OutgoingMessage, sink: Sink) => void;

export class OutgoingMessage extends Stream {
  writable = true;
  destroyed = false;
  /** Whether `end` has been called. */
  finished = false;
  writableFinished = false;
  readonly writableLength = 0;
  readonly writableNeedDrain = false;
  readonly writableHighWaterMark = 65_536;
  readonly writableObjectMode = false;
  /** Keyed by the lower-case name. */
  readonly #headers = new Map<string, [name: string, value: HeaderValue]>();
  #headersSent = false;
  #sink: Sink | undefined;

  static {
    setSink = (message, sink) => {
      message.#sink = sink;
    };
  }

  get headersSent(): boolean {
    return this.#headersSent;
  }

  get writableEnded(): boolean {
    return this.finished;
  }

  setHeader(name: string, value: HeaderValue): this {
    if (this.#headersSent) throw headersSentError('set');
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), [name, value]);
    return this;
  }

  setHeaders(headers: Map<string, HeaderValue> | Headers): this {
    if (this.#headersSent) throw headersSentError('set');
    if (typeof headers?.get !== 'function' || typeof headers.keys !== 'function')
      throw invalidTypeError('headers', 'an instance of Headers or Map', headers);
    for (const name of headers.keys()) this.setHeader(name, headers.get(name) as HeaderValue);
    return this;
  }

  appendHeader(name: string, value: HeaderValue): this {
    if (this.#headersSent) throw headersSentError('append');
    validateHeaderName(name);
    validateHeaderValue(name, value);
    const existing = this.#headers.get(name.toLowerCase());
    return existing ? this.setHeader(existing[0], [existing[1], value].flat()) : this.setHeader(name, value);
  }

  removeHeader(name: string): void {
    const key = toHeaderKey(name);
    if (this.#headersSent) throw headersSentError('remove');
    this.#headers.delete(key);
  }

  getHeader(name: string): HeaderValue | undefined {
    return this.#headers.get(toHeaderKey(name))?.[1];
  }

  hasHeader(name: string): boolean {
    return this.#headers.has(toHeaderKey(name));
  }

  getHeaderNames(): string[] {
    return [...this.#headers.keys()];
  }

  getRawHeaderNames(): string[] {
    return Array.from(this.#headers.values(), ([name]) => name);
  }

  getHeaders(): Record<string, HeaderValue> {
    const entries = Array.from(this.#headers, ([key, [, value]]) => [key, value]);
    return Object.setPrototypeOf(Object.fromEntries(entries), null);
  }

  flushHeaders(): void {
    this.#open();
  }

  addTrailers(): never {
    throw notProvided('Sending HTTP trailers');
  }

  /** These do nothing, because all writes are already buffered until the body is complete. */
  cork(): void {}
  uncork(): void {}

  write(chunk: unknown, encoding?: string | Done, callback?: Done): boolean {
    const done = typeof encoding === 'function' ? encoding : callback;
    const bytes = toBytes(chunk, encoding);
    if (this.finished || this.destroyed) {
      this.#failWrite(this.finished ? writeAfterEndError() : destroyedError(), done);
      return false;
    }
    const hasRoom = this.#open().write(bytes);
    if (done) nextTick(() => done(null));
    return hasRoom;
  }

  end(...args: unknown[]): this {
    const done = args.find((arg) => typeof arg === 'function') as Done | undefined;
    const [chunk, encoding] = args[0] === done ? [] : args;
    if (this.finished) {
      if (chunk) this.#failWrite(writeAfterEndError(), done);
      else if (this.writableFinished)
        done?.(codedError(Error, 'ERR_STREAM_ALREADY_FINISHED', 'Cannot call end after a stream was finished'));
      else if (done) this.once('finish', done);
      return this;
    }
    const bytes = chunk ? toBytes(chunk, encoding) : undefined;
    const sink = this.#open();
    if (bytes) sink.write(bytes);
    if (done) this.once('finish', done);
    this.finished = true;
    sink.end(() => {
      this.writableFinished = true;
      this.emit('finish');
    });
    return this;
  }

  #open(): Sink {
    if (!this.#sink) throw codedError(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'Only a request can be written to');
    if (!this.#headersSent) {
      this.#sink.open();
      this.#headersSent = true;
    }
    return this.#sink;
  }

  #failWrite(error: Error, done: Done | undefined): void {
    const shouldEmit = !this.destroyed;
    nextTick(() => {
      done?.(error);
      if (shouldEmit) this.emit('error', error);
    });
  }
}

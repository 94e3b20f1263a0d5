/**
 * A stand-in for a request's socket. The host owns the real connection, so this carries no data. It has only a
 * destination, an idle timer, and the events that end a request.
 */
import { EventEmitter } from 'node:events';
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import { callWorker, nextTick } from '../../core/api.ts';
import { createUnsupportedStub } from '../support/errors.ts';
import { defineValue } from '../support/objects.ts';
import { type Options, rejectUnsupportedOptions, validateDuration, validatePort } from './options.ts';

export interface Destination {
  host: string;
  port: number;
  /** Undefined if `host` is not a valid name or address. */
  origin: string | undefined;
  skipsVerification: boolean;
}

export const bracketIpv6 = (host: string): string => (/:.*:/.test(host) && !host.startsWith('[') ? `[${host}]` : host);

function toOrigin(scheme: string, host: string, port: number): string | undefined {
  // With any of these characters, the URL parser would read part of the host as a user, path or query.
  if (/[\s/\\?#@]/.test(host)) return undefined;
  return callWorker('parseUrl', { input: `${scheme}://${bracketIpv6(host)}:${port}` }).value?.origin;
}

export let getDestination: (socket: Socket) => Destination;
export let resetIdleTimer: (socket: Socket) => void;

export class Socket extends EventEmitter {
  connecting = true;
  destroyed = false;
  timeout: number | undefined;
  declare readonly encrypted?: true;
  readonly #destination: Destination;
  #timer: NodeJS.Timeout | undefined;

  static {
    getDestination = (socket) => socket.#destination;
    resetIdleTimer = (socket) => void socket.#timer?.refresh();
  }

  constructor(options: Options, isSecure: boolean) {
    super();
    rejectUnsupportedOptions(options, isSecure);
    const [host, port] = [options.host ?? 'localhost', validatePort(options.port)];
    const origin = toOrigin(isSecure ? 'https' : 'http', host, port);
    this.#destination = { host, port, origin, skipsVerification: options.rejectUnauthorized === false };
    if (isSecure) this.encrypted = true;
    if (options.timeout) this.setTimeout(options.timeout);
  }

  get remotePort(): number {
    return this.#destination.port;
  }

  /** Known only for a literal address, because the host does not reveal what a name resolved to. */
  get remoteAddress(): string | undefined {
    const { host } = this.#destination;
    return /^[\d.]+$|:.*:/.test(host) ? host : undefined;
  }

  get readable(): boolean {
    return !this.destroyed;
  }

  get writable(): boolean {
    return !this.destroyed;
  }

  setTimeout(ms: number, callback?: () => void): this {
    if (this.destroyed) return this;
    this.timeout = validateDuration('msecs', ms);
    clearTimeout(this.#timer);
    this.#timer = ms > 0 ? setTimeout(() => this.emit('timeout'), this.timeout).unref() : undefined;
    if (callback) this[ms > 0 ? 'once' : 'removeListener']('timeout', callback);
    return this;
  }

  destroy(error?: Error | null): this {
    if (this.destroyed) return this;
    this.setTimeout(0);
    this.destroyed = true;
    this.connecting = false;
    if (error) nextTick(() => this.emit('error', error));
    setImmediate(() => this.emit('close', Boolean(error)));
    return this;
  }

  end(): this {
    return this.destroy();
  }

  /** These do nothing, because they only tune a connection, and the host owns that. */
  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  /** Does nothing, because a pending request always keeps the program alive. */
  ref(): this {
    return this;
  }
}

for (const name of ['address', 'getCipher', 'getPeerCertificate', 'getProtocol', 'pipe', 'unref', 'write']) {
  defineValue(Socket.prototype, name, createUnsupportedStub(`The "${name}" method of a request's socket`));
}

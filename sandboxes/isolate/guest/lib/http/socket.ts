/**
 * What a request has in place of a socket. The connection is the host's, so this one carries no bytes. It has a
 * destination, an idle timer, and the events by which a request ends.
 */
import { EventEmitter } from 'node:events';
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import { nextTick, notProvided, service } from '../../core/api.ts';
import { type Options, rejectUnsupportedOptions, validateDuration, validatePort } from './options.ts';

export interface Destination {
  host: string;
  port: number;
  /** Absent if `host` is not a name or an address. */
  origin: string | undefined;
  skipsVerification: boolean;
}

export const bracketIpv6 = (host: string): string => (/:.*:/.test(host) && !host.startsWith('[') ? `[${host}]` : host);

function toOrigin(scheme: string, host: string, port: number): string | undefined {
  // With one of these in it, the host would be read as more than a host.
  if (/[\s/\\?#@]/.test(host)) return undefined;
  return service('parseUrl', { input: `${scheme}://${bracketIpv6(host)}:${port}` }).value?.origin;
}

export let getDestination: (socket: Socket) => Destination;
/** Starts the idle time anew. */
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

  /** The address behind a name is the host's business. */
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

  /** These tune a connection and change nothing that it carries. */
  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  /** A request under way always keeps a program alive. */
  ref(): this {
    return this;
  }
}

for (const name of ['address', 'getCipher', 'getPeerCertificate', 'getProtocol', 'pipe', 'unref', 'write']) {
  const value = () => {
    throw notProvided(`The "${name}" method of a request's socket`);
  };
  Object.defineProperty(Socket.prototype, name, { value, writable: true, configurable: true });
}

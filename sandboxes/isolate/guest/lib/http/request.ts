/** Implements `http.ClientRequest`, which emits the same events as Node's, in the same order. */
import { setImmediate } from 'node:timers';
import type { ResponseHead } from '../../../../../src/backends/isolate/protocol.ts';
import { nextTick, notProvided } from '../../core/api.ts';
import { abortError } from '../support/errors.ts';
import type { Agent } from './agent.ts';
import { connectionResetError } from './errors.ts';
import { groupHeaders, joinHeaders, toPairs } from './headers.ts';
import { IncomingMessage } from './incoming.ts';
import { type Options, parseArguments, validateDuration } from './options.ts';
import { OutgoingMessage, setSink } from './outgoing.ts';
import { Socket } from './socket.ts';
import { resolveTarget, setInitialHeaders } from './target.ts';
import { transfer } from './transfer.ts';
import { Upload } from './upload.ts';

/** Holds the `http` module, because a skill may replace its `globalAgent`. */
export const defaults = {} as { module: { globalAgent: Agent } };

export class ClientRequest extends OutgoingMessage {
  agent: Agent;
  method: string;
  path: string;
  host: string;
  protocol: string;
  timeout: number | undefined;
  socket: Socket | null = null;
  res: IncomingMessage | null = null;
  aborted = false;
  closed = false;
  readonly reusedSocket = false;
  readonly #options: Options;
  readonly #upload = new Upload(this);
  /** The error passed to `destroy` before a socket was assigned. */
  #earlyError: Error | undefined;
  #hasFailed = false;

  constructor(...args: unknown[]) {
    super();
    const { options, callback } = parseArguments(args);
    const target = resolveTarget(options, (options._defaultAgent as Agent | undefined) ?? defaults.module.globalAgent);
    ({ agent: this.agent, method: this.method, path: this.path, host: this.host, protocol: this.protocol } = target);
    this.#options = options;
    if (options.timeout !== undefined) this.timeout = validateDuration('timeout', options.timeout);
    setSink(this, this.#upload);
    setInitialHeaders(this, options, target);
    if (this.hasHeader('expect')) this.flushHeaders();
    if (callback) this.once('response', callback);
    const { signal, ...rest } = options;
    this.agent.addRequest(this, { ...rest, host: target.host, port: target.port });
    if (signal) this.#destroyOnAbort(signal);
  }

  get connection(): Socket | null {
    return this.socket;
  }

  /** Called by the agent. */
  onSocket(socket: unknown, error?: Error | null): void {
    nextTick(() => {
      const failure = error ?? (socket instanceof Socket ? undefined : notProvided("An agent's own connection"));
      if (socket instanceof Socket && !failure && !this.destroyed) return this.#attach(socket);
      if (socket instanceof Socket) socket.destroy();
      this.destroyed = true;
      const reason = failure ?? this.#earlyError ?? (this.aborted ? undefined : connectionResetError('socket hang up'));
      if (reason) this.emit('error', reason);
      this.#close();
    });
  }

  setTimeout(ms: number, callback?: () => void): this {
    if (this.closed) return this;
    this.timeout = validateDuration('msecs', ms);
    if (callback) this.once('timeout', callback);
    this.socket?.setTimeout(ms);
    return this;
  }

  clearTimeout(callback?: () => void): void {
    this.setTimeout(0, callback);
  }

  /** These do nothing, because they only tune a connection, and the host owns that. */
  setNoDelay(): void {}
  setSocketKeepAlive(): void {}

  abort(): void {
    if (!this.aborted) nextTick(() => this.emit('abort'));
    this.aborted = true;
    this.destroy();
  }

  destroy(error?: Error): this {
    if (this.destroyed) return this;
    this.destroyed = true;
    this.res?.removeAllListeners('data').resume();
    this.#earlyError = error;
    this.socket?.destroy(error);
    return this;
  }

  #destroyOnAbort(signal: AbortSignal): void {
    const abort = () => this.destroy(abortError(signal));
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    this.once('close', () => signal.removeEventListener('abort', abort));
  }

  #attach(socket: Socket): void {
    this.socket = socket;
    if (this.timeout !== undefined) socket.setTimeout(this.timeout);
    socket.once('timeout', () => this.timeout !== 0 && this.emit('timeout'));
    socket.on('timeout', () => this.res?.emit('timeout'));
    socket.on('error', (error) => {
      this.#hasFailed = true;
      this.emit('error', error);
    });
    socket.on('close', () => this.#onSocketClose());
    this.emit('socket', socket);
    setImmediate(() => this.#onConnect(socket));
  }

  /** Emits `connect` early. The host connects only once it has the whole body, which a script may delay until then. */
  #onConnect(socket: Socket): void {
    if (socket.destroyed) return;
    socket.connecting = false;
    socket.emit('connect');
    if (socket.encrypted) socket.emit('secureConnect');
    this.#upload.onComplete((body) => {
      const unique = (this.#options.uniqueHeaders ?? []).map((name) => String(name).toLowerCase());
      const outgoing = { method: this.method, path: this.path, headers: toPairs(this.getHeaders(), unique), body };
      transfer(socket, outgoing, (head) => this.#onResponse(socket, head));
    });
  }

  #onResponse(socket: Socket, { status, statusText, headers }: ResponseHead): IncomingMessage {
    const lowered = headers.map(([name, value]): [string, string] => [name.toLowerCase(), value]);
    const response = Object.assign(new IncomingMessage(socket), {
      req: this,
      statusCode: status,
      statusMessage: statusText,
      headers: joinHeaders(lowered, this.#options.joinDuplicateHeaders === true),
      headersDistinct: groupHeaders(lowered),
      rawHeaders: headers.flat(),
    });
    this.res = response;
    response.on('end', () => {
      socket.setTimeout(0);
      this.destroyed = true;
      nextTick(() => {
        this.#close();
        if (!socket.destroyed) socket.emit('free');
      });
    });
    if (!this.emit('response', response)) response.resume();
    return response;
  }

  #onSocketClose(): void {
    if (this.closed) return;
    this.destroyed = true;
    if (this.res && !this.res.complete) this.res.destroy(connectionResetError('aborted'));
    if (!this.res && !this.#hasFailed) this.emit('error', connectionResetError('socket hang up'));
    this.#close();
  }

  #close(): void {
    if (this.closed) return;
    this.closed = true;
    this.emit('close');
  }
}

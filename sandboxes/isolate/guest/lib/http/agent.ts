/**
 * Implements `http.Agent` with the same methods as Node's, so that packages' subclasses work. The host pools the real
 * connections, so a subclass that opens its own, such as a proxy agent, fails.
 */
import { EventEmitter } from 'node:events';
import type { AgentOptions } from 'node:https';
import type { Options } from './options.ts';
import { Socket } from './socket.ts';

/** The part of a `ClientRequest` that an agent uses. */
interface AgentRequest {
  onSocket(socket: unknown, error?: Error | null): void;
}
type Created = (error: Error | null, socket?: Socket) => void;

export class Agent extends EventEmitter {
  static defaultMaxSockets = Infinity;
  declare defaultPort: number;
  declare protocol: string;
  declare options: AgentOptions;
  declare keepAlive: boolean;
  declare keepAliveMsecs: number;
  declare maxSockets: number;
  declare maxFreeSockets: number;
  declare maxTotalSockets: number;
  declare scheduling: string;
  /** These three are keyed by the result of `getName`. */
  readonly requests: Record<string, AgentRequest[]> = Object.create(null);
  readonly sockets: Record<string, Socket[]> = Object.create(null);
  readonly freeSockets: Record<string, Socket[]> = Object.create(null);
  readonly #waiting = new Map<AgentRequest, Options>();

  constructor(options?: AgentOptions & { defaultPort?: number; protocol?: string }) {
    super();
    this.options = Object.assign(Object.create(null), options);
    this.defaultPort = options?.defaultPort || 80;
    this.protocol = options?.protocol || 'http:';
    this.keepAlive = options?.keepAlive || false;
    this.keepAliveMsecs = options?.keepAliveMsecs || 1000;
    this.maxSockets = options?.maxSockets || Agent.defaultMaxSockets;
    this.maxFreeSockets = options?.maxFreeSockets || 256;
    this.maxTotalSockets = options?.maxTotalSockets ?? Infinity;
    this.scheduling = options?.scheduling || 'lifo';
  }

  getName({ host, port }: Options = {}): string {
    return `${host || 'localhost'}:${port || ''}:`;
  }

  createConnection(options: Options, _created?: Created): Socket | undefined {
    return new Socket(options, false);
  }

  addRequest(request: AgentRequest, requestOptions: Options): void {
    const options = { ...requestOptions, ...this.options };
    const name = this.getName(options);
    if (this.#hasRoom(name)) this.#connect(request, options);
    else {
      this.requests[name] = [...(this.requests[name] ?? []), request];
      this.#waiting.set(request, options);
    }
  }

  createSocket(_request: AgentRequest, options: Options, created: Created): void {
    const name = this.getName(options);
    const adopt = once<Created>((error, socket) => {
      if (socket instanceof Socket) {
        this.sockets[name] = [...(this.sockets[name] ?? []), socket];
        const release = once(() => this.#release(name, socket));
        socket.on('free', release).on('close', release);
      }
      created(error, socket);
    });
    const socket = this.createConnection(options, adopt);
    if (socket) adopt(null, socket);
  }

  destroy(): void {
    for (const socket of Object.values(this.sockets).flat()) socket.destroy();
  }

  #hasRoom(name: string): boolean {
    const total = Object.values(this.sockets).reduce((sum, { length }) => sum + length, 0);
    return (this.sockets[name]?.length ?? 0) < this.maxSockets && total < this.maxTotalSockets;
  }

  #connect(request: AgentRequest, options: Options): void {
    this.createSocket(request, options, (error, socket) => request.onSocket(socket, error));
  }

  #release(name: string, socket: Socket): void {
    remove(this.sockets, name, socket);
    for (const [request, options] of this.#waiting) {
      const wanted = this.getName(options);
      if (!this.#hasRoom(wanted)) continue;
      this.#waiting.delete(request);
      remove(this.requests, wanted, request);
      try {
        this.#connect(request, options);
      } catch (error) {
        request.onSocket(undefined, error as Error);
      }
    }
  }
}

function remove<Item>(lists: Record<string, Item[]>, name: string, item: Item): void {
  const rest = lists[name]?.filter((other) => other !== item) ?? [];
  if (rest.length > 0) lists[name] = rest;
  else delete lists[name];
}

/** `createConnection` may both return a socket and pass it to its callback. */
function once<Callback extends (...args: never[]) => void>(callback: Callback): Callback {
  let isCalled = false;
  return ((...args) => {
    if (isCalled) return;
    isCalled = true;
    callback(...args);
  }) as Callback;
}

export class SecureAgent extends Agent {
  constructor(options?: AgentOptions) {
    super({ defaultPort: 443, protocol: 'https:', ...options });
  }

  override createConnection(options: Options): Socket {
    return new Socket(options, true);
  }
}

for (const Class of [Agent, SecureAgent]) Object.defineProperty(Class, 'name', { value: 'Agent' });

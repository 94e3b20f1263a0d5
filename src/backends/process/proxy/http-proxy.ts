/**
 * The HTTP proxy through which a process sandbox reaches the network. It terminates CONNECT tunnels and their TLS, so
 * that every request goes to the broker for a decision. No bytes pass without one.
 */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { TLSSocket } from 'node:tls';
import type { Broker } from '../../../broker/broker.ts';
import { type IncomingResponse, type OutgoingRequest, toHeaders } from '../../../broker/http/messages.ts';
import { getErrorCode, SandboxError } from '../../../errors.ts';
import type { EffectivePolicy } from '../../../policy/effective.ts';
import { formatHostPattern, normalizeHost } from '../../../policy/hosts.ts';
import { type Limits, limitError } from '../../../policy/limits.ts';
import { findLoopbackPort, listsOrigin, type NetworkRules } from '../../../policy/network.ts';
import { KB } from '../../../units.ts';
import type { CertificateAuthority } from './certificate-authority.ts';
import { formatHead, sendHead, toErrorResponse } from './responses.ts';
import { Upload } from './upload.ts';

const TLS_HANDSHAKE = 0x16;
/** Bounds denied requests and idle connections, which cost the host work but do not count toward `limits.requests`. */
const MAX_EXTRA_ATTEMPTS = 2000;
/** Each chunk of a body has a fixed cost for the host, and a client can send thousands of chunks with one write. */
const SMALL_CHUNK_BYTES = KB;
const MAX_SMALL_CHUNKS = 250_000;

const isWebSocketHandshake = ({ method, headers }: IncomingMessage) =>
  method === 'GET' && headers.upgrade?.toLowerCase() === 'websocket';

/**
 * curl sends a query's non-ASCII text as it is, and Node's parser rejects that. This percent-encodes it, and makes the
 * request the last of its connection.
 */
function encodeRequestLine(packet: Buffer): Buffer | undefined {
  const [line] = /^[A-Z]+ [!-\xff]+ HTTP\/1\.[01]\r\n/.exec(packet.toString('latin1')) ?? [];
  if (!line) return undefined;
  const encoded = line.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  return Buffer.concat([Buffer.from(`${encoded}Connection: close\r\n`), packet.subarray(line.length)]);
}

export class HttpProxy implements Disposable {
  readonly #broker: Pick<Broker, 'network' | 'eventLog' | 'entryPoint'>;
  readonly #limits: Limits;
  readonly #rules: NetworkRules;
  readonly #authority: CertificateAuthority;
  readonly #stop: (error: SandboxError) => void;
  readonly #server = createServer({
    requireHostHeader: false,
    keepAliveTimeout: 0,
    maxHeaderSize: 65_536,
    // Any other upgrade, such as to HTTP/2, is ignored, and the request is an ordinary one.
    shouldUpgradeCallback: isWebSocketHandshake,
  });
  /** The destination of each tunnel, by the connection inside it. The `Host` header cannot change the destination. */
  readonly #origins = new WeakMap<object, string>();
  readonly #repaired = new WeakSet<object>();
  readonly #closed = new AbortController();
  #attempts = 0;
  #smallChunks = 0;

  constructor(
    broker: Pick<Broker, 'network' | 'eventLog' | 'entryPoint'>,
    { limits, network }: Pick<EffectivePolicy, 'limits' | 'network'>,
    authority: CertificateAuthority,
    stop: (error: SandboxError) => void,
  ) {
    this.#broker = broker;
    this.#limits = limits;
    this.#rules = network;
    this.#authority = authority;
    this.#stop = stop;
    const forward = (request: IncomingMessage, response: ServerResponse) =>
      this.#forward(request, response).catch(() => response.destroy());
    this.#server
      .on('request', forward)
      .on('checkContinue', forward)
      .on('upgrade', (request, socket, head) => this.#upgrade(request, socket, head).catch(() => socket.destroy()))
      .on('connect', (request, socket, head) => this.#tunnel(request, socket, head).catch(() => socket.destroy()))
      // Without a listener, Node answers these itself, and they would go uncounted.
      .on('checkExpectation', ({ socket }) => this.#refuseExpectation(socket).catch(() => {}))
      .on('clientError', (error, socket) => this.#onClientError(error, socket));
  }

  accept(stream: Duplex): void {
    this.#countAttempt();
    this.#server.emit('connection', stream);
  }

  [Symbol.dispose](): void {
    this.#closed.abort();
  }

  #countAttempt(): void {
    if (++this.#attempts <= 3 * this.#limits.requests + MAX_EXTRA_ATTEMPTS) return;
    const error = limitError('requests', this.#limits, 'The skill tried to make far more requests than');
    this.#stop(error);
    throw error;
  }

  /** Returns false if the call has been stopped. */
  #countChunk({ length }: Buffer): boolean {
    if (length >= SMALL_CHUNK_BYTES || ++this.#smallChunks <= MAX_SMALL_CHUNKS) return true;
    if (this.#smallChunks > MAX_SMALL_CHUNKS + 1) return false;
    const error = new SandboxError(
      'NETWORK_LIMIT',
      `The skill sent the bodies of its requests in more than ${MAX_SMALL_CHUNKS} small pieces.`,
      'Have it send each body whole, or in pieces of 1 KB or more.',
    );
    this.#stop(error);
    return false;
  }

  #deny(socket: Duplex, reason: string): void {
    this.#broker.eventLog.deny({ kind: 'network', target: this.#origins.get(socket) ?? 'the proxy', reason });
  }

  #onClientError(error: Error & { code?: string; rawPacket?: Buffer }, socket: Duplex): void {
    const repaired = error.code === 'HPE_INVALID_URL' && error.rawPacket && encodeRequestLine(error.rawPacket);
    if (repaired && !this.#repaired.has(socket)) {
      socket.removeAllListeners('data').removeAllListeners('end').pause().unshift(repaired);
      const again = wrapStream(socket);
      const origin = this.#origins.get(socket);
      if (origin) this.#origins.set(again, origin);
      this.#repaired.add(again);
      this.#server.emit('connection', again);
      return;
    }
    if (/^HPE_INVALID_(METHOD|CONSTANT)/.test(error.code ?? '')) this.#deny(socket, 'only HTTP can pass');
    socket.destroy();
  }

  async #refuseExpectation(socket: Duplex): Promise<void> {
    socket.destroy();
    this.#countAttempt();
    this.#deny(socket, 'the only Expect header that can pass is 100-continue');
  }

  async #tunnel({ url = '' }: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    this.#countAttempt();
    socket.on('error', () => {});
    const [, name = '', port] = /^(.*):(\d{1,5})$/.exec(url) ?? [];
    const host = normalizeHost(name);
    if (!host) this.#broker.eventLog.deny({ kind: 'network', target: url, reason: 'it is not a valid host and port' });
    if (!host || this.#origins.has(socket)) return void socket.end('HTTP/1.1 400 Bad Request\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');

    const plain = wrapStream(socket);
    const [first]: Buffer[] = head.length > 0 ? [head] : await once(plain, 'data');
    plain.pause().unshift(first);
    const isSecure = first?.[0] === TLS_HANDSHAKE;
    const inner = isSecure
      ? new TLSSocket(wrapStream(plain), {
          isServer: true,
          secureContext: await this.#authority.getSecureContext(host),
          ALPNProtocols: ['http/1.1'],
        })
      : wrapStream(plain);
    const isDefaultPort = Number(port) === (isSecure ? 443 : 80);
    const authority = formatHostPattern({ host, port: isDefaultPort ? undefined : Number(port) });
    this.#origins.set(inner, `${isSecure ? 'https' : 'http'}://${authority}`);
    this.#server.emit('connection', inner);
  }

  /**
   * A script that waits for its own server takes any response as a sign that the server is up. So a loopback port that
   * nothing serves gets a closed connection, and no status. urllib is the exception: it raises `URLError` for an error
   * status, as it does for a refused connection, and another exception for a closed one.
   */
  #isClosedPort({ headers }: IncomingMessage, url: string, error: unknown): boolean {
    if (findLoopbackPort(url) === undefined || headers['user-agent']?.startsWith('Python-urllib/')) return false;
    const code = getErrorCode(error);
    return code === 'ECONNREFUSED' || (code === 'NETWORK_DENIED' && !listsOrigin(this.#rules, url));
  }

  /** Resolves with the broker's response, or with one that explains its error. `client` closes when the client is gone. */
  async #send(
    request: IncomingMessage,
    client: ServerResponse | Duplex,
    content: Pick<OutgoingRequest, 'body' | 'webSocket'>,
  ): Promise<IncomingResponse<AsyncIterable<Buffer> | Buffer[]>> {
    this.#countAttempt();
    const { url: target = '', method = '', rawHeaders, socket } = request;
    // Node's fetch also tunnels plain HTTP, and the broker recognizes the URL for nested calls only without a port.
    const origin = this.#origins.get(socket);
    const url = origin && target.startsWith('/') ? origin + target : target.replace(/^ws(?=s?:)/i, 'http');
    const clientGone = new AbortController();
    client.once('close', () => clientGone.abort());
    const signal = AbortSignal.any([clientGone.signal, this.#closed.signal]);
    try {
      return await this.#broker.network.send({ url, method, headers: toHeaders(rawHeaders), signal, ...content });
    } catch (error) {
      if (this.#isClosedPort(request, url, error)) throw error;
      return toErrorResponse(error, this.#broker.entryPoint);
    }
  }

  /** If this throws, the response is destroyed, which tells the client that the body is incomplete. */
  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const upload = new Upload(request, response, (chunk) => this.#countChunk(chunk));
    const { body, ...head } = await this.#send(request, response, { body: upload.body });
    sendHead(response, head);
    await pipeline(body, response, { end: false });
    const isReusable = upload.discardRest(this.#limits.response);
    response.end();
    const { socket } = request;
    if (!(await isReusable)) socket.end(() => socket.destroy());
  }

  async #upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    socket.on('error', () => {}).unshift(head);
    const webSocket = { frames: socket.iterator({ destroyOnReturn: false }) };
    const { body, ...response } = await this.#send(request, socket, { body: Buffer.alloc(0), webSocket });
    socket.write(formatHead(response));
    await pipeline(body, socket);
    socket.destroy();
  }
}

function wrapStream(stream: Duplex): Duplex {
  return Duplex.from({ readable: stream, writable: stream }).on('error', () => {});
}

/** Talks to the operator's HTTP or SOCKS proxy. Its errors reach skills, so they hold no address and no password. */
import { addAbortListener } from 'node:events';
import type { Socket } from 'node:net';
import { Client } from 'undici';
import { getErrorCode, getErrorMessage } from '../../errors.ts';
import { formatHostPattern } from '../../policy/hosts.ts';
import { Redactor } from '../../redaction.ts';
import { findHeader, type Header } from '../http/messages.ts';
import { type Connect, createConnect, toConnector } from './connectors.ts';
import type { ProxyServer } from './proxy-settings.ts';

/** An HTTP proxy was reached, and opened no tunnel. It may still accept a plain request. */
export class TunnelRefusal extends Error {}

/** Trying again with another address would only add failed logins, which can lock an account. */
class LoginError extends Error {}

const PROXY_AUTHENTICATION_REQUIRED = 407;
/** A shorter piece of a login could occur in unrelated text. */
const MIN_PIECE_LENGTH = 8;

/** A page may escape the punctuation of Base64 in any way, as Squid does in a link, so the pieces around it count too. */
function createLoginRedactor(token: string): Redactor {
  const pieces = token.split(/[+/=]/).filter(({ length }) => length >= MIN_PIECE_LENGTH);
  return new Redactor([token, ...pieces].map((form) => [form, '[proxy login]']));
}

export class ProxyClient {
  /** Undefined if the proxy has no login. */
  readonly loginRedactor: Redactor | undefined;
  readonly headers: Header[];
  readonly #server: ProxyServer;
  readonly #name: string;
  readonly #connect: Connect;
  readonly #signal: AbortSignal;

  constructor(server: ProxyServer, certificates: string[], signal: AbortSignal) {
    const { credentials, scheme, setting } = server;
    const token = credentials && Buffer.from(`${credentials.user}:${credentials.password}`).toString('base64');
    this.headers = token ? [['proxy-authorization', `Basic ${token}`]] : [];
    this.loginRedactor = token ? createLoginRedactor(token) : undefined;
    this.#server = server;
    this.#name = `the proxy in ${setting}`;
    this.#connect = createConnect({ ...server, secure: scheme === 'https' }, certificates);
    this.#signal = signal;
  }

  async connect(): Promise<Socket> {
    const socket = await this.#connect().catch((error) => {
      const code = getErrorCode(error) ?? 'ECONNFAILED';
      throw new Error(`the connection to ${this.#name} failed with ${code}`);
    });
    const listener = addAbortListener(this.#signal, () => socket.destroy());
    return socket.once('close', () => listener[Symbol.dispose]());
  }

  /** Opens a tunnel to the first of `hosts` that the proxy accepts and can reach. */
  async openTunnel([host = '', ...others]: string[], port: number): Promise<Socket> {
    const socket = await this.connect();
    try {
      const isSocks = this.#server.scheme.startsWith('socks');
      return await (isSocks ? this.#askSocks(socket, host, port) : this.#askHttp(socket, host, port));
    } catch (error) {
      socket.on('error', () => {}).destroy();
      if (others.length === 0 || error instanceof LoginError) throw error;
      return this.openTunnel(others, port);
    }
  }

  /** Throws if the answer to a plain request is the proxy's own. Squid's error page quotes the proxy's password. */
  assertFromServer(status: number, headers: Header[]): void {
    if (status === PROXY_AUTHENTICATION_REQUIRED) throw this.#toLoginError(headers);
    const cause = /^ERR_\w{1,64}/.exec(findHeader(headers, 'x-squid-error') ?? '');
    if (cause) throw new Error(`the proxy refused the request with status ${status} (${cause[0]})`);
  }

  async #askHttp(socket: Socket, host: string, port: number): Promise<Socket> {
    const path = formatHostPattern({ host, port });
    const client = new Client('http://proxy', { connect: toConnector(async () => socket) });
    const answer = await client
      .connect({ path, headers: ['host', path, ...this.headers.flat()] })
      .catch(() => {
        throw new TunnelRefusal(`${this.#name} gave no HTTP answer to the request for a tunnel`);
      })
      .finally(() => client.close());
    const status = answer.statusCode;
    if (status >= 200 && status < 300) return socket;
    if (status === PROXY_AUTHENTICATION_REQUIRED)
      throw this.#toLoginError(Object.entries(answer.headers).map(([name, value]) => [name, String(value)]));
    const refusal = `the proxy refused the connection with status ${status}`;
    throw new TunnelRefusal(
      status === 403 ? `${refusal}: its rules allow no tunnel to this host on port ${port}` : refusal,
    );
  }

  async #askSocks(socket: Socket, host: string, port: number): Promise<Socket> {
    const { SocksClient } = (await import('socks')).default;
    const { scheme, credentials } = this.#server;
    const login = { userId: credentials?.user, password: credentials?.password };
    await SocksClient.createConnection({
      command: 'connect',
      proxy: { host: this.#server.host, port: this.#server.port, type: scheme.startsWith('socks4') ? 4 : 5, ...login },
      destination: { host, port },
      existing_socket: socket,
    }).catch((error) => {
      throw new Error(`${this.#name} opened no connection: ${getErrorCode(error) ?? getErrorMessage(error)}`);
    });
    return socket;
  }

  #toLoginError(headers: Header[]): Error {
    const offered = headers.filter(([name]) => name.toLowerCase() === 'proxy-authenticate').map(([, value]) => value);
    const cause =
      offered.length > 0 && !offered.some((challenge) => /\bbasic\b/i.test(challenge))
        ? 'it does not offer Basic authentication, which is the only kind that is supported'
        : `it ${this.#server.credentials ? 'did not accept the' : 'needs a'} user name and password in ${this.#server.setting}`;
    return new LoginError(`the proxy refused the connection with status ${PROXY_AUTHENTICATION_REQUIRED}: ${cause}`);
  }
}

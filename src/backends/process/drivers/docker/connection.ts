/** Opens connections to the engine: over a Unix socket, TCP, TLS or SSH. */
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { Agent, type ClientRequestArgs } from 'node:http';
import { connect, isIP } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import {
  type EngineAddress,
  INSTALL_HINT,
  noEngineError,
  suggestOtherContext,
  type TlsSettings,
} from '../../../../engine-address.ts';
import { describeCause, getErrorCode, getErrorMessage, SandboxError } from '../../../../errors.ts';
import { SshConnection } from './ssh.ts';

/** The errors of connections over which the engine never answered, each with its explanation. */
const explanations = new WeakMap<object, SandboxError>();
export const explainConnectionError = (error: unknown): SandboxError | undefined => explanations.get(Object(error));

export function describeAddress({ host, context }: EngineAddress): string {
  return context ? `${host}, the Docker context "${context}"` : host;
}

function suggestFix(address: EngineAddress, code: string | undefined): string {
  if (address.kind === 'ssh')
    return `Check that \`docker --host ${address.host} version\` works without asking for a password or about a host key.`;
  if (address.kind === 'unix' && code === 'EACCES')
    return `Add this user to the group that \`ls -lL ${address.path}\` shows, and log in again. That group has root's power over the machine, so a rootless engine is safer.`;
  if (address.kind === 'tcp' && address.tls && /CERT|SSL|TLS|VERIFY|EPROTO/.test(code ?? ''))
    return `Check that the engine uses TLS on that port, and that the certificates in ${address.tls.dir} are its own.`;
  if (address.context) return `Start that engine, or ${suggestOtherContext(address)}.`;
  return address.variable ? 'Start that engine, or correct or unset DOCKER_HOST.' : INSTALL_HINT;
}

function explain(error: unknown, address: EngineAddress): SandboxError {
  const cause = address.kind === 'ssh' ? getErrorMessage(error) : (getErrorCode(error) ?? getErrorMessage(error));
  const message = `No Docker engine answers at ${describeAddress(address)} (${cause}).`;
  return new SandboxError('BACKEND_UNAVAILABLE', message, suggestFix(address, getErrorCode(error)));
}

function readCertificates({ dir, needsCa }: TlsSettings) {
  const read = (name: string, isNeeded = false) =>
    isNeeded || existsSync(join(dir, name)) ? readFileSync(join(dir, name)) : undefined;
  try {
    return { ca: read('ca.pem', needsCa), cert: read('cert.pem'), key: read('key.pem') };
  } catch (error) {
    throw new SandboxError(
      'BACKEND_UNAVAILABLE',
      `The certificates for the Docker engine cannot be read: ${describeCause(error)}.`,
      needsCa
        ? 'Set DOCKER_CERT_PATH to the folder that holds ca.pem, cert.pem and key.pem.'
        : `Make the files in ${dir} readable for this user.`,
    );
  }
}

function dial(address: EngineAddress): Duplex {
  if (address.kind === 'ssh') return new SshConnection(address);
  if (address.kind === 'unix') return connect(address.path);
  const { hostname: host, port, tls } = address;
  if (!tls) return connect({ host, port, noDelay: true });
  const servername = isIP(host) ? undefined : host;
  return connectTls({
    host,
    port,
    servername,
    rejectUnauthorized: tls.verifies,
    ...readCertificates(tls),
  }).setNoDelay();
}

function open(address: EngineAddress): Duplex {
  const socket = dial(address);
  const onError = (error: Error) => explanations.set(error, explain(error, address));
  return socket.once('error', onError).once(address.kind === 'tcp' && address.tls ? 'secureConnect' : 'connect', () => {
    socket.off('error', onError);
  });
}

export class EngineAgent extends Agent {
  /** Once an engine has been found, every later connection goes to it. */
  address: EngineAddress | undefined;
  readonly #sockets: string[];

  /** Without a configured address, the engine is at the first of `sockets` that accepts a connection. */
  constructor(configured: EngineAddress | undefined, sockets: string[]) {
    super({ keepAlive: true, timeout: 5000 });
    this.address = configured;
    this.#sockets = sockets;
  }

  override createConnection(_: ClientRequestArgs, done: (error: Error | null, socket: Duplex) => void) {
    const fail = (error: unknown) => void done(error as Error, undefined as never);
    try {
      // A request can be aborted only once it has its socket, so one that may take long to connect is returned at once.
      if (this.address) return open(this.address);
    } catch (error) {
      return fail(error);
    }
    this.#search().then((socket) => done(null, socket), fail);
    return undefined;
  }

  async #search(): Promise<Duplex> {
    let denied: unknown;
    for (const path of this.#sockets) {
      const address = { kind: 'unix', path, host: `unix://${path}` } as const;
      const socket = open(address);
      try {
        await once(socket, 'connect');
        this.address ??= address;
        return socket;
      } catch (error) {
        // A socket in a folder that this user cannot enter, such as root's Podman, is not this user's to use.
        if (getErrorCode(error) === 'EACCES' && existsSync(path)) denied ??= error;
      }
    }
    throw denied ?? noEngineError();
  }
}

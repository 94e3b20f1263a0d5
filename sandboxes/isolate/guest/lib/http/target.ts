/** Derives a request's destination and initial headers from its options. */
import { notProvided } from '../../core/api.ts';
import { decode, encode } from '../support/bytes.ts';
import { codedError, invalidTypeError, invalidValueError, validateString } from '../support/errors.ts';
import type { Agent } from './agent.ts';
import { type HeaderValue, validateHeaderName } from './headers.ts';
import { type Options, validateHost } from './options.ts';
import type { OutgoingMessage } from './outgoing.ts';
import { bracketIpv6 } from './socket.ts';

export interface Target {
  agent: Agent;
  protocol: string;
  host: string;
  port: number | string;
  method: string;
  path: string;
}

function selectAgent({ agent, createConnection }: Options, defaultAgent: Agent): Agent {
  if (createConnection && !agent) throw notProvided('The "createConnection" option of an HTTP request');
  if (agent === false) return new (defaultAgent.constructor as typeof Agent)();
  if (agent === undefined || agent === null) return defaultAgent;
  if (typeof Reflect.get(Object(agent), 'addRequest') === 'function') return agent as unknown as Agent;
  throw invalidTypeError('options.agent', 'one of Agent-like Object, undefined, or false', agent);
}

export function resolveTarget(options: Options, defaultAgent: Agent): Target {
  const agent = selectAgent(options, defaultAgent);
  const path = String(options.path || '/');
  if (/[^!-\xff]/.test(path))
    throw codedError(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters');
  const [protocol, expected] = [options.protocol || defaultAgent.protocol, agent.protocol || defaultAgent.protocol];
  if (protocol !== expected)
    throw codedError(TypeError, 'ERR_INVALID_PROTOCOL', `Protocol "${protocol}" not supported. Expected "${expected}"`);
  const method: unknown = options.method ?? '';
  validateString('options.method', method);
  if (method) validateHeaderName(method, 'Method');
  const host = validateHost(options, 'hostname') || validateHost(options, 'host') || 'localhost';
  const port = options.port || options.defaultPort || agent.defaultPort || 80;
  return { agent, protocol, host, port, method: method.toUpperCase() || 'GET', path };
}

/** `headers` can be an object, a list of pairs, or a flat list of alternating names and values. */
export function setInitialHeaders(message: OutgoingMessage, options: Options, { agent, host, port }: Target): void {
  const { headers, auth, setHost, setDefaultHeaders } = options;
  if (Array.isArray(headers)) {
    const flat: string[] = headers.every(Array.isArray) ? headers.flat() : headers;
    if (flat.length % 2 !== 0) throw invalidValueError('headers', headers);
    for (let i = 0; i < flat.length; i += 2) message.appendHeader(flat[i] as string, flat[i + 1] as string);
    return;
  }
  for (const [name, value] of Object.entries(headers ?? {})) message.setHeader(name, value as HeaderValue);
  if (!message.getHeader('host') && (setHost ?? setDefaultHeaders ?? true)) {
    const isDefaultPort = Number(port) === (options.defaultPort || agent.defaultPort);
    message.setHeader('Host', bracketIpv6(host) + (isDefaultPort ? '' : `:${port}`));
  }
  if (auth && !message.getHeader('authorization'))
    message.setHeader('Authorization', `Basic ${decode(encode(auth), 'base64')}`);
}

/** The host writes the request line and the connection headers itself, so these would be silently ignored. */
export function rejectUnsupportedRequest(request: OutgoingMessage & Pick<Target, 'host' | 'method' | 'path'>): void {
  if (request.method === 'CONNECT') throw notProvided('An HTTP tunnel');
  if (request.hasHeader('upgrade')) throw notProvided('Upgrading an HTTP connection');
  if (!request.path.startsWith('/')) throw notProvided('A request path that does not start with "/", as for a proxy,');
  const host = bracketIpv6(request.host).toLowerCase();
  const header = String(request.getHeader('host') ?? host).toLowerCase();
  if (header !== host && header.replace(/:\d+$/, '') !== host)
    throw notProvided('A Host header that names another host');
}

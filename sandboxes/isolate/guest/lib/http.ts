/**
 * Implements the clients of `node:http` and `node:https`. As with `fetch`, the host makes each request under the
 * policy. Servers are omitted on purpose, so that a script that uses one is sent to real Node.
 */
import { callWorker, notProvided } from '../core/api.ts';
import { Agent, SecureAgent } from './http/agent.ts';
import { validateHeaderName, validateHeaderValue } from './http/headers.ts';
import { IncomingMessage } from './http/incoming.ts';
import { parseArguments } from './http/options.ts';
import { OutgoingMessage } from './http/outgoing.ts';
import { ClientRequest, defaults } from './http/request.ts';

/** Node's agents are plain functions, and some scripts call them without `new`. */
function allowCallWithoutNew(Class: typeof Agent): typeof Agent {
  const apply = (_: unknown, self: unknown, args: ConstructorParameters<typeof Agent>) => {
    if (self instanceof Class) throw notProvided('Extending an HTTP agent without "class"');
    return new Class(...args);
  };
  const proxy = new Proxy<typeof Agent>(Class, { apply });
  Class.prototype.constructor = proxy;
  return proxy;
}

function createClient(AgentClass: typeof Agent) {
  function request(...args: unknown[]): ClientRequest {
    const { options, callback } = parseArguments(args);
    return new ClientRequest({ ...options, _defaultAgent: client.globalAgent }, callback);
  }
  const get = (...args: unknown[]): ClientRequest => request(...args).end();
  const client = {
    Agent: allowCallWithoutNew(AgentClass),
    globalAgent: new AgentClass({ keepAlive: true, timeout: 5000 }),
    request,
    get,
  };
  return client;
}

for (const [name, Class] of Object.entries({ ClientRequest, IncomingMessage, OutgoingMessage }))
  Object.defineProperty(Class, 'name', { value: name });

const { METHODS, STATUS_CODES } = callWorker('httpNames', null).value;
const http = Object.assign(createClient(Agent), {
  ClientRequest,
  IncomingMessage,
  OutgoingMessage,
  validateHeaderName,
  validateHeaderValue,
  maxHeaderSize: 16_384,
  METHODS,
  STATUS_CODES,
});
defaults.module = http;

export const https = createClient(SecureAgent);
export default http;

/** Serves MCP over streamable HTTP. The HTTP server has already checked the token, origin and body size. */
import { hash, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { NodeStreamableHTTPServerTransport, toNodeHandler, toWebRequest } from '@modelcontextprotocol/node';
import { createMcpHandler, isInitializeRequest, isLegacyRequest, isSpecType } from '@modelcontextprotocol/server';
import type { ToolboxOptions } from '../agent/types.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { protectArguments } from './arguments.ts';
import { Conversation } from './conversation.ts';
import { type CallerContext, createCallerContext, createConnectionServer, createMcpServer } from './server.ts';
import { type Session, type SessionLimits, SessionStore } from './sessions.ts';

type CallerOptions = ToolboxOptions & { caller: string };
type SessionHandler = Pick<Session, 'handle' | 'close'>;

export interface McpHttpHandler {
  /** Handles POST, GET and DELETE. Writes the whole response, which may be a long-lived stream. */
  handle(request: IncomingMessage, response: ServerResponse, parsedBody: unknown, caller: CallerOptions): Promise<void>;
  /** Cancels running calls and closes every stream. */
  close(): Promise<void>;
}

const DEFAULT_LIMITS: SessionLimits = { maxSessions: 2000, maxPerCaller: 256, idleTimeoutMs: 1_800_000 };

const ownerKey = ({ caller, tokenId, only, files, maxTools, secretSources = new Map() }: CallerOptions) =>
  hash('sha256', JSON.stringify([caller, tokenId, only, files, maxTools, [...secretSources]]));

function sendError(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json', ...(status === 503 && { 'retry-after': '5' }) });
  const error = { code: status === 404 ? -32001 : -32000, message };
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error }));
}

/** Creates a session for the 2025 protocol, which starts with an `initialize` handshake. */
function createLegacySession(context: CallerContext, id: string, end: () => Promise<void>): SessionHandler {
  const server = createConnectionServer(context, 'legacy');
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => id, onsessionclosed: end });
  const connected = server.connect(transport);
  return {
    async handle(request, response, body) {
      await connected;
      await transport.handleRequest(request, response, body);
      // A rejected handshake must not occupy a session.
      if (!transport.sessionId) await end();
      // A canceled request gets no response, so the SDK would never close its stream.
      const canceled = isSpecType.CancelledNotification(body) ? body.params.requestId : undefined;
      if (canceled !== undefined) transport.closeSSEStream(canceled);
    },
    close: () => server.close(),
  };
}

/** The 2026 protocol has no sessions, so all requests of one owner count as one conversation. */
function createStatelessHandler(context: CallerContext, maxSubscriptions: number): SessionHandler {
  const conversation = new Conversation();
  const createServer = () => createMcpServer(context, 'modern', conversation);
  const handler = createMcpHandler(createServer, { legacy: 'reject', maxSubscriptions });
  const listening = context.watcher.listen((list) => handler.notify[`${list}Changed`]());
  return {
    handle: toNodeHandler(handler),
    close() {
      listening[Symbol.dispose]();
      return handler.close();
    },
  };
}

export function createMcpHttpHandler(runtime: Runtime, limits = DEFAULT_LIMITS): McpHttpHandler {
  const sessions = new SessionStore(limits);
  /** One context for each owner, shared by the owner's sessions so that the catalog is polled only once. */
  const contexts = new Map<string, { context: CallerContext; users: number }>();
  let isClosed = false;

  function open(id: string, options: CallerOptions, owner: string, isLegacy: boolean): void {
    // There is no approval prompter over HTTP: the client holds the caller's token, and callers cannot self-approve.
    const shared = contexts.get(owner) ?? { context: createCallerContext(runtime, options), users: 0 };
    const { handle, close } = isLegacy
      ? createLegacySession(shared.context, id, () => sessions.end(id))
      : createStatelessHandler(shared.context, limits.maxPerCaller);
    contexts.set(owner, shared);
    shared.users++;
    const release = () => {
      if (--shared.users === 0) contexts.delete(owner);
      return close();
    };
    sessions.add(id, { caller: options.caller, owner, handle, close: release });
  }

  return {
    async handle(request, response, parsedBody, options) {
      // Without a parsed body, the SDK would read the request itself and bypass the server's limits.
      if (request.method === 'POST' && !parsedBody)
        return sendError(response, 400, 'The body must be a JSON-RPC message.');
      const body = request.method === 'POST' ? parsedBody : undefined;
      protectArguments(body);
      const isLegacy = await toWebRequest(request, body).then(
        (web) => isLegacyRequest(web, body),
        () => undefined,
      );
      if (isLegacy === undefined) return sendError(response, 400, 'The request cannot be read.');
      if (isClosed) return sendError(response, 503, 'The server is shutting down.');
      const owner = ownerKey(options);
      const sessionId = isLegacy ? request.headers['mcp-session-id']?.toString() : undefined;
      if (isLegacy && sessionId === undefined && !isInitializeRequest(body))
        return sendError(response, body ? 400 : 405, 'Send initialize first, and then its Mcp-Session-Id.');

      const id = sessionId ?? (isLegacy ? randomUUID() : owner);
      let session = sessions.use(id, owner, response);
      if (!session && sessionId === undefined) {
        if (!sessions.makeRoom(options.caller)) return sendError(response, 503, 'Too many sessions are in use.');
        open(id, options, owner, isLegacy);
        session = sessions.use(id, owner, response);
      }
      return session ? session.handle(request, response, body) : sendError(response, 404, 'Session not found');
    },
    close() {
      isClosed = true;
      return sessions.close();
    },
  };
}

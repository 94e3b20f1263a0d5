/** `/mcp` over streamable HTTP. Tokens, `Host`, `Origin` and the size of a body are for the server in front to check. */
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
  /** For POST, GET and DELETE. It writes the whole response, which may be a stream that stays open. */
  handle(request: IncomingMessage, response: ServerResponse, parsedBody: unknown, caller: CallerOptions): Promise<void>;
  /** Cancels the calls under way, and ends every stream. */
  close(): Promise<void>;
}

const DEFAULT_LIMITS: SessionLimits = { maxSessions: 2000, maxPerCaller: 256, idleTimeoutMs: 1_800_000 };

const ownerKey = ({ caller, tokenId, only, files, maxTools, secretSources = new Map() }: CallerOptions) =>
  hash('sha256', JSON.stringify([caller, tokenId, only, files, maxTools, [...secretSources]]));

function sendError(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json', ...(status === 503 && { 'retry-after': '5' }) });
  response.end(
    JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: status === 404 ? -32001 : -32000, message } }),
  );
}

/** A session of the 2025 protocol. */
function createLegacySession(door: CallerContext, id: string, end: () => Promise<void>): SessionHandler {
  const server = createConnectionServer(door, 'legacy');
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => id, onsessionclosed: end });
  const connected = server.connect(transport);
  return {
    async handle(request, response, body) {
      await connected;
      await transport.handleRequest(request, response, body);
      // A handshake that was refused has opened nothing.
      if (!transport.sessionId) await end();
      // A canceled request gets no answer, so the SDK would leave its stream open for good.
      const canceled = isSpecType.CancelledNotification(body) ? body.params.requestId : undefined;
      if (canceled !== undefined) transport.closeSSEStream(canceled);
    },
    close: () => server.close(),
  };
}

/** Since 2026 each request stands alone, so all of an owner's are one conversation. */
function createStatelessHandler(door: CallerContext, maxSubscriptions: number): SessionHandler {
  const conversation = new Conversation();
  const handler = createMcpHandler(() => createMcpServer(door, 'modern', conversation), {
    legacy: 'reject',
    maxSubscriptions,
  });
  const listening = door.watcher.listen((list) => handler.notify[`${list}Changed`]());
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
  /** An owner's sessions share one, so that the catalog is watched once for them all. */
  const contexts = new Map<string, { door: CallerContext; users: number }>();
  let isClosed = false;

  function open(id: string, caller: CallerOptions, owner: string, isLegacy: boolean): void {
    // No asker: whoever could answer holds the caller's token, and may not approve its calls.
    const shared = contexts.get(owner) ?? { door: createCallerContext(runtime, caller), users: 0 };
    const { handle, close } = isLegacy
      ? createLegacySession(shared.door, id, () => sessions.end(id))
      : createStatelessHandler(shared.door, limits.maxPerCaller);
    contexts.set(owner, shared);
    shared.users++;
    sessions.add(id, {
      ...{ caller: caller.caller, owner, handle },
      close() {
        if (--shared.users === 0) contexts.delete(owner);
        return close();
      },
    });
  }

  return {
    async handle(request, response, parsedBody, caller) {
      // Given none, the SDK would read the body by itself, past the server's limits.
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
      const owner = ownerKey(caller);
      const sessionId = isLegacy ? request.headers['mcp-session-id']?.toString() : undefined;
      if (isLegacy && sessionId === undefined && !isInitializeRequest(body))
        return sendError(
          response,
          request.method === 'POST' ? 400 : 405,
          'Send initialize first, and then its Mcp-Session-Id.',
        );

      const id = sessionId ?? (isLegacy ? randomUUID() : owner);
      let session = sessions.use(id, owner, response);
      if (!session && sessionId === undefined) {
        if (!sessions.makeRoom(caller.caller)) return sendError(response, 503, 'Too many sessions are in use.');
        open(id, caller, owner, isLegacy);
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

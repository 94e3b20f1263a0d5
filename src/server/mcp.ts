/** Mounts the MCP endpoint at `/mcp`, behind the same checks as the other routes. */
import { createMcpHttpHandler, type McpHttpHandler } from '../mcp/http.ts';
import type { App } from './app.ts';
import { SECURITY_HEADERS } from './console.ts';
import { CALLER_ROLES, type ServerServices } from './route.ts';

/** When a token is revoked or expires, its canceled calls get this long to respond before their streams are closed. */
const REVOCATION_GRACE_MS = 500;

export function serveMcp(app: App, { runtime, calls }: ServerServices, maxTools: number | undefined): McpHttpHandler {
  const handler = createMcpHttpHandler(runtime);
  app.fastify.route({
    method: ['GET', 'POST', 'DELETE'],
    url: '/mcp',
    async handler(request, reply) {
      const identity = await app.admit(request, reply, CALLER_ROLES);
      // `only` lists the skills that the token may call.
      const { name: caller, only, secretSources, tokenId } = identity;
      app.closeOnRevocation(reply, identity, request.method === 'POST' ? REVOCATION_GRACE_MS : 0);
      using body = request.method === 'POST' ? await app.bodies.readJson(request.raw, caller) : undefined;
      // During shutdown, reject JSON-RPC requests but accept notifications (no id), so that clients can still cancel.
      if ([body?.value].flat().some((message) => Object(message).id !== undefined)) calls.assertNotDraining();
      const response = reply.hijack().raw.setHeaders(new Map(Object.entries(SECURITY_HEADERS)));
      const files = runtime.services.store.filesDir(caller);
      await handler
        .handle(request.raw, response, body?.value, { caller, only, secretSources, tokenId, maxTools, files })
        .catch((error) => {
          request.log.error({ err: error }, 'internal error in an MCP request');
          response.destroy();
        });
    },
  });
  return handler;
}

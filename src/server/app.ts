/** A request, top to bottom: its origin, its token, its role, its shape, and then its route. */
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { type FastifyInstance, type FastifyReply, type FastifyRequest, fastify, LogController } from 'fastify';
import { SandboxError } from '../errors.ts';
import { FairSemaphore } from '../fair-semaphore.ts';
import { toErrorResult } from '../runtime/execution.ts';
import type { Role } from '../store/tokens.ts';
import { Answer, Refusal, refuse } from './answers.ts';
import { Bodies, PATIENCE_MS } from './body.ts';
import { SAFE_HEADERS } from './console.ts';
import type { Identity } from './identity.ts';
import type { Metrics } from './metrics.ts';
import { requireOwnOrigin } from './origin.ts';
import { checker, type Route, type Services } from './route.ts';

export interface Setting extends Services {
  names: string[];
  metrics: Metrics;
  identify(authorization: string | undefined): Identity;
}

const MOST_CONNECTIONS = 4096;
/** A client that takes none of its answer for this long has gone. A call that is silent for longer has sent nothing yet. */
const STALLED_MS = 60_000;

export class App {
  readonly fastify: FastifyInstance;
  readonly bodies: Bodies;
  readonly #setting: Setting;
  readonly #callers = new WeakMap<FastifyRequest, string>();
  readonly #connections = new FairSemaphore(MOST_CONNECTIONS, { reserve: true });
  readonly #counted = new WeakSet<Socket>();

  constructor(setting: Setting) {
    this.#setting = setting;
    this.bodies = new Bodies(setting.pacer);
    this.fastify = fastify({
      logger: {
        stream: process.stderr,
        base: null,
        timestamp: () => `,"time":"${new Date().toISOString()}"`,
        formatters: { level: (level) => ({ level }) },
      },
      logController: new LogController({ disableRequestLogging: true }),
      exposeHeadRoutes: false,
      routerOptions: { maxParamLength: 1024 },
      http: { headersTimeout: PATIENCE_MS, connectionsCheckingInterval: 1000 },
      frameworkErrors: (error, _request, reply) => this.#fail(reply, error),
    });
    this.fastify.server.maxConnections = MOST_CONNECTIONS;
    // A route reads its own body, and only once it knows who is sending it.
    this.fastify.removeAllContentTypeParsers();
    this.fastify.addContentTypeParser('*', (_request, _body, done) => done(null));
    this.fastify
      .addHook('onRequest', async ({ headers }, reply) => {
        reply.headers(SAFE_HEADERS);
        requireOwnOrigin(headers, setting.names);
      })
      .addHook('onResponse', async (request, { statusCode: status, elapsedTime }) => {
        const route = `${request.method} ${request.routeOptions.url ?? '(none)'}`;
        setting.metrics.onRequest(request.is404 ? '(none)' : route, status);
        // Never the URL, in which a careless client may have put a token.
        request.log.info(
          { route, status, caller: this.#callers.get(request), ms: Math.round(elapsedTime * 100) / 100 },
          'request',
        );
      })
      .setErrorHandler((error, _request, reply) => this.#fail(reply, error))
      .setNotFoundHandler((_request, reply) =>
        this.#fail(reply, new SandboxError('NOT_FOUND', 'There is no such route.', 'See /openapi.json.')),
      );
  }

  /** Checks the request's token and role, and waits for its caller's turn. */
  async enter(request: FastifyRequest, reply: FastifyReply, roles: readonly Role[]): Promise<Identity> {
    const who = this.#admit(request, roles);
    this.#countConnection(reply, who);
    const turn = this.#setting.pacer.turn(who.name);
    if (!turn) return who;
    await turn;
    return this.#admit(request, roles);
  }

  /** For a request or a response that is a stream, and so can outlast its token. */
  closeOnRevocation({ raw }: FastifyReply, { tokenId }: Identity, graceMs = 0): void {
    if (tokenId === undefined || raw.closed) return;
    const watch = this.#setting.runtime.services.revocations.watch({ kind: 'token', id: tokenId }, () =>
      setTimeout(() => raw.writableFinished || raw.destroy(), graceMs).unref(),
    );
    raw.once('close', () => watch[Symbol.dispose]());
  }

  /** A connection counts against the first caller that uses it, until it closes. */
  #countConnection(reply: FastifyReply, { name }: Identity): void {
    const { socket } = reply.request.raw;
    if (this.#counted.has(socket) || socket.destroyed) return;
    const permit = this.#connections.tryAcquire(name);
    if (!permit) {
      reply.header('connection', 'close');
      throw new SandboxError('OVERLOADED', 'You have too many open connections.', 'Close some, or reuse them.');
    }
    this.#counted.add(socket);
    socket.once('close', () => permit[Symbol.dispose]());
  }

  #admit(request: FastifyRequest, roles: readonly Role[]): Identity {
    const who = this.#setting.identify(request.headers.authorization);
    this.#callers.set(request, who.name);
    if (roles.includes(who.role)) return who;
    throw new SandboxError(
      'PERMISSION_DENIED',
      `This takes the role ${roles.join(' or ')}, and the token's is ${who.role}.`,
      'Use another token.',
    );
  }

  add(route: Route): void {
    const check = {
      params: checker('path', route.params),
      query: checker('query', route.query),
      body: checker('body', route.body),
    };
    const url = route.path.replace('{path}', '*').replace(/\{(\w+)\}/g, ':$1');
    const handler = async (request: FastifyRequest, reply: FastifyReply) => {
      const left = new AbortController();
      reply.raw.once('close', () => (route.method === 'GET' || !reply.raw.writableFinished) && left.abort());
      const who = await this.enter(request, reply, route.roles);
      if (route.takesBytes) this.closeOnRevocation(reply, who);
      const { '*': path, ...named } = Object(request.params);
      const [params, query] = [
        check.params(path === undefined ? named : { ...named, path }),
        check.query({ ...Object(request.query) }),
      ];
      using json = route.body && (await this.bodies.readJson(request.raw, who.name));
      const parts = { params, query, body: check.body(json ? json.value : {}), raw: request.raw, gone: left.signal };
      const result = await route.handle({
        ...this.#setting,
        who,
        ...parts,
        readmit: () => this.#admit(request, route.roles),
      });
      if (result instanceof Answer && result.body instanceof Readable) this.closeOnRevocation(reply, who);
      return this.#send(reply, result instanceof Answer ? result : new Answer(200, result));
    };
    this.fastify.route({ method: route.method, url, handler });
  }

  #send(reply: FastifyReply, { status, body, headers }: Answer): FastifyReply {
    const { raw } = reply.request;
    const hasBody = Number(raw.headers['content-length']) > 0 || 'transfer-encoding' in raw.headers;
    // The rest of a body that was refused is not waited for.
    if (hasBody && !raw.complete) reply.header('connection', 'close');
    reply.raw.setTimeout(STALLED_MS);
    return reply.code(status).headers(headers).send(body);
  }

  #fail(reply: FastifyReply, thrown: unknown): FastifyReply {
    const { statusCode, code } = Object(thrown);
    const caller = this.#callers.get(reply.request);
    if (caller !== undefined) this.#setting.pacer.noteRefusal(caller);
    const isMalformed = statusCode >= 400 && statusCode < 500;
    if (!isMalformed && !(thrown instanceof SandboxError)) reply.log.error({ err: thrown }, 'fault');
    const error = isMalformed
      ? new Refusal(statusCode, 'INVALID_INPUT', `The request is malformed (${code}).`, 'See /openapi.json.')
      : toErrorResult(thrown).error;
    return this.#send(reply, refuse(error as SandboxError, this.#setting.runtime.services.store.folder));
  }
}

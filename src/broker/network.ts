/**
 * The one way from a sandbox to the network. It makes a single exchange and never follows a redirect, so each hop
 * comes back here as a new decision.
 */
import type { Readable } from 'node:stream';
import { codeOf, messageOf, SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { isLoopbackAddress } from '../policy/hosts.ts';
import { type LimitName, limitError } from '../policy/limits.ts';
import {
  type AllowDecision,
  type DenyDecision,
  decideAddress,
  decideRequest,
  findFixedAddresses,
  formatRuleWithOrigin,
  formatUrlOrigin,
  type RequestTarget,
} from '../policy/network.ts';
import { formatNetworkHint } from '../policy/network-hint.ts';
import type { Journal } from './journal.ts';
import { isOwnService } from './own-services.ts';
import { ACCEPTED_ENCODINGS, decompressed, metered, windowBytes } from './response-body.ts';
import type { Parts, Secrets } from './secrets.ts';

export interface OutgoingRequest {
  url: string;
  method: string;
  headers: [string, string][];
  body: Buffer;
  signal: AbortSignal;
}

export interface IncomingResponse<Body> {
  status: number;
  /** Read as UTF-8, whereas a header has a character for each byte. */
  statusText: string;
  headers: [string, string][];
  body: Body;
}

/** All of the broker's contact with the outside, so that it can be replaced as a whole. */
export interface Upstream {
  usesProxy(target: RequestTarget): boolean;
  resolve(host: string): Promise<string[]>;
  /** `addresses` is undefined only where the operator's proxy is trusted to resolve the name. */
  send(
    request: Parts & { target: RequestTarget; addresses: string[] | undefined; signal: AbortSignal },
  ): Promise<IncomingResponse<Readable>>;
  close(): Promise<void>;
}

export interface NetworkContext {
  policy: EffectivePolicy;
  digest: string;
  secrets: Secrets;
  journal: Journal;
  openUpstream: () => Promise<Upstream>;
  study?: { onRequest(request: OutgoingRequest): void };
}

/** These belong to the connection. `host` above all must be the host that was allowed. */
const CONNECTION_HEADER =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|accept-encoding|proxy-.*)$/;

export class NetworkBroker {
  /** Requests that passed the policy. */
  requests = 0;
  readonly #context: NetworkContext;
  readonly #resolved = new Map<string, Promise<string[]>>();
  #upstream: Promise<Upstream> | undefined;
  #heldBytes = 0;

  constructor(context: NetworkContext) {
    this.#context = context;
  }

  async send(request: OutgoingRequest): Promise<IncomingResponse<AsyncGenerator<Buffer, void>>> {
    const { policy, journal, study } = this.#context;
    study?.onRequest(request);
    const decision = decideRequest(policy.network, request);
    if (!decision.allowed) throw this.#denied(request, decision);

    const size = request.body.length;
    if (this.requests >= policy.limits.requests)
      throw this.#overLimit(request, 'requests', 'The skill tried to make more requests than');
    if (size > policy.limits.response) throw this.#overLimit(request, 'response', "A request's body is larger than");
    const release = this.#hold(request, size);
    this.requests++;
    try {
      return await this.#exchange(request, decision);
    } catch (error) {
      if (error instanceof SandboxError) throw error;
      const failure = this.#failure(decision.target, error);
      if (!request.signal.aborted)
        journal.emit({
          type: 'network.failed',
          method: decision.target.method,
          url: request.url,
          message: failure.message,
        });
      throw failure;
    } finally {
      release();
    }
  }

  async close(): Promise<void> {
    await (await this.#upstream)?.close();
  }

  async #exchange(
    request: OutgoingRequest,
    allowance: AllowDecision,
  ): Promise<IncomingResponse<AsyncGenerator<Buffer, void>>> {
    const { policy, secrets, journal, openUpstream } = this.#context;
    const { target } = allowance;
    const { method } = target;
    this.#upstream ??= openUpstream();
    const upstream = await this.#upstream;

    const addresses = await this.#addressesOf(target, upstream);
    for (const address of addresses ?? []) {
      const decision = decideAddress(policy.network, allowance, address);
      if (!decision.allowed) throw this.#denied(request, decision);
    }
    if (await isOwnService(target, addresses, upstream.resolve))
      throw this.#denied(request, {
        allowed: false,
        rule: null,
        reason: "it may lead to the sandbox's own Docker engine, server or queue",
      });
    request.signal.throwIfAborted();

    const headers = request.headers
      .map(([name, value]): [string, string] => [name.toLowerCase(), value])
      .filter(([name]) => !CONNECTION_HEADER.test(name));
    // A part of a compressed body could not be decompressed.
    headers.push(['accept-encoding', headers.some(([name]) => name === 'range') ? 'identity' : ACCEPTED_ENCODINGS]);
    const isPrivateChannel =
      target.secure || (!upstream.usesProxy(target) && Boolean(addresses?.every(isLoopbackAddress)));
    const { used, ...parts } = secrets.reveal(
      { query: target.query, headers, body: request.body },
      target,
      isPrivateChannel,
      journal,
    );

    const url = formatUrlOrigin(target) + target.path + target.query;
    journal.emit({ type: 'network.request', method, url, rule: formatRuleWithOrigin(allowance.rule), secrets: used });
    const response = await upstream.send({ ...parts, target, addresses, signal: request.signal });
    // A body that nobody reads is destroyed when the call ends, and that is no news to anyone.
    response.body.on('error', () => {});
    journal.emit({ type: 'network.response', method, url, status: response.status });

    const concealer = secrets.concealer();
    const conceal = (text: string, encoding: BufferEncoding = 'latin1') =>
      concealer?.replaceAll(Buffer.from(text, encoding)).toString(encoding) ?? text;
    const release = this.#hold(request, windowBytes(response.headers));
    const plain = method === 'HEAD' ? undefined : decompressed(response.body, response.headers);
    if (plain) plain.once('close', release);
    else release();
    const outdated = plain
      ? ['content-encoding', 'content-length']
      : concealer && method !== 'HEAD'
        ? ['content-length']
        : [];
    const overLimit = () =>
      this.#overLimit(request, 'response', "A response's body, once decompressed, is larger than");
    return {
      status: response.status,
      statusText: conceal(response.statusText, 'utf8'),
      headers: response.headers
        .filter(([name]) => !outdated.includes(name))
        .map(([name, value]) => [conceal(name), conceal(value)]),
      body: metered(plain ?? response.body, policy.limits.response, concealer, overLimit),
    };
  }

  /** Charges for what waits in the host's memory, where the skill's own limit would not see it. Returns the refund. */
  #hold(request: OutgoingRequest, bytes: number): () => void {
    if (this.#heldBytes + bytes > this.#context.policy.limits.memory)
      throw this.#overLimit(request, 'memory', 'The requests and responses under way need more memory than');
    this.#heldBytes += bytes;
    return () => {
      this.#heldBytes -= bytes;
    };
  }

  /** A name is resolved once in a call, so the addresses that were checked are the ones that are dialled. */
  async #addressesOf(target: RequestTarget, upstream: Upstream): Promise<string[] | undefined> {
    const { resolve, proxyResolves } = this.#context.policy.network;
    const { host } = target;
    const fixed = findFixedAddresses(resolve, host);
    if (fixed) return fixed;
    if (proxyResolves && upstream.usesProxy(target)) return undefined;
    const resolving = this.#resolved.get(host) ?? upstream.resolve(host);
    this.#resolved.set(host, resolving);
    const addresses = await resolving.catch((error) => {
      this.#resolved.delete(host);
      throw error;
    });
    if (addresses.length === 0) throw new Error('the name has no address');
    return addresses;
  }

  #denied({ url, method }: OutgoingRequest, denial: DenyDecision): SandboxError {
    const { journal, digest } = this.#context;
    const shown = journal.redact(url).slice(0, 512);
    const message = `The policy does not allow ${method.toUpperCase()} ${shown}: ${denial.reason}.`;
    const error = new SandboxError('NETWORK_DENIED', message, formatNetworkHint(denial, digest), { url: shown });
    journal.deny({ kind: 'network', target: url, reason: denial.reason }, error);
    return error;
  }

  #overLimit({ url }: OutgoingRequest, name: LimitName, what: string): SandboxError {
    const error = limitError(name, this.#context.policy.limits, what);
    this.#context.journal.deny({ kind: 'limit', target: url, reason: error.message }, error);
    return error;
  }

  /** A system error's message names addresses, which may be the proxy's, so only its code is passed on. */
  #failure(target: RequestTarget, error: unknown): Error {
    const code = codeOf(error) ?? 'ECONNFAILED';
    const detail =
      error instanceof AggregateError || Object(error).syscall || code === 'UND_ERR_CONNECT_TIMEOUT'
        ? code
        : messageOf(error);
    return Object.assign(
      new Error(`${formatUrlOrigin(target)} could not be reached: ${this.#context.journal.redact(detail)}`),
      { code },
    );
  }
}

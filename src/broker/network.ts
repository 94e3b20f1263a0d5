/**
 * Checks a sandbox's HTTP requests against the policy, and sends those that are allowed. It is the only path from a
 * sandbox to the network. It never follows a redirect: the client in the sandbox does, so each hop is checked again.
 */

import { addAbortListener } from 'node:events';
import type { Readable } from 'node:stream';
import { getErrorCode, getErrorMessage, SandboxError } from '../errors.ts';
import { type Hint, HintedError } from '../hints.ts';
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
import { decideIfApproved } from '../policy/unlisted-hosts.ts';
import type { EventLog } from './event-log.ts';
import type { DenialSink } from './events.ts';
import {
  describeRefusal,
  formatRefusalHint,
  type HostAsker,
  type HostRefusal,
  toHostQuestion,
} from './host-questions.ts';
import { isOwnService } from './own-services.ts';
import { ACCEPTED_ENCODINGS, decoderMemoryBytes, decompress, readWithLimit } from './response-body.ts';
import type { RequestParts, Secrets } from './secrets.ts';

export interface OutgoingRequest {
  url: string;
  method: string;
  headers: [string, string][];
  body: Buffer;
  signal: AbortSignal;
}

type RequestLine = Pick<OutgoingRequest, 'url' | 'method'>;

export interface IncomingResponse<Body = AsyncGenerator<Buffer, void>> {
  status: number;
  /** Decoded as UTF-8, whereas headers are decoded as Latin-1. */
  statusText: string;
  headers: [string, string][];
  body: Body;
}

/** The broker's only contact with the network, so that a review or a test can replace all of it. */
export interface Upstream {
  usesProxy(target: RequestTarget): boolean;
  resolve(host: string): Promise<string[]>;
  /** `addresses` is undefined only where the operator's proxy is trusted to resolve the name. */
  send(
    request: RequestParts & { target: RequestTarget; addresses: string[] | undefined; signal: AbortSignal },
  ): Promise<IncomingResponse<Readable>>;
  close(): Promise<void>;
}

export interface NetworkContext {
  policy: EffectivePolicy;
  digest: string;
  secrets: Secrets;
  eventLog: EventLog;
  denials: DenialSink;
  openUpstream: () => Promise<Upstream>;
  /** Without it, an unlisted host is denied whatever `network.unlisted` says. */
  hosts?: HostAsker;
}

/** Headers that a skill may not set. Above all, `host` must be the host that the policy allowed. */
const CONNECTION_HEADER =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|accept-encoding|proxy-.*)$/;

export class NetworkBroker {
  /** The number of requests that the policy has allowed. */
  requests = 0;
  readonly #context: NetworkContext;
  readonly #resolved = new Map<string, Promise<string[]>>();
  /** One for each request that has asked about its host. Each resolves with its error, if the answer is no. */
  readonly #unanswered = new Set<Promise<SandboxError | undefined>>();
  #upstream: Promise<Upstream> | undefined;
  #bufferedBytes = 0;

  constructor(context: NetworkContext) {
    this.#context = context;
  }

  async send(request: OutgoingRequest): Promise<IncomingResponse> {
    const { policy, eventLog } = this.#context;
    const listed = decideRequest(policy.network, request);
    const decision = listed.allowed ? listed : await this.#askAboutHost(request, listed);

    const release = this.#admit(request, this.requests);
    this.requests++;
    try {
      return await this.#exchange(request, decision);
    } catch (error) {
      if (error instanceof SandboxError) throw error;
      const failure = this.#toConnectionError(decision.target, error);
      const [{ method }, { url, signal }] = [decision.target, request];
      if (!signal.aborted) eventLog.emit({ type: 'network.failed', method, url, message: failure.message });
      throw failure;
    } finally {
      release();
    }
  }

  /** Call this when the run has ended. Withdraws the open questions, and records their requests as denied. */
  async withdrawQuestions(): Promise<void> {
    this.#context.hosts?.close();
    await Promise.all(this.#unanswered);
  }

  async close(): Promise<void> {
    await this.withdrawQuestions();
    await (await this.#upstream)?.close();
  }

  /** Throws if the request is over a limit. Otherwise returns the function that releases its memory. */
  #admit(request: OutgoingRequest, earlierRequests: number): () => void {
    const { limits } = this.#context.policy;
    if (earlierRequests >= limits.requests) throw this.#denyOverLimit(request, 'requests');
    if (request.body.length > limits.response) throw this.#denyOverLimit(request, 'response');
    return this.#reserveMemory(request, request.body.length);
  }

  /** Throws the denial, unless the host is only unlisted and a person allows it. Nothing is looked up meanwhile. */
  async #askAboutHost(request: OutgoingRequest, denial: DenyDecision): Promise<AllowDecision> {
    const { policy, eventLog, hosts } = this.#context;
    const allowance = hosts && decideIfApproved(policy.network, request);
    const question = allowance && toHostQuestion(allowance, eventLog.redact);
    if (!question) throw this.#deny(request, denial);

    const { signal } = request;
    signal.throwIfAborted();
    using _memory = { [Symbol.dispose]: this.#admit(request, this.requests + this.#unanswered.size) };
    const { promise, resolve, reject } = Promise.withResolvers<SandboxError | undefined>();
    using _gaveUp = addAbortListener(signal, () => reject(signal.reason));
    this.#awaitAnswer({ url: request.url, method: request.method }, denial, hosts.ask(question, signal)).then(resolve);
    const error = await promise;
    if (error) throw error;
    return allowance;
  }

  /** Records a denial even if the client has given up by then. It keeps no reference to the request's body. */
  #awaitAnswer(request: RequestLine, denial: DenyDecision, answer: ReturnType<HostAsker['ask']>) {
    const outcome = answer.then((given) => {
      this.#unanswered.delete(outcome);
      return given.kind === 'allowed' ? undefined : this.#deny(request, denial, given);
    });
    this.#unanswered.add(outcome);
    return outcome;
  }

  async #exchange(request: OutgoingRequest, allowance: AllowDecision): Promise<IncomingResponse> {
    const { policy, secrets, eventLog, openUpstream } = this.#context;
    const { target } = allowance;
    const { method } = target;
    this.#upstream ??= openUpstream();
    const upstream = await this.#upstream;

    const addresses = await this.#resolveAddresses(target, upstream);
    for (const address of addresses ?? []) {
      const decision = decideAddress(policy.network, allowance, address);
      if (!decision.allowed) throw this.#deny(request, decision);
    }
    if (await isOwnService(target, addresses, upstream.resolve))
      throw this.#deny(request, {
        allowed: false,
        rule: null,
        reason: "it may lead to the sandbox's own Docker engine, server or queue",
      });
    request.signal.throwIfAborted();

    const headers = request.headers
      .map(([name, value]): [string, string] => [name.toLowerCase(), value])
      .filter(([name]) => !CONNECTION_HEADER.test(name));
    // A range of a compressed body could not be decompressed, so range requests ask for no compression.
    headers.push(['accept-encoding', headers.some(([name]) => name === 'range') ? 'identity' : ACCEPTED_ENCODINGS]);
    const isPrivateChannel =
      target.secure || (!upstream.usesProxy(target) && Boolean(addresses?.every(isLoopbackAddress)));
    const withPlaceholders = { query: target.query, headers, body: request.body };
    const { used, ...parts } = secrets.inject(withPlaceholders, target, isPrivateChannel, eventLog);

    const url = formatUrlOrigin(target) + target.path + target.query;
    eventLog.emit({ type: 'network.request', method, url, rule: formatRuleWithOrigin(allowance.rule), secrets: used });
    const response = await upstream.send({ ...parts, target, addresses, signal: request.signal });
    // An unread body is destroyed when the call ends, and that error is expected.
    response.body.on('error', () => {});
    eventLog.emit({ type: 'network.response', method, url, status: response.status });

    const redactor = secrets.responseRedactor;
    const redact = (text: string, encoding: BufferEncoding = 'latin1') =>
      redactor.redactBytes(Buffer.from(text, encoding)).toString(encoding);
    const release = this.#reserveMemory(request, decoderMemoryBytes(response.headers));
    const decoded = method === 'HEAD' ? undefined : decompress(response.body, response.headers);
    if (decoded) decoded.once('close', release);
    else release();
    // Decompression and redaction both change the body's length.
    const isLengthStale = decoded !== undefined || (redactor.size > 0 && method !== 'HEAD');
    const isStale = (name: string) =>
      name === 'content-encoding' ? decoded : name === 'content-length' && isLengthStale;
    const overLimit = () =>
      this.#denyOverLimit(request, 'response', "A response's body, once decompressed, is larger than");
    return {
      status: response.status,
      statusText: redact(response.statusText, 'utf8'),
      headers: response.headers
        .filter(([name]) => !isStale(name))
        .map(([name, value]) => [redact(name), redact(value)]),
      body: readWithLimit(decoded ?? response.body, policy.limits.response, redactor, overLimit),
    };
  }

  /** Counts host-side buffers against `limits.memory`, which would otherwise miss them. Returns a release function. */
  #reserveMemory(request: OutgoingRequest, bytes: number): () => void {
    if (this.#bufferedBytes + bytes > this.#context.policy.limits.memory)
      throw this.#denyOverLimit(request, 'memory', 'The requests and responses under way need more memory than');
    this.#bufferedBytes += bytes;
    return () => {
      this.#bufferedBytes -= bytes;
    };
  }

  /** Resolves a name once per call, so the checked addresses are the ones connected to (no DNS rebinding). */
  async #resolveAddresses(target: RequestTarget, upstream: Upstream): Promise<string[] | undefined> {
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

  #deny({ url, method }: RequestLine, denial: DenyDecision, refusal?: HostRefusal): SandboxError {
    const { eventLog, denials, digest } = this.#context;
    const shown = eventLog.redact(url).slice(0, 512);
    const reason = denial.reason + (refusal ? describeRefusal(refusal) : '');
    const message = `The policy does not allow ${method.toUpperCase()} ${shown}: ${reason}.`;
    const hint: Hint = (entryPoint) =>
      (refusal && formatRefusalHint(refusal, entryPoint)) ?? formatNetworkHint(denial, digest, entryPoint);
    const details = { url: shown, ...(refusal?.kind === 'queued' && { approvalId: refusal.approvalId }) };
    const error = new HintedError('NETWORK_DENIED', message, hint, details);
    denials.deny({ kind: 'network', target: url, reason }, error);
    return error;
  }

  #denyOverLimit({ url }: OutgoingRequest, name: LimitName, message?: string): SandboxError {
    const error = limitError(name, this.#context.policy.limits, message);
    this.#context.denials.deny({ kind: 'limit', target: url, reason: error.message }, error);
    return error;
  }

  /** A system error's message contains addresses, which may be the proxy's, so only its code is passed on. */
  #toConnectionError(target: RequestTarget, error: unknown): Error {
    const code = getErrorCode(error) ?? 'ECONNFAILED';
    const namesAddress = error instanceof AggregateError || Object(error).syscall || code === 'UND_ERR_CONNECT_TIMEOUT';
    const detail = this.#context.eventLog.redact(namesAddress ? code : getErrorMessage(error));
    return Object.assign(new Error(`${formatUrlOrigin(target)} could not be reached: ${detail}`), { code });
  }
}

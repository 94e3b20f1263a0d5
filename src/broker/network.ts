/**
 * Checks a sandbox's HTTP requests against the policy, and sends those that are allowed. It is the only path from a
 * sandbox to the network. It never follows a redirect: the client in the sandbox does, so each hop is checked again.
 */

import { addAbortListener } from 'node:events';
import { getErrorCode, getErrorMessage, SandboxError } from '../errors.ts';
import { type Hint, HintedError } from '../hints.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { isAddress, isLoopbackAddress } from '../policy/hosts.ts';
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
import { Redactor } from '../redaction.ts';
import type { EventLog } from './event-log.ts';
import type { DenialSink } from './events.ts';
import {
  describeRefusal,
  formatRefusalHint,
  type HostAsker,
  type HostRefusal,
  toHostQuestion,
} from './host-questions.ts';
import type { IncomingResponse, OutgoingRequest, Upstream } from './http/messages.ts';
import { chooseHeaders, chooseTarget, openBody } from './http/request.ts';
import { filterResponse } from './http/response.ts';
import { type MemoryUse, TransferLimits } from './http/transfer-limits.ts';
import { relayWebSocket } from './http/websocket.ts';
import { isOwnService } from './own-services.ts';
import type { Secrets } from './secrets.ts';

type RequestLine = Pick<OutgoingRequest, 'url' | 'method'>;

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

const BY_ADDRESS_WARNING =
  'The proxy allows no tunnel for plain HTTP, so it was given the address that was checked in place of a host name. A server that hosts several sites may then answer for another one. Use https://, or set network.proxyResolves in the policy.';

export class NetworkBroker {
  /** The number of requests that the policy has allowed. */
  requests = 0;
  readonly #context: NetworkContext;
  readonly #resolved = new Map<string, Promise<string[]>>();
  /** One for each request that has asked about its host. Each resolves with its error, if the answer is no. */
  readonly #unanswered = new Set<Promise<SandboxError | undefined>>();
  readonly #memoryUse: MemoryUse = { bytes: 0 };
  #upstream: Promise<Upstream> | undefined;

  constructor(context: NetworkContext) {
    this.#context = context;
  }

  async send(request: OutgoingRequest): Promise<IncomingResponse> {
    const { policy, eventLog } = this.#context;
    const listed = decideRequest(policy.network, request);
    const decision = listed.allowed ? listed : await this.#askAboutHost(request, listed);

    using _memory = this.#admit(request, this.requests);
    this.requests++;
    try {
      return await this.#exchange(request, decision);
    } catch (error) {
      if (error instanceof SandboxError) throw error;
      const failure = this.#toConnectionError(decision.target, error);
      const [{ method }, { url, signal }] = [decision.target, request];
      if (!signal.aborted) eventLog.emit({ type: 'network.failed', method, url, message: failure.message });
      throw failure;
    }
  }

  /** Reads a streamed body whole, within the limits, for a receiver that cannot take it piece by piece. */
  async bufferBody(request: OutgoingRequest): Promise<OutgoingRequest<Buffer>> {
    const { body } = request;
    return { ...request, body: Buffer.isBuffer(body) ? body : await this.#limitsFor(request).gather(body.chunks) };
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

  #limitsFor({ url }: RequestLine): TransferLimits {
    const deny = (name: LimitName, message?: string) => this.#denyOverLimit(url, name, message);
    return new TransferLimits(this.#context.policy.limits, this.#memoryUse, deny);
  }

  /** Throws if the request is over a limit. Otherwise reserves the memory of its body. */
  #admit(request: OutgoingRequest, earlierRequests: number): Disposable {
    const { url, body } = request;
    if (earlierRequests >= this.#context.policy.limits.requests) throw this.#denyOverLimit(url, 'requests');
    const limits = this.#limitsFor(request);
    limits.assertSize(body.length ?? 0);
    const memory = limits.reserve();
    if (Buffer.isBuffer(body)) memory.add(body.length);
    return memory;
  }

  /** Throws the denial, unless the host is only unlisted and a person allows it. Nothing is looked up meanwhile. */
  async #askAboutHost(request: OutgoingRequest, denial: DenyDecision): Promise<AllowDecision> {
    const { policy, eventLog, hosts } = this.#context;
    const allowance = hosts && decideIfApproved(policy.network, request);
    const question = allowance && toHostQuestion(allowance, eventLog.redact);
    if (!question) throw this.#deny(request, denial);

    const { signal } = request;
    signal.throwIfAborted();
    using _memory = this.#admit(request, this.requests + this.#unanswered.size);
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

  /** Returns the addresses that the request may connect to, or undefined if the operator's proxy is to choose. */
  async #checkAddresses(request: OutgoingRequest, allowance: AllowDecision, upstream: Upstream) {
    const addresses = await this.#resolveAddresses(allowance.target, upstream);
    for (const address of addresses ?? []) {
      const decision = decideAddress(this.#context.policy.network, allowance, address);
      if (!decision.allowed) throw this.#deny(request, decision);
    }
    if (await isOwnService(allowance.target, addresses, upstream.resolve))
      throw this.#deny(request, {
        allowed: false,
        rule: null,
        reason: "it may lead to the sandbox's own Docker engine, server or queue",
      });
    return addresses;
  }

  /** Whether `#checkAddresses` would accept any answer for the host's name. */
  async #trustsName({ rule, target }: AllowDecision, upstream: Upstream): Promise<boolean> {
    const { resolve, deny } = this.#context.policy.network;
    if (!rule.private || findFixedAddresses(resolve, target.host) || deny.some(({ host }) => isAddress(host)))
      return false;
    return !(await isOwnService(target, undefined, upstream.resolve));
  }

  async #exchange(request: OutgoingRequest, allowance: AllowDecision): Promise<IncomingResponse> {
    const { policy, secrets, eventLog, openUpstream } = this.#context;
    const { signal, webSocket } = request;
    this.#upstream ??= openUpstream();
    const upstream = await this.#upstream;
    const addresses = await this.#checkAddresses(request, allowance, upstream);
    const target = chooseTarget(request.url, allowance, policy.network);
    const usesProxy = upstream.usesProxy(target);
    const trustsName = usesProxy && (await this.#trustsName(allowance, upstream));
    signal.throwIfAborted();

    const limits = this.#limitsFor(request);
    addAbortListener(signal, () => limits.releaseAll());
    const isPrivateChannel = target.secure || (!usesProxy && Boolean(addresses?.every(isLoopbackAddress)));
    const route = { target, isPrivateChannel, denials: eventLog };
    using memory = limits.reserve();
    const body = Buffer.isBuffer(request.body)
      ? request.body
      : await openBody(request.body, secrets.mayGoInBody(route), limits, memory);
    const headers = chooseHeaders(request, secrets.responseRedactor.size > 0);
    const { used, ...parts } = secrets.inject({ query: target.query, headers, body }, route);

    const [{ method }, url] = [target, formatUrlOrigin(target) + target.path + target.query];
    eventLog.emit({ type: 'network.request', method, url, rule: formatRuleWithOrigin(allowance.rule), secrets: used });
    const isWebSocket = webSocket !== undefined;
    const response = await upstream.send({ ...parts, target, addresses, trustsName, isWebSocket, signal });
    // An unread body is destroyed when the call ends, and that error is expected.
    response.body.on('error', () => {});
    eventLog.emit({ type: 'network.response', method, url, status: response.status });
    if (response.isByAddress) eventLog.warn(BY_ADDRESS_WARNING);

    const { loginRedactor, socket } = response;
    const context = {
      limits,
      redactor: loginRedactor
        ? new Redactor().include(loginRedactor).include(secrets.responseRedactor)
        : secrets.responseRedactor,
      withhold: (reason: string) => this.#withholdResponse(url, reason),
    };
    try {
      if (!webSocket || !socket) return await filterResponse(response, { ...request, method }, context);
      const inject = (message: Buffer) => secrets.injectIntoMessage(message, route);
      return relayWebSocket({ ...response, socket }, webSocket, { ...context, inject });
    } catch (error) {
      response.body.destroy();
      throw error;
    }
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
      if (!upstream.usesProxy(target)) throw error;
      const code = getErrorCode(error);
      const advice = 'If only the proxy can resolve names, set network.proxyResolves in the policy';
      throw Object.assign(new Error(`its name does not resolve on this machine (${code}). ${advice}`), { code });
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

  #withholdResponse(url: string, reason: string): SandboxError {
    const { eventLog, denials } = this.#context;
    const message = `The response from ${eventLog.redact(url).slice(0, 512)} was withheld: ${reason}.`;
    const error = new SandboxError(
      'NETWORK_DENIED',
      message,
      'Ask for an uncompressed response, or call without secrets.',
    );
    denials.deny({ kind: 'secret', target: url, reason: `its response was withheld: ${reason}` }, error);
    return error;
  }

  #denyOverLimit(url: string, name: LimitName, message?: string): SandboxError {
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

/** Tracks a guest's HTTP requests in progress, and queues their completions until the guest asks for them. */
import type { Broker } from '../../broker/broker.ts';
import { getErrorCode, getErrorMessage } from '../../errors.ts';
import { type BodyPart, BodyReader } from './body-reader.ts';
import type { Completion, WorkerMessage } from './protocol.ts';
import type { SendReply } from './worker.ts';

interface Exchange {
  abort: AbortController;
  /** Unset from the start of a read until the guest collects that part, so the host buffers at most one part. */
  body?: BodyReader;
}
interface QueuedCompletion {
  completion: Completion;
  bytes?: Buffer;
  onCollected?: () => void;
}

/** A denied request completes at once, so a guest that never collects could otherwise queue any number of them. */
const MAX_UNCOLLECTED = 10_000;
/** The maximum delay of `setTimeout`. */
const MAX_WAIT_MS = 2 ** 31 - 1;

export class FetchRequests implements Disposable {
  readonly #network: Broker['network'];
  readonly #createOverflowError: () => Error;
  readonly #exchanges = new Map<number, Exchange>();
  readonly #completed: QueuedCompletion[] = [];
  #uncollected = 0;
  #waiter: { reply: SendReply; timer?: NodeJS.Timeout } | undefined;

  constructor(network: Broker['network'], createOverflowError: () => Error) {
    this.#network = network;
    this.#createOverflowError = createOverflowError;
  }

  start({ id, url, method, headers, decompress }: Extract<WorkerMessage, { op: 'fetch' }>, requestBody: Buffer): void {
    const exchange: Exchange = { abort: new AbortController() };
    this.abort(id);
    this.#exchanges.set(id, exchange);
    this.#track(id, id, async () => {
      const { body, ...head } = await this.#network.send({
        url,
        method,
        headers,
        decompress,
        body: requestBody,
        signal: exchange.abort.signal,
      });
      const { ended, ...part } = await this.#read(id, exchange, new BodyReader(body), 'readAvailable');
      for (const header of decompress ? head.headers : []) header[0] = header[0].toLowerCase();
      return { completion: { id, value: { ...head, ended } }, ...part };
    });
  }

  pull(id: number, fetch: number): void {
    this.#track(id, fetch, async () => {
      const exchange = this.#exchanges.get(fetch);
      if (!exchange?.body) throw new Error('the response is closed');
      const { ended, ...part } = await this.#read(fetch, exchange, exchange.body, 'readNext');
      return { completion: { id, value: { ended } }, ...part };
    });
  }

  abort(fetch: number): void {
    this.#exchanges.get(fetch)?.abort.abort();
    this.#exchanges.delete(fetch);
  }

  /** Queues the completion of an operation other than a fetch, ahead of all others. */
  completeFirst(completion: Completion): void {
    this.#uncollected++;
    this.#completed.unshift({ completion });
    this.#replyToWaiter();
  }

  wait(ms: number | null, reply: SendReply): void {
    this.#waiter = { reply };
    if (this.#completed.length > 0 || ms === 0) this.#replyToWaiter();
    else if (ms !== null) this.#waiter.timer = setTimeout(() => this.#replyToWaiter(), Math.min(ms, MAX_WAIT_MS));
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#waiter?.timer);
    this.#waiter = undefined;
    for (const id of this.#exchanges.keys()) this.abort(id);
  }

  async #read(
    fetch: number,
    exchange: Exchange,
    body: BodyReader,
    readMethod: 'readAvailable' | 'readNext',
  ): Promise<BodyPart & Omit<QueuedCompletion, 'completion'>> {
    exchange.body = undefined;
    const part = await body[readMethod]();
    const onCollected = () => {
      if (!part.ended) exchange.body = body;
      else if (this.#exchanges.get(fetch) === exchange) this.#exchanges.delete(fetch);
    };
    return { ...part, onCollected };
  }

  #track(id: number, fetch: number, work: () => Promise<QueuedCompletion>): void {
    if (++this.#uncollected > MAX_UNCOLLECTED) throw this.#createOverflowError();
    const toFailure = (error: unknown): QueuedCompletion => {
      this.abort(fetch);
      return {
        completion: { id, error: { code: getErrorCode(error) ?? 'ECONNRESET', message: getErrorMessage(error) } },
      };
    };
    work()
      .catch(toFailure)
      .then((done) => {
        this.#completed.push(done);
        this.#replyToWaiter();
      });
  }

  #replyToWaiter(): void {
    if (!this.#waiter) return;
    const { reply, timer } = this.#waiter;
    const done = this.#completed.shift();
    clearTimeout(timer);
    this.#waiter = undefined;
    if (done) this.#uncollected--;
    done?.onCollected?.();
    reply({ value: done?.completion ?? null }, done?.bytes);
  }
}

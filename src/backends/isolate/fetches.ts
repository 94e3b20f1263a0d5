/** A guest's HTTP exchanges that are under way, and the completions that wait for it to ask. */
import type { Broker } from '../../broker/broker.ts';
import { codeOf, messageOf } from '../../errors.ts';
import { Arrivals, type Part } from './arrivals.ts';
import type { Completion, WorkerMessage } from './protocol.ts';
import type { SendReply } from './worker.ts';

interface Exchange {
  abort: AbortController;
  /** Absent from the start of a read until the guest collects its part, so that the host holds one part at most. */
  body?: Arrivals;
}
interface Done {
  completion: Completion;
  bytes?: Buffer;
  onCollected?: () => void;
}

/** A refused request completes at once, and a guest that never waits would leave any number of those here. */
const MOST_UNCOLLECTED = 10_000;
/** The longest that `setTimeout` can wait. */
const LONGEST_WAIT_MS = 2 ** 31 - 1;

export class Fetches implements Disposable {
  readonly #network: Broker['network'];
  readonly #tooMany: () => Error;
  readonly #exchanges = new Map<number, Exchange>();
  readonly #done: Done[] = [];
  #uncollected = 0;
  #waiter: { reply: SendReply; timer?: NodeJS.Timeout } | undefined;

  constructor(network: Broker['network'], tooMany: () => Error) {
    this.#network = network;
    this.#tooMany = tooMany;
  }

  start({ id, url, method, headers }: Extract<WorkerMessage, { op: 'fetch' }>, requestBody: Buffer): void {
    const exchange: Exchange = { abort: new AbortController() };
    this.abort(id);
    this.#exchanges.set(id, exchange);
    this.#track(id, id, async () => {
      const { body, ...head } = await this.#network.send({
        url,
        method,
        headers,
        body: requestBody,
        signal: exchange.abort.signal,
      });
      const { ended, ...part } = await this.#read(id, exchange, new Arrivals(body), 'ready');
      return { completion: { id, value: { ...head, ended } }, ...part };
    });
  }

  pull(id: number, fetch: number): void {
    this.#track(id, fetch, async () => {
      const exchange = this.#exchanges.get(fetch);
      if (!exchange?.body) throw new Error('the response is closed');
      const { ended, ...part } = await this.#read(fetch, exchange, exchange.body, 'next');
      return { completion: { id, value: { ended } }, ...part };
    });
  }

  abort(fetch: number): void {
    this.#exchanges.get(fetch)?.abort.abort();
    this.#exchanges.delete(fetch);
  }

  /** Completes an operation that is no exchange, ahead of all the others. */
  completeFirst(completion: Completion): void {
    this.#uncollected++;
    this.#done.unshift({ completion });
    this.#wake();
  }

  wait(ms: number | null, reply: SendReply): void {
    this.#waiter = { reply };
    if (this.#done.length > 0 || ms === 0) this.#wake();
    else if (ms !== null) this.#waiter.timer = setTimeout(() => this.#wake(), Math.min(ms, LONGEST_WAIT_MS));
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#waiter?.timer);
    this.#waiter = undefined;
    for (const id of this.#exchanges.keys()) this.abort(id);
  }

  async #read(
    fetch: number,
    exchange: Exchange,
    body: Arrivals,
    how: 'ready' | 'next',
  ): Promise<Part & Omit<Done, 'completion'>> {
    exchange.body = undefined;
    const part = await body[how]();
    const onCollected = () => {
      if (!part.ended) exchange.body = body;
      else if (this.#exchanges.get(fetch) === exchange) this.#exchanges.delete(fetch);
    };
    return { ...part, onCollected };
  }

  #track(id: number, fetch: number, work: () => Promise<Done>): void {
    if (++this.#uncollected > MOST_UNCOLLECTED) throw this.#tooMany();
    const failed = (error: unknown): Done => {
      this.abort(fetch);
      return { completion: { id, error: { code: codeOf(error) ?? 'ECONNRESET', message: messageOf(error) } } };
    };
    work()
      .catch(failed)
      .then((done) => {
        this.#done.push(done);
        this.#wake();
      });
  }

  #wake(): void {
    if (!this.#waiter) return;
    const { reply, timer } = this.#waiter;
    const done = this.#done.shift();
    clearTimeout(timer);
    this.#waiter = undefined;
    if (done) this.#uncollected--;
    done?.onCollected?.();
    reply({ value: done?.completion ?? null }, done?.bytes);
  }
}

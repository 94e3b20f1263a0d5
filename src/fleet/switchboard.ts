/** A member's links. It has one channel of its own, on which each packet starts with the address of its link. */
import { randomUUID } from 'node:crypto';
import type { Bus } from './bus.ts';
import { Link, type Side, TICK_MS } from './link.ts';
import type { Ticket } from './notes.ts';

const ID = randomUUID().length;
/** The ids of the ticket, of the worker, and of this one try. The last makes a recording of any other try useless. */
const ADDRESS = 3 * ID;

export interface Claim {
  link: Link;
  workerId: string;
}

/** Returns whether it takes the link. */
export type Answerer = (ticketId: string, claim: Claim) => boolean;

export class Switchboard implements Disposable {
  readonly id = randomUUID();
  readonly #bus: Bus;
  readonly #answer: Answerer | undefined;
  readonly #links = new Map<string, Link>();
  readonly #clock = setInterval(() => {
    for (const link of this.#links.values()) link.tick();
  }, TICK_MS);

  /** A server answers, and a worker only calls. */
  constructor(bus: Bus, answer?: Answerer) {
    this.#bus = bus;
    this.#answer = answer;
    bus.listen(this.id, (message) => this.#route(message.toString('latin1', 0, ADDRESS), message.subarray(ADDRESS)));
  }

  call({ id, server }: Ticket): Link {
    const address = id + this.id + randomUUID();
    return this.#keep(address, this.#link('worker', address, server));
  }

  [Symbol.dispose](): void {
    clearInterval(this.#clock);
    for (const link of this.#links.values()) link[Symbol.dispose]();
  }

  #route(address: string, packet: Buffer): void {
    const known = this.#links.get(address);
    if (known || !this.#answer) return void known?.receive(packet);
    const workerId = address.slice(ID, 2 * ID);
    const link = this.#link('server', address, workerId);
    if (!link.receive(packet) || link.over.aborted) return;
    if (this.#answer(address.slice(0, ID), { link, workerId })) this.#keep(address, link);
    else link[Symbol.dispose]();
  }

  #link(side: Side, address: string, peer: string): Link {
    let isFirst = side === 'worker';
    const link: Link = new Link(side, this.#bus.seal.for('link', address), async (packet) => {
      const isClaim = isFirst;
      isFirst = false;
      const hearers = await this.#bus.publish(peer, Buffer.concat([Buffer.from(address, 'latin1'), packet]));
      // The tickets of a server that has gone must not each hold a worker until its patience ends.
      if (isClaim && hearers === 0) link[Symbol.dispose]();
    });
    return link;
  }

  #keep(address: string, link: Link): Link {
    this.#links.set(address, link);
    link.over.addEventListener('abort', () => this.#links.delete(address));
    return link;
  }
}

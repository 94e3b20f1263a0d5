/** Carries all of a fleet member's links over its one Redis channel. Each packet starts with its link's address. */
import { randomUUID } from 'node:crypto';
import { Link, type Side, TICK_INTERVAL_MS } from './link.ts';
import type { Ticket } from './notices.ts';
import type { RedisBus } from './redis-bus.ts';

const ID_LENGTH = randomUUID().length;
/** An address is the ids of the ticket, the worker and this attempt. The last prevents replay from other attempts. */
const ADDRESS_LENGTH = 3 * ID_LENGTH;

export interface Claim {
  link: Link;
  workerId: string;
}

/** Returns whether the server accepts the claim. */
export type ClaimHandler = (ticketId: string, claim: Claim) => boolean;

export class LinkMultiplexer implements Disposable {
  readonly id = randomUUID();
  readonly #bus: RedisBus;
  readonly #onClaim: ClaimHandler | undefined;
  readonly #links = new Map<string, Link>();
  readonly #ticker = setInterval(() => {
    for (const link of this.#links.values()) link.tick();
  }, TICK_INTERVAL_MS);

  /** Only a server passes `onClaim`. A worker opens links with `connect`, and accepts none. */
  constructor(bus: RedisBus, onClaim?: ClaimHandler) {
    this.#bus = bus;
    this.#onClaim = onClaim;
    bus.onMessage(this.id, (message) =>
      this.#route(message.toString('latin1', 0, ADDRESS_LENGTH), message.subarray(ADDRESS_LENGTH)),
    );
  }

  connect({ id, server }: Ticket): Link {
    const address = id + this.id + randomUUID();
    return this.#register(address, this.#createLink('worker', address, server));
  }

  [Symbol.dispose](): void {
    clearInterval(this.#ticker);
    for (const link of this.#links.values()) link[Symbol.dispose]();
  }

  #route(address: string, packet: Buffer): void {
    const existing = this.#links.get(address);
    if (existing || !this.#onClaim) return void existing?.receive(packet);
    const workerId = address.slice(ID_LENGTH, 2 * ID_LENGTH);
    const link = this.#createLink('server', address, workerId);
    if (!link.receive(packet) || link.closed.aborted) return;
    if (this.#onClaim(address.slice(0, ID_LENGTH), { link, workerId })) this.#register(address, link);
    else link[Symbol.dispose]();
  }

  #createLink(side: Side, address: string, peer: string): Link {
    let isFirst = side === 'worker';
    const link: Link = new Link(side, this.#bus.key.derive('link', address), async (packet) => {
      const isClaim = isFirst;
      isFirst = false;
      const receivers = await this.#bus.publish(peer, Buffer.concat([Buffer.from(address, 'latin1'), packet]));
      // The server is gone. Close now, or each of its tickets would block a slot until the link times out.
      if (isClaim && receivers === 0) link[Symbol.dispose]();
    });
    return link;
  }

  #register(address: string, link: Link): Link {
    this.#links.set(address, link);
    link.closed.addEventListener('abort', () => this.#links.delete(address));
    return link;
  }
}

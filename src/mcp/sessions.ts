/** What is kept between HTTP requests: each thing for one owner, only so many, and only for so long. */
import type { IncomingMessage, ServerResponse } from 'node:http';

export interface SessionBounds {
  most: number;
  mostPerCaller: number;
  /** Counted from the end of its last request or stream. */
  idleMs: number;
}

export interface Session {
  caller: string;
  /** The caller together with all that it may reach. */
  owner: string;
  handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void>;
  close(): Promise<void>;
}

type Kept = { session: Session; open: number; expiry?: NodeJS.Timeout };

export class Sessions {
  readonly #bounds: SessionBounds;
  /** The one that was used longest ago is first. */
  readonly #kept = new Map<string, Kept>();

  constructor(bounds: SessionBounds) {
    this.#bounds = bounds;
  }

  /** Many clients never end a session, so a caller's unused one makes way. Another caller's never does. */
  makeRoom(caller: string): boolean {
    const own = [...this.#kept].filter(([, { session }]) => session.caller === caller);
    if (own.length < this.#bounds.mostPerCaller && this.#kept.size < this.#bounds.most) return true;
    const [unused] = own.find(([, { open }]) => open === 0) ?? [];
    if (unused) void this.end(unused);
    return unused !== undefined;
  }

  add(id: string, session: Session): void {
    this.#kept.set(id, { session, open: 0 });
  }

  /** The session, which is then in use until `response` closes. To anyone but its owner, it does not exist. */
  use(id: string, owner: string, response: ServerResponse): Session | undefined {
    const kept = this.#kept.get(id);
    if (kept?.session.owner !== owner) return undefined;
    this.#kept.delete(id);
    this.#kept.set(id, kept);
    clearTimeout(kept.expiry);
    kept.open++;
    const release = () => {
      if (--kept.open === 0 && this.#kept.get(id) === kept)
        kept.expiry = setTimeout(() => this.end(id), this.#bounds.idleMs).unref();
    };
    if (response.closed) release();
    else response.once('close', release);
    return kept.session;
  }

  async end(id: string): Promise<void> {
    const kept = this.#kept.get(id);
    this.#kept.delete(id);
    clearTimeout(kept?.expiry);
    await kept?.session.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#kept.keys()].map((id) => this.end(id)));
  }
}

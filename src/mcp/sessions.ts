/** What is kept between HTTP requests: each thing for one owner, only so many, and only for so long. */
import type { IncomingMessage, ServerResponse } from 'node:http';

export interface SessionLimits {
  maxSessions: number;
  maxPerCaller: number;
  /** Counted from the end of its last request or stream. */
  idleTimeoutMs: number;
}

export interface Session {
  caller: string;
  /** The caller together with all that it may reach. */
  owner: string;
  handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void>;
  close(): Promise<void>;
}

type SessionEntry = { session: Session; open: number; expiry?: NodeJS.Timeout };

export class SessionStore {
  readonly #limits: SessionLimits;
  /** The one that was used longest ago is first. */
  readonly #entries = new Map<string, SessionEntry>();

  constructor(limits: SessionLimits) {
    this.#limits = limits;
  }

  /** Many clients never end a session, so a caller's unused one makes way. Another caller's never does. */
  makeRoom(caller: string): boolean {
    const own = [...this.#entries].filter(([, { session }]) => session.caller === caller);
    if (own.length < this.#limits.maxPerCaller && this.#entries.size < this.#limits.maxSessions) return true;
    const [unused] = own.find(([, { open }]) => open === 0) ?? [];
    if (unused) void this.end(unused);
    return unused !== undefined;
  }

  add(id: string, session: Session): void {
    this.#entries.set(id, { session, open: 0 });
  }

  /** The session, which is then in use until `response` closes. To anyone but its owner, it does not exist. */
  use(id: string, owner: string, response: ServerResponse): Session | undefined {
    const entry = this.#entries.get(id);
    if (entry?.session.owner !== owner) return undefined;
    this.#entries.delete(id);
    this.#entries.set(id, entry);
    clearTimeout(entry.expiry);
    entry.open++;
    const release = () => {
      if (--entry.open === 0 && this.#entries.get(id) === entry)
        entry.expiry = setTimeout(() => this.end(id), this.#limits.idleTimeoutMs).unref();
    };
    if (response.closed) release();
    else response.once('close', release);
    return entry.session;
  }

  async end(id: string): Promise<void> {
    const entry = this.#entries.get(id);
    this.#entries.delete(id);
    clearTimeout(entry?.expiry);
    await entry?.session.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.keys()].map((id) => this.end(id)));
  }
}

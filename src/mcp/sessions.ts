/** Stores MCP sessions between HTTP requests, with limits on their number and an idle timeout. */
import type { IncomingMessage, ServerResponse } from 'node:http';

export interface SessionLimits {
  maxSessions: number;
  maxPerCaller: number;
  /** Measured from the end of the session's last request or stream. */
  idleTimeoutMs: number;
}

export interface Session {
  caller: string;
  /** A hash of the caller and its access. Only requests with the same owner can use the session. */
  owner: string;
  handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void>;
  close(): Promise<void>;
}

type SessionEntry = { session: Session; open: number; expiry?: NodeJS.Timeout };

export class SessionStore {
  readonly #limits: SessionLimits;
  /** Ordered from least to most recently used. */
  readonly #entries = new Map<string, SessionEntry>();

  constructor(limits: SessionLimits) {
    this.#limits = limits;
  }

  /**
   * Returns whether the caller can open a session. Many clients never close theirs, so at the limit the caller's oldest
   * idle session is evicted. Another caller's session never is.
   */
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

  /** Returns the session, and marks it as in use until `response` closes. Returns undefined for any other owner. */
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

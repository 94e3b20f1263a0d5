/** The workers that wait for another call. They are kept within a budget, and the least recently used go first. */
import { totalmem } from 'node:os';
import { readTaskAndFileLimit } from './process-limits.ts';
import type { Worker } from './worker.ts';

export interface IdleBudget {
  bytes: number;
  workers: number;
}

interface Entry {
  caller: string;
  since: number;
  bytes: number;
}

/** One caller's idle workers. */
interface Group {
  size: number;
  byDigest: Map<string | undefined, Worker[]>;
}

const MEMORY_SHARE = 1 / 8;
/** A worker takes up to five of the host's descriptors, or eight tasks. The rest are left for calls and connections. */
const LIMIT_SHARE = 1 / 20;

/** Follows the machine's memory, or its cgroup's if that is less. */
export const getDefaultBudget = (): IdleBudget => ({
  bytes: MEMORY_SHARE * Math.min(totalmem(), process.constrainedMemory() || Infinity),
  workers: LIMIT_SHARE * readTaskAndFileLimit(),
});

export class IdleWorkers {
  #budget: IdleBudget | undefined;
  /** Least recently used first. */
  readonly #entries = new Map<Worker, Entry>();
  readonly #groups = new Map<string, Group>();
  #bytes = 0;

  /** The default budget is read on first need, which a command with one worker never has. */
  constructor(budget?: IdleBudget) {
    this.#budget = budget;
  }

  has = (worker: Worker): boolean => this.#entries.has(worker);

  hasCallerOtherThan = (caller: string): boolean => this.#groups.size > Number(this.#groups.has(caller));

  /** Returns a caller's workers for a skill, most recently used last. */
  find = (caller: string, digest: string): Worker[] => this.#groups.get(caller)?.byDigest.get(digest) ?? [];

  add(worker: Worker, caller: string): void {
    const bytes = worker.estimateBytes();
    const group: Group = this.#groups.get(caller) ?? { size: 0, byDigest: new Map() };
    this.#groups.set(caller, group);
    this.#entries.set(worker, { caller, since: performance.now(), bytes });
    group.byDigest.set(worker.digest, [...(group.byDigest.get(worker.digest) ?? []), worker]);
    group.size++;
    this.#bytes += bytes;
    // The last one stays in any case, because a call's scan, schema check and run each take it in turn.
    while (this.#entries.size > 1 && this.#isOverBudget()) this.#evictFromLargestGroup();
  }

  delete(worker: Worker): void {
    const entry = this.#entries.get(worker);
    const group = entry && this.#groups.get(entry.caller);
    if (!group) return;
    this.#entries.delete(worker);
    const others = (group.byDigest.get(worker.digest) ?? []).filter((other) => other !== worker);
    if (others.length > 0) group.byDigest.set(worker.digest, others);
    else group.byDigest.delete(worker.digest);
    this.#bytes -= entry.bytes;
    if (--group.size === 0) this.#groups.delete(entry.caller);
  }

  evictUnusedFor(ms: number): void {
    for (const [worker, { since }] of this.#entries) {
      if (performance.now() - since < ms) return;
      this.#evict(worker);
    }
  }

  #isOverBudget(): boolean {
    this.#budget ??= getDefaultBudget();
    return this.#bytes > this.#budget.bytes || this.#entries.size > this.#budget.workers;
  }

  /** Chooses among the callers with the most workers, so that a caller with many skills cannot evict the others. */
  #evictFromLargestGroup(): void {
    const most = this.#groups.values().reduce((most, { size }) => Math.max(most, size), 0);
    const [worker] = this.#entries.entries().find(([, { caller }]) => this.#groups.get(caller)?.size === most) ?? [];
    if (worker) this.#evict(worker);
  }

  #evict(worker: Worker): void {
    this.delete(worker);
    worker.kill();
  }
}

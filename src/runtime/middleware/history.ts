/** Puts each call on record before it runs and before it is answered, and hears of those that are to be canceled. */
import type { Store } from '../../store/store.ts';
import { KB } from '../../units.ts';
import { type Execution, rootOf } from '../services.ts';
import type { CallRecord } from './history-record.ts';

const FLUSH_INTERVAL_MS = 100;
/** To start the timer anew for each call would be a good part of what a record costs. */
const MAX_IDLE_TICKS = 50;

/**
 * Counts an attempt, and stores that before the skill starts, together with the mark on the idempotency key. If that
 * fails it throws, and the skill must not start: after a crash, a call that has no stored start is repeated.
 */
export function recordStart({ database, results }: Store, execution: Execution, writeRecord: () => void): void {
  // A fallback runs under the key of the call that it answers.
  const { caller, idempotencyKey } = rootOf(execution).call;
  execution.meta.attempts++;
  try {
    if (idempotencyKey === undefined || execution.purpose === 'nested') writeRecord();
    else
      database.durableTransaction(() => {
        results.markStarted(caller, idempotencyKey);
        writeRecord();
      });
  } catch (error) {
    execution.meta.attempts--;
    throw error;
  }
  execution.startedAt = performance.now();
}

export class Recorder {
  readonly #store: Store;
  readonly #cancel: (executionId: string, by: string) => void;
  readonly #open = new Map<Execution, CallRecord>();
  #idleTicks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store, cancel: (executionId: string, by: string) => void) {
    this.#store = store;
    this.#cancel = cancel;
  }

  /** Throws if the call cannot be recorded. */
  open(execution: Execution, record: CallRecord): void {
    const { call, meta, parent, purpose, redactForStorage } = execution;
    // Before the record, which takes space too.
    if (!parent) this.#store.diskQuota.requireWithinQuota(call.caller);
    record.seq = this.#store.history.open({
      executionId: meta.executionId,
      purpose,
      target: redactForStorage(call.target.slice(0, 16 * KB)).slice(0, KB),
      caller: call.caller,
      taskId: call.taskId ?? null,
      parentId: parent?.execution.meta.executionId ?? null,
      createdAt: Date.now(),
      request: record.formatRequest(execution),
    });
    this.#open.set(execution, record);
    this.#idleTicks = 0;
    this.#timer ??= setInterval(() => this.tick(), FLUSH_INTERVAL_MS).unref();
  }

  /** The call is on record already, so a failure here stops nothing. What is not written now waits for the next tick. */
  #tryWrite(execution: Execution): void {
    try {
      this.write(execution);
    } catch {}
  }

  /** Throws if it cannot. */
  write(execution: Execution): void {
    const record = this.#open.get(execution);
    if (!record) return;
    const { purpose, meta } = execution;
    const startedAt = meta.attempts > 0 ? (record.startedAt ?? Date.now()) : null;
    const { seq = 0, ending = { state: startedAt ? 'running' : 'pending' } } = record;
    const known = {
      purpose,
      skill: meta.skill,
      version: meta.version,
      digest: meta.digest,
      startedAt,
      attempts: meta.attempts,
    };
    record.writeEvents(execution, (events) => this.#store.history.update(seq, { ...known, ...ending, events }));
    Object.assign(record, { startedAt, skill: meta.skill });
    if (record.ending) this.#open.delete(execution);
  }

  /** Brings the records of the calls under way up to date. */
  tick(): void {
    for (const [execution, record] of this.#open)
      if (record.hasUnwritten || record.skill !== execution.meta.skill) this.#tryWrite(execution);
    if (this.#open.size === 0 && ++this.#idleTicks > MAX_IDLE_TICKS) this.stop();
    try {
      for (const { id, by } of this.#open.size > 0 ? this.#store.history.cancelRequests() : []) this.#cancel(id, by);
    } catch {}
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

/** Writes each call to the history before it runs and before it is answered, and polls for requests to cancel calls. */
import { setImmediate } from 'node:timers/promises';
import { toResultReference } from '../../store/history.ts';
import type { Store } from '../../store/store.ts';
import { KB } from '../../units.ts';
import { type CallOutcome, type Execution, rootOf } from '../execution.ts';
import type { CallRecord } from './history-record.ts';

const FLUSH_INTERVAL_MS = 100;
/** The timer outlives the last call by a while, because restarting it for each call would be a noticeable cost. */
const MAX_IDLE_TICKS = 50;

/**
 * Stores that the skill is about to start, in its history record and on the idempotency key. If this throws, the skill
 * must not start, because after a crash a call with no stored start is treated as one that never ran.
 */
export function recordStart({ database, results }: Store, execution: Execution, writeRecord: () => void): void {
  // A fallback runs under the key of the call that it answers.
  const { caller, idempotencyKey } = rootOf(execution).call;
  if (idempotencyKey === undefined || execution.call.purpose === 'nested') writeRecord();
  else
    database.durableTransaction(() => {
      results.markStarted(caller, idempotencyKey);
      writeRecord();
    });
}

export class Recorder {
  readonly #store: Store;
  readonly #cancel: (executionId: string, actor: string) => void;
  readonly #open = new Map<Execution, CallRecord>();
  #idleTicks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store, cancel: (executionId: string, by: string) => void) {
    this.#store = store;
    this.#cancel = cancel;
  }

  /** Throws if the call cannot be recorded. */
  open(execution: Execution, record: CallRecord): void {
    const { call, meta, parent, redactForStorage } = execution;
    // Checked first, because the record takes disk space too.
    if (!parent) this.#store.diskQuota.requireWithinQuota(call.caller);
    record.seq = this.#store.history.open({
      executionId: meta.executionId,
      purpose: call.purpose,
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

  /** The call is already recorded, so a failed update does not stop it. The next tick tries again. */
  #tryWrite(execution: Execution): void {
    try {
      this.write(execution);
    } catch {}
  }

  /** Stores the call's current state and new events. Throws if the store fails. */
  write(execution: Execution): void {
    const record = this.#open.get(execution);
    if (!record) return;
    const { skill, version, digest, attempts } = execution.meta;
    const startedAt = attempts > 0 ? (record.startedAt ?? Date.now()) : null;
    const { seq = 0, finalUpdate = { state: startedAt ? 'running' : 'pending' } } = record;
    const progress = { purpose: execution.call.purpose, skill, version, digest, startedAt, attempts };
    record.writeEvents(execution, (events) => this.#store.history.update(seq, { ...progress, ...finalUpdate, events }));
    Object.assign(record, { startedAt, skill });
    if (record.finalUpdate) this.#open.delete(execution);
  }

  /** Stores a result that is too large for the call's record. Other calls get a turn between the steps. Never rejects. */
  async saveWholeResult(execution: Execution, outcome: CallOutcome): Promise<void> {
    const { call, meta } = execution;
    try {
      const text = await this.#open.get(execution)?.formatWholeResult(execution, outcome);
      if (text === undefined) return;
      await setImmediate();
      this.#store.results.save(toResultReference(meta.executionId), call.caller, Buffer.from(text));
      await setImmediate();
    } catch {
      // The record matters more, and may still fit on the disk.
    }
  }

  /** Updates the records of active calls, and cancels the calls for which another process has requested that. */
  tick(): void {
    for (const [execution, record] of this.#open)
      if (record.hasUnwritten || record.skill !== execution.meta.skill) this.#tryWrite(execution);
    if (this.#open.size === 0 && ++this.#idleTicks > MAX_IDLE_TICKS) this.stop();
    try {
      for (const { id, by } of this.#open.size > 0 ? this.#store.history.cancelRequests() : []) this.#cancel(id, by);
    } catch {
      // The next tick reads the requests again.
    }
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

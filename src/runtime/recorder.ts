/** Puts each call on record before it runs and before it is answered, and hears of those that are to be canceled. */
import type { Envelope } from '../broker/envelope.ts';
import type { Progress } from '../store/history.ts';
import type { Store } from '../store/store.ts';
import { KB } from '../units.ts';
import type { Execution } from './execution.ts';
import type { CallRecord } from './record.ts';

const TICK_MS = 100;

export class Recorder {
  readonly #store: Store;
  readonly #cancel: (executionId: string, by: string) => void;
  readonly #open = new Map<Execution, CallRecord>();
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store, cancel: (executionId: string, by: string) => void) {
    this.#store = store;
    this.#cancel = cancel;
  }

  /** Throws if the call cannot be recorded. */
  open(execution: Execution, record: CallRecord): void {
    const { call, meta, parent, purpose, conceal } = execution;
    record.seq = this.#store.history.open({
      executionId: meta.executionId,
      purpose,
      target: conceal(call.target).slice(0, KB),
      caller: call.caller,
      taskId: call.taskId ?? null,
      parentId: parent?.execution.meta.executionId ?? null,
      createdAt: Date.now(),
      request: record.request(execution),
      events: record.events(execution),
    });
    this.#open.set(execution, record);
    this.#timer ??= setInterval(() => this.tick(), TICK_MS).unref();
  }

  /** The call is on record already, so a failure here stops nothing. */
  update(execution: Execution): void {
    const record = this.#open.get(execution);
    try {
      if (record) this.#write(execution, record, record.unsaved ?? record.progress(execution));
    } catch {}
  }

  /** Throws if the result cannot be recorded. That is then tried again for as long as this process lives. */
  close(execution: Execution, envelope: Envelope): void {
    const record = this.#open.get(execution);
    if (!record) return;
    record.unsaved = record.progress(execution, envelope);
    this.#write(execution, record, record.unsaved);
  }

  /** Brings the records of the calls under way up to date. */
  tick(): void {
    for (const [execution, record] of this.#open) if (record.hasNews || record.unsaved) this.update(execution);
    if (this.#open.size === 0) this.stop();
    try {
      for (const { id, by } of this.#store.history.cancelRequests()) this.#cancel(id, by);
    } catch {}
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #write(execution: Execution, record: CallRecord, progress: Progress): void {
    this.#store.history.update(Number(record.seq), progress);
    if (progress.ending) this.#open.delete(execution);
  }
}

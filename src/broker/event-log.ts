/** Emits the events of one call as they occur, and collects the denials and warnings for its envelope. */
import { HARD_LIMITS } from '../hard-limits.ts';
import { Redactor } from '../redaction.ts';
import type { Denial, EventDetails, SandboxEvent } from './events.ts';

const MAX_TARGET_LENGTH = 2048;
const MAX_WARNINGS = 100;

export class EventLog {
  readonly executionId: string;
  readonly denials: Denial[] = [];
  readonly warnings: string[] = [];
  /** The secrets that the skill may know. The broker adds the call's own when it opens. */
  readonly redactor = new Redactor();
  readonly redact = this.redactor.redact;

  readonly #listener: ((event: SandboxEvent) => unknown) | undefined;
  /** Events are counted by type, so that a flood of logs cannot crowd out other events. */
  readonly #counts = new Map<EventDetails['type'], number>();

  constructor(executionId: string, listener?: (event: SandboxEvent) => unknown) {
    this.executionId = executionId;
    this.#listener = listener;
  }

  emit({ type, ...details }: EventDetails): void {
    if (!this.#listener) return;
    const count = (this.#counts.get(type) ?? 0) + 1;
    this.#counts.set(type, count);
    // Network events are never dropped. `limits.requests` already bounds their number.
    if (count > HARD_LIMITS.events && !type.startsWith('network.')) {
      this.warn(`Events of the type ${type} were dropped after the first ${HARD_LIMITS.events}.`);
      return;
    }
    const time = new Date().toISOString();
    const event = { type, executionId: this.executionId, time, ...this.redact(details) } as SandboxEvent;
    // A listener that throws or rejects must not fail the call.
    Promise.try(() => this.#listener?.(event)).catch(() => this.warn('The onEvent listener threw an error.'));
  }

  warn(message: string): void {
    if (this.warnings.length < MAX_WARNINGS && !this.warnings.includes(message)) this.warnings.push(message);
  }

  deny({ kind, target, reason }: Denial): void {
    const denial = { kind, target: this.redact(target).slice(0, MAX_TARGET_LENGTH), reason };
    this.emit({ type: 'denial', ...denial });
    this.addDenial(denial);
  }

  /** Lists a denial in the envelope, unless it is listed already. Unlike `deny`, this emits no event. */
  addDenial(denial: Denial): void {
    const { kind, target } = denial;
    if (this.denials.some((seen) => seen.kind === kind && seen.target === target)) return;
    // The limit applies to each kind, so that a flood of one kind cannot crowd out another.
    if (this.denials.filter((seen) => seen.kind === kind).length < HARD_LIMITS.denials) this.denials.push(denial);
    else this.warn(`Only the first ${HARD_LIMITS.denials} denials of the kind ${kind} are listed.`);
  }
}

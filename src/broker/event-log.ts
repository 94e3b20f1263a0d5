/** What happened in one call: its events as they occur, and the denials and warnings that go in its envelope. */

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
  /** By type, so that a flood of logs cannot push a request out of the record. */
  readonly #counts = new Map<EventDetails['type'], number>();

  constructor(executionId: string, listener?: (event: SandboxEvent) => unknown) {
    this.executionId = executionId;
    this.#listener = listener;
  }

  emit({ type, ...details }: EventDetails): void {
    if (!this.#listener) return;
    const count = (this.#counts.get(type) ?? 0) + 1;
    this.#counts.set(type, count);
    // Requests have a limit of their own, and every one of them is reported.
    if (count > HARD_LIMITS.events && !type.startsWith('network.')) {
      this.warn(`Events of the type ${type} were dropped after the first ${HARD_LIMITS.events}.`);
      return;
    }
    const event = {
      type,
      executionId: this.executionId,
      time: new Date().toISOString(),
      ...this.redact(details),
    } as SandboxEvent;
    // A listener's own failure, at once or later, is not the call's.
    new Promise((resolve) => resolve(this.#listener?.(event))).catch(() =>
      this.warn('The onEvent listener threw an error.'),
    );
  }

  warn(message: string): void {
    if (this.warnings.length < MAX_WARNINGS && !this.warnings.includes(message)) this.warnings.push(message);
  }

  deny({ kind, target, reason }: Denial): void {
    const denial = { kind, target: this.redact(target).slice(0, MAX_TARGET_LENGTH), reason };
    this.emit({ type: 'denial', ...denial });
    this.addDenial(denial);
  }

  /** Puts a denial in the envelope, once. */
  addDenial(denial: Denial): void {
    const { kind, target } = denial;
    if (this.denials.some((seen) => seen.kind === kind && seen.target === target)) return;
    // Each kind has its own share, for the same reason as each type of event.
    if (this.denials.filter((seen) => seen.kind === kind).length < HARD_LIMITS.denials) this.denials.push(denial);
    else this.warn(`Only the first ${HARD_LIMITS.denials} denials of the kind ${kind} are listed.`);
  }
}

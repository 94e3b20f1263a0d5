/** What the history keeps of one call: redacted, and bounded. */
import type { Envelope } from '../broker/envelope.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { parseExactly } from '../json.ts';
import type { Progress } from '../store/history.ts';
import { KB } from '../units.ts';
import type { Execution } from './execution.ts';
import { Masker } from './redaction.ts';

/** In characters of JSON. Logs have a share of their own, so that they cannot push a request out of the record. */
const MOST = { value: 64 * KB, log: 16 * KB, logEvents: 32 * KB, events: 128 * KB, listed: 200 };

export class CallRecord {
  seq: number | undefined;
  startedAt: number | null = null;
  /** Its last write has failed, and is to be made again. */
  unsaved: Progress | undefined;
  readonly #masker = new Masker();
  #waiting: SandboxEvent[] = [];
  #room = { logEvents: MOST.logEvents, events: MOST.events };

  get hasNews(): boolean {
    return this.#waiting.length > 0;
  }

  note(event: SandboxEvent): void {
    if (event.type !== 'call.ended' && this.#room[event.type === 'log' ? 'logEvents' : 'events'] > 0)
      this.#waiting.push(event);
  }

  request({ call: { input, args, command, files }, conceal }: Execution): string {
    const parts = { input: input ? parseExactly(String(input)) : null, args, command: command ?? null, files };
    return this.#bounded(conceal(parts), (json) => ({ input: json, args: [], command: null, files: [] }));
  }

  progress(execution: Execution, envelope?: Envelope): Progress {
    const { purpose, meta, masked } = execution;
    const { skill, version, digest } = meta;
    const known = { purpose, skill, version, digest, startedAt: this.startedAt };
    if (!envelope) return { ...known, state: this.startedAt ? 'running' : 'pending', events: this.events(execution) };
    const {
      error,
      meta: { denials, durationMs },
    } = envelope;
    // The result goes first, as it may name a credential that a log has repeated.
    const ending = {
      code: error?.code ?? masked ?? null,
      denials: denials.length,
      durationMs,
      envelope: this.#envelope(execution, envelope),
    };
    const state = !error ? 'succeeded' : error.code === 'CANCELED' ? 'canceled' : 'failed';
    return { ...known, state, events: this.events(execution), ending };
  }

  /** Those that have come since the last time, as JSON Lines. */
  events({ conceal }: Execution): string {
    let lines = '';
    for (const { executionId, ...event } of this.#waiting.splice(0)) {
      const share = event.type === 'log' ? 'logEvents' : 'events';
      if (this.#room[share] <= 0 && event.type !== 'call.ended') continue;
      const line = this.#masker.write(conceal(event));
      this.#room[share] -= line.length;
      if (this.#room[share] > 0 || event.type === 'call.ended') lines += `${line}\n`;
    }
    return lines;
  }

  end(event: SandboxEvent): void {
    this.#waiting.push(event);
  }

  /** It is masked whole before it is cut, so that a cut cannot leave half a credential behind. */
  #bounded(value: unknown, around: (start: string) => unknown = String): string {
    const json = this.#masker.write(value);
    return json.length <= MOST.value ? json : JSON.stringify(around(cut(json, MOST.value)));
  }

  #envelope({ conceal }: Execution, envelope: Envelope): string {
    const json = this.#masker.write(conceal(envelope));
    const lacksEvents = this.#room.events <= 0 || this.#room.logEvents <= 0;
    if (json.length <= MOST.value && !lacksEvents) return json;
    const { status, data, error, meta }: Envelope = JSON.parse(json);
    const short = (value: unknown) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      return text.length <= MOST.value ? value : cut(text, MOST.value);
    };
    return JSON.stringify({
      status,
      data: short(data),
      error: error && { ...error, details: short(error.details) === error.details ? error.details : {} },
      meta: {
        ...meta,
        logs: { stdout: cut(meta.logs.stdout, MOST.log), stderr: cut(meta.logs.stderr, MOST.log) },
        files: meta.files.slice(0, MOST.listed),
        denials: meta.denials.slice(0, MOST.listed),
        warnings: [...meta.warnings, 'This record may be shortened: the history bounds its texts, lists and events.'],
      },
    });
  }
}

const cut = (text: string, most: number) =>
  text.length <= most ? text : `${text.slice(0, most).toWellFormed()}[cut: ${text.length - most} more characters]`;

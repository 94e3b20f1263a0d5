/** What the history keeps of one call: redacted, and bounded. All is cut before it is searched, so the work is too. */
import type { Envelope } from '../broker/envelope.ts';
import type { SandboxEvent } from '../broker/events.ts';
import { parseExactly } from '../json.ts';
import type { Progress } from '../store/history.ts';
import { KB } from '../units.ts';
import type { Execution } from './execution.ts';

/** In characters of JSON. Logs have a share of their own, so that they cannot push a request out of the record. */
const MOST = { value: 64 * KB, log: 16 * KB, logEvents: 32 * KB, events: 128 * KB, listed: 200 };
/** So much past a cut is searched too, so that the cut cannot leave half a secret behind. */
const MARGIN = 16 * KB;
const SHORTENED = "The history has only a part of this call's events, files or denials.";

function text({ conceal, masker }: Execution, whole: string, most = MOST.value): string {
  if (whole.length <= most) return masker.text(conceal(whole));
  const start = masker.text(conceal(whole.slice(0, most + MARGIN)));
  // What masking has shortened must not draw the margin's own end into view.
  const kept = whole.length > most + MARGIN ? start.slice(0, -MARGIN) : start;
  return `${kept.slice(0, most).toWellFormed()}[cut: ${whole.length - most} more characters]`;
}

/** One that is too large becomes the start of its text. */
function value(execution: Execution, whole: unknown): unknown {
  const written = typeof whole === 'string' ? whole : JSON.stringify(whole);
  return written.length > MOST.value ? text(execution, written) : execution.masker.value(execution.conceal(whole));
}

function list(execution: Execution, whole: string[]): unknown[] {
  return whole.length === 0 ? whole : [value(execution, whole)].flat();
}

function eventOf(execution: Execution, { executionId, ...event }: SandboxEvent): object {
  if (event.type === 'log') return { ...event, text: text(execution, event.text, MOST.log) };
  const key = 'url' in event ? 'url' : 'target';
  const place = Object(event)[key];
  if (typeof place !== 'string') return execution.conceal(event);
  const concealed = Object(execution.conceal({ ...event, [key]: place.slice(0, 2 * MARGIN) }));
  return { ...concealed, [key]: execution.masker.url(concealed[key].slice(0, MARGIN)) };
}

function envelopeOf(execution: Execution, { status, data, error, meta }: Envelope) {
  const { conceal, masker } = execution;
  const [shownData, details] = [value(execution, data), error && value(execution, error.details)];
  return {
    status,
    data: shownData,
    error: error && {
      ...conceal({ ...error, details: null }),
      message: text(execution, error.message),
      details: typeof details === 'string' ? { cut: details } : details,
    },
    meta: {
      ...meta,
      logs: {
        stdout: text(execution, meta.logs.stdout, MOST.log),
        stderr: text(execution, meta.logs.stderr, MOST.log),
      },
      files: conceal(meta.files.slice(0, MOST.listed)),
      denials: conceal(meta.denials.slice(0, MOST.listed)).map((one) => ({ ...one, target: masker.url(one.target) })),
      warnings: conceal(meta.warnings),
    },
  };
}

/** Most of what is recorded is small and has nothing to hide, and is then stored as it is. */
const isPlain = ({ conceal, masker }: Execution, json: string, most: number): boolean =>
  json.length <= most && !masker.mayMask(json) && conceal(json) === json;

export class CallRecord {
  seq: number | undefined;
  /** When the skill first started. */
  startedAt: number | null = null;
  /** The skill's name as it was last stored. Cancellation by skill finds a waiting call by it. */
  skill: string | null = null;
  /** How it has ended, from when that is known. */
  ending: Pick<Progress, 'state' | 'ending'> | undefined;
  #waiting: SandboxEvent[] = [];
  #unwritten = '';
  #room = { logEvents: MOST.logEvents, events: MOST.events };

  get hasNews(): boolean {
    return this.#waiting.length > 0 || this.#unwritten !== '' || this.ending !== undefined;
  }

  note(event: SandboxEvent): void {
    if (event.type !== 'call.ended' && this.#room[event.type === 'log' ? 'logEvents' : 'events'] > 0)
      this.#waiting.push(event);
  }

  request(execution: Execution): string {
    const { input = Buffer.from('null'), args, command, files } = execution.call;
    const rest = JSON.stringify({ args, command: command ?? null, files }).slice(1);
    const whole = input.length <= MOST.value ? `{"input":${input},${rest}` : undefined;
    if (whole && isPlain(execution, whole, MOST.value)) return whole;
    return JSON.stringify({
      input: input.length > MOST.value ? text(execution, String(input)) : value(execution, parseExactly(String(input))),
      args: list(execution, args),
      command: command === undefined ? null : text(execution, command),
      files: list(execution, files),
    });
  }

  /** `write` gets the events that are not yet stored, as JSON Lines. If it throws, they wait for the next time. */
  writeEvents(execution: Execution, write: (lines: string) => void): void {
    this.#takeEvents(execution);
    write(this.#unwritten);
    this.#unwritten = '';
  }

  end(execution: Execution, envelope: Envelope): void {
    const { status, error, meta } = envelope;
    const { durationMs, denials, files } = meta;
    // The result goes first, as it may name a credential that a log has repeated.
    const whole = JSON.stringify(envelope);
    const shown = isPlain(execution, whole, MOST.log) ? undefined : envelopeOf(execution, envelope);
    this.#takeEvents(execution);
    const code = error?.code ?? null;
    this.#unwritten += `${JSON.stringify({ type: 'call.ended', time: new Date().toISOString(), status, code, durationMs })}\n`;
    const isShortened =
      this.#room.events <= 0 ||
      this.#room.logEvents <= 0 ||
      (shown && Math.max(files.length, denials.length) > MOST.listed);
    const kept = shown ?? envelope;
    const noted = isShortened
      ? { ...kept, meta: { ...kept.meta, warnings: [...kept.meta.warnings, SHORTENED] } }
      : kept;
    this.ending = {
      state: !error ? 'succeeded' : code === 'CANCELED' ? 'canceled' : 'failed',
      ending: {
        code: code ?? execution.masked ?? null,
        denials: denials.length,
        durationMs,
        envelope: noted === envelope ? whole : JSON.stringify(noted),
      },
    };
  }

  #takeEvents(execution: Execution): void {
    for (const event of this.#waiting.splice(0)) {
      const share = event.type === 'log' ? 'logEvents' : 'events';
      if (this.#room[share] <= 0) continue;
      const line = JSON.stringify(eventOf(execution, event));
      this.#room[share] -= line.length;
      if (this.#room[share] > 0) this.#unwritten += `${line}\n`;
    }
  }
}

/** Builds the history record of one call. Text is truncated and then redacted, which limits both size and work. */
import { resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Envelope } from '../../broker/envelope.ts';
import type { SandboxEvent } from '../../broker/events.ts';
import type { StreamName } from '../../broker/output-capture.ts';
import { parseExactly } from '../../json.ts';
import { mayContainCredentials, redactCredentials } from '../../redaction.ts';
import type { ExecutionUpdate } from '../../store/history.ts';
import { KB, MB } from '../../units.ts';
import type { CallOutcome, EndedCall, Execution } from '../execution.ts';

/** In characters of JSON. A result that is larger than `value` is stored apart from the record, up to `result`. */
const MAX = { value: 64 * KB, result: 16 * MB, log: 16 * KB, logEnd: 4 * KB, listed: 200 };
/** Each group has its own budget, so that logs cannot push out a network request, and neither can hide a nested call. */
const EVENT_BUDGETS = { log: 32 * KB, call: 32 * KB, other: 128 * KB };
/** This much text after the truncation point is redacted too, so that truncation cannot leave half a secret. */
const REDACTION_MARGIN = 16 * KB;
const TRUNCATED_WARNING = "The history has only a part of this call's events, files or denials.";

const budgetOf = ({ type }: SandboxEvent) => (type === 'log' ? type : type.startsWith('call.') ? 'call' : 'other');

const redactAll = <Value>({ redactForStorage, credentials }: Execution, value: Value): Value =>
  redactCredentials(redactForStorage(value), credentials);

/** Only the query is redacted, because the host and path of a request must stay on record. */
const redactQuery = ({ credentials }: Execution, url: string): string =>
  url.replace(/(?<=\?).*/s, (query) => redactCredentials(query, credentials));

const toText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

function sanitizeText(execution: Execution, text: string): string {
  if (text.length <= MAX.value) return redactAll(execution, text);
  const start = redactAll(execution, text.slice(0, MAX.value + REDACTION_MARGIN));
  // Redaction can shorten the text, and must not pull the end of the margin, where a secret may be cut, into view.
  const safe = text.length > MAX.value + REDACTION_MARGIN ? start.slice(0, -REDACTION_MARGIN) : start;
  return `${safe.slice(0, MAX.value).toWellFormed()}[cut: ${text.length - MAX.value} more characters]`;
}

/** Keeps both ends, because a log's last lines usually say why the skill failed. */
function sanitizeLog(execution: Execution, text: string): string {
  if (text.length <= MAX.log) return redactAll(execution, text);
  const half = MAX.log / 2;
  const reach = half + REDACTION_MARGIN;
  const isWhole = text.length <= 2 * reach;
  // One value, so that a credential that is labeled at either end is removed from both.
  const [start = '', end = start] = redactAll(execution, isWhole ? [text] : [text.slice(0, reach), text.slice(-reach)]);
  if (isWhole && start.length <= MAX.log) return start;
  const kept = isWhole ? [start, end] : [start.slice(0, -REDACTION_MARGIN), end.slice(REDACTION_MARGIN)];
  const note = `\n[cut: ${text.length - MAX.log} more characters]\n`;
  return `${kept[0]?.slice(0, half)}${note}${kept[1]?.slice(-half)}`.toWellFormed();
}

/** A value that is too large is replaced by the beginning of its JSON text. */
function sanitizeValue(execution: Execution, value: unknown, text = toText(value)): unknown {
  return text.length > MAX.value ? sanitizeText(execution, text) : redactAll(execution, value);
}

function sanitizeList(execution: Execution, list: string[]): unknown[] {
  return list.length === 0 ? list : [sanitizeValue(execution, list)].flat();
}

function sanitizeEvent(execution: Execution, { executionId, ...event }: SandboxEvent): object {
  if (event.type === 'log') return { ...event, text: sanitizeLog(execution, event.text) };
  const key = 'url' in event ? 'url' : 'target';
  const address = Object(event)[key];
  if (typeof address !== 'string') return execution.redactForStorage(event);
  const redacted = Object(execution.redactForStorage({ ...event, [key]: address.slice(0, 2 * REDACTION_MARGIN) }));
  return { ...redacted, [key]: redactQuery(execution, redacted[key].slice(0, REDACTION_MARGIN)) };
}

function sanitizeEnvelope(execution: Execution, { status, data, error, meta }: Envelope, dataText?: string) {
  const { redactForStorage } = execution;
  const [shownData, details] = [
    sanitizeValue(execution, data, dataText),
    error && sanitizeValue(execution, error.details),
  ];
  return {
    status,
    data: shownData,
    error: error && {
      ...redactForStorage({ ...error, details: null }),
      message: sanitizeText(execution, error.message),
      details: typeof details === 'string' ? { cut: details } : details,
    },
    meta: {
      ...meta,
      logs: {
        stdout: sanitizeLog(execution, meta.logs.stdout),
        stderr: sanitizeLog(execution, meta.logs.stderr),
      },
      files: redactForStorage(meta.files.slice(0, MAX.listed)),
      denials: redactForStorage(meta.denials.slice(0, MAX.listed)).map((denial) => ({
        ...denial,
        target: redactQuery(execution, denial.target),
      })),
      warnings: redactForStorage(meta.warnings),
    },
  };
}

/** A dry run's diff can be large, and quotes the user's files. The change set has it for as long as it is needed. */
function omitDiff(envelope: Envelope): Envelope {
  if (envelope.meta.changes?.diff === undefined) return envelope;
  const { diff, ...changes } = envelope.meta.changes;
  return { ...envelope, meta: { ...envelope.meta, changes } };
}

/** A fast path: most records are small and contain nothing to redact. */
const isStorableAsIs = ({ redactForStorage, credentials }: Execution, json: string, maxLength: number): boolean =>
  json.length <= maxLength && !mayContainCredentials(json, credentials) && redactForStorage(json) === json;

/** `text` is that of `data`. */
function redactResult(execution: Execution, data: unknown, text: string): string {
  const needsAll = mayContainCredentials(text, execution.credentials);
  const redacted = needsAll ? redactAll(execution, data) : execution.redactForStorage(data);
  return redacted === data ? text : toText(redacted);
}

export class CallRecord {
  /** The number of the record's row in the history. */
  seq: number | undefined;
  /** When the skill first started. */
  startedAt: number | null = null;
  /** The skill's name as it was last stored. Canceling by skill needs it to find a waiting call. */
  skill: string | null = null;
  /** Set once the call has ended. */
  finalUpdate: Pick<ExecutionUpdate, 'purpose' | 'state' | 'result'> | undefined;
  /** The envelope's `data` as text. */
  #dataText: string | undefined;
  #pendingEvents: SandboxEvent[] = [];
  #unwritten = '';
  readonly #remaining = { ...EVENT_BUDGETS };
  /** How many characters of each log have no stored event. */
  readonly #dropped = { stdout: 0, stderr: 0 };

  get hasUnwritten(): boolean {
    return this.#pendingEvents.length > 0 || this.#unwritten !== '' || this.finalUpdate !== undefined;
  }

  addEvent(event: SandboxEvent): void {
    if (event.type !== 'call.ended' && this.#fits(event)) this.#pendingEvents.push(event);
  }

  formatRequest(execution: Execution): string {
    const { input = Buffer.from('null'), args, command, files, dryRun } = execution.call;
    const workspace = execution.call.workspace && resolve(execution.call.workspace);
    const rest = JSON.stringify({ args, command: command ?? null, files, workspace, dryRun }).slice(1);
    const whole = input.length <= MAX.value ? `{"input":${input},${rest}` : undefined;
    if (whole && isStorableAsIs(execution, whole, MAX.value)) return whole;
    return JSON.stringify({
      input:
        input.length > MAX.value
          ? sanitizeText(execution, String(input))
          : sanitizeValue(execution, parseExactly(String(input))),
      args: sanitizeList(execution, args),
      command: command === undefined ? null : sanitizeText(execution, command),
      files: sanitizeList(execution, files),
      workspace: workspace && sanitizeText(execution, workspace),
      dryRun,
    });
  }

  /** Passes the unstored events to `write` as JSON Lines. If `write` throws, they are passed again next time. */
  writeEvents(execution: Execution, write: (lines: string) => void): void {
    this.#serializePendingEvents(execution);
    write(this.#unwritten);
    this.#unwritten = '';
  }

  /**
   * Call this before `end`. Returns the redacted text of a result of which the record will have only the start. It
   * returns to the event loop between its passes over such a result.
   */
  async formatWholeResult(execution: Execution, { envelope, wholeData }: CallOutcome): Promise<string | undefined> {
    this.#dataText = toText(envelope.data);
    const text = wholeData === undefined ? this.#dataText : toText(wholeData);
    if (text.length > MAX.result || (text.length <= MAX.value && wholeData === undefined)) return undefined;
    await setImmediate();
    return redactResult(execution, wholeData ?? envelope.data, text);
  }

  end({ execution, purpose, failureCode, replacedEnvelope, ...ended }: EndedCall): void {
    const envelope = omitDiff(ended.envelope);
    const { status, error, meta } = envelope;
    const { durationMs, denials, files } = meta;
    // The result is redacted before the events, because it may label a credential that a log line repeats.
    const isLong =
      files.length > MAX.listed ||
      [this.#dataText, meta.logs.stdout, meta.logs.stderr].some((text = '') => text.length > MAX.log);
    const whole = isLong ? undefined : JSON.stringify(envelope);
    const isAsIs = whole !== undefined && isStorableAsIs(execution, whole, MAX.log);
    const sanitized = isAsIs ? undefined : sanitizeEnvelope(execution, envelope, this.#dataText);
    const replaced = replacedEnvelope && sanitizeEnvelope(execution, omitDiff(replacedEnvelope));
    const base = sanitized ?? envelope;
    this.#serializePendingEvents(execution);
    const { logs, reference, exitCode } = (replaced ?? base).meta;
    // A program's stdout is its result, of which a preview has only the start.
    if (reference === null || exitCode === null) this.#addLogEnd('stdout', logs.stdout);
    this.#addLogEnd('stderr', logs.stderr);
    const code = error?.code ?? null;
    this.#unwritten += `${JSON.stringify({ type: 'call.ended', time: new Date().toISOString(), status, code, durationMs })}\n`;
    const isTruncated =
      Object.values(this.#remaining).some((length) => length <= 0) ||
      (sanitized && Math.max(files.length, denials.length) > MAX.listed);
    const stored = isTruncated
      ? { ...base, meta: { ...base.meta, warnings: [...base.meta.warnings, TRUNCATED_WARNING] } }
      : base;
    this.finalUpdate = {
      purpose,
      state: !error ? 'succeeded' : code === 'CANCELED' ? 'canceled' : 'failed',
      result: {
        code: failureCode ?? null,
        denials: denials.length,
        durationMs,
        envelope: isAsIs && stored === envelope && !replaced ? whole : JSON.stringify({ ...stored, replaced }),
      },
    };
  }

  /** Counts the text of a log event that does not fit. */
  #fits(event: SandboxEvent): boolean {
    const fits = this.#remaining[budgetOf(event)] > 0;
    if (!fits && event.type === 'log') this.#dropped[event.stream] += event.text.length;
    return fits;
  }

  /** If events of a log were dropped, adds one with its end. `log` is already redacted. */
  #addLogEnd(stream: StreamName, log: string): void {
    const length = Math.min(this.#dropped[stream], MAX.logEnd);
    if (length === 0) return;
    const text = `[cut: the log ends with]\n${log.slice(-length).toWellFormed()}`;
    this.#unwritten += `${JSON.stringify({ type: 'log', time: new Date().toISOString(), stream, text })}\n`;
  }

  #serializePendingEvents(execution: Execution): void {
    for (const event of this.#pendingEvents.splice(0)) {
      if (!this.#fits(event)) continue;
      const line = JSON.stringify(sanitizeEvent(execution, event));
      this.#remaining[budgetOf(event)] -= line.length;
      if (this.#fits(event)) this.#unwritten += `${line}\n`;
    }
  }
}

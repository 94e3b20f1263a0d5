/** Captures a skill's stdout or stderr. It redacts secrets, applies the size limit, and emits log events. */
import { StringDecoder } from 'node:string_decoder';
import type { RedactionStream, Redactor } from '../redaction.ts';
import { formatSize } from '../units.ts';
import type { EventLog } from './event-log.ts';

export type StreamName = 'stdout' | 'stderr';

export interface OutputContext {
  limit: number;
  eventLog: EventLog;
  redactor: Redactor;
  /** Receives the captured bytes as they arrive, after redaction. */
  tap?: (stream: StreamName, bytes: Uint8Array) => void;
}

export class OutputCapture {
  /** Whether more was written than the limit allows. */
  isTruncated = false;
  /** Whether the output has invalid UTF-8, for which the text has replacement characters. */
  isBinary = false;
  readonly #stream: StreamName;
  readonly #context: OutputContext;
  readonly #redaction: RedactionStream;
  readonly #decoder = new StringDecoder();
  readonly #validator = new TextDecoder('utf-8', { fatal: true });
  #text = '';
  #bytes = 0;

  constructor(stream: StreamName, context: OutputContext) {
    this.#stream = stream;
    this.#context = context;
    this.#redaction = context.redactor.createStream();
  }

  /** The end of the captured text, which is where a program usually says why it failed. */
  get tail(): string {
    return this.#text.slice(-4096);
  }

  write(chunk: Buffer): void {
    // Redact before truncating, so that truncation cannot leave half a secret behind.
    if (!this.isTruncated) this.#append(this.#redaction.push(chunk));
  }

  /** Returns all of the captured text, with a note at the end if it was truncated. */
  finish(): string {
    const { limit } = this.#context;
    if (!this.isTruncated) this.#append(this.#redaction.flush());
    if (!this.isTruncated) this.#validate();
    return this.#text + (this.isTruncated ? `\n[cut: the log passed ${formatSize(limit)}]\n` : this.#decoder.end());
  }

  /** Without `bytes`, checks that the last character was complete. */
  #validate(bytes?: Buffer): void {
    try {
      if (!this.isBinary) this.#validator.decode(bytes, { stream: bytes !== undefined });
    } catch {
      this.isBinary = true;
    }
  }

  #append(chunk: Buffer): void {
    const { limit, eventLog, tap } = this.#context;
    const withinLimit = chunk.subarray(0, limit - this.#bytes);
    this.isTruncated = withinLimit.length < chunk.length;
    if (withinLimit.length === 0) return;
    this.#bytes += withinLimit.length;
    this.#validate(withinLimit);
    const text = this.#decoder.write(withinLimit);
    this.#text += text;
    tap?.(this.#stream, withinLimit);
    eventLog.emit({ type: 'log', stream: this.#stream, text });
  }
}

/** A skill's calls of other skills go back to the server, and through its whole pipeline. */
import { randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { createMeta, type Envelope, toEnvelope } from '../../broker/envelope.ts';
import type { EventLog } from '../../broker/event-log.ts';
import type { NestedCaller } from '../../broker/nested-calls.ts';
import { parseKeepingFloats } from '../../json.ts';
import { isNestedTooDeeply } from '../../json-depth.ts';
import type { Link } from '../link.ts';
import { type AnswerMessage, deserializeError, type WorkerMessage } from '../messages.ts';

const REDACTION_WARNING =
  'The value of a secret was taken out of the input of a nested call, as no value leaves its worker.';

/** JSON has more ways than one to write a value, so it is searched once it has been read. */
function redactJson(json: Buffer, journal: EventLog): Buffer {
  const text = new TextDecoder().decode(json);
  let [before, after] = [text, journal.redact(text)];
  try {
    const value = isNestedTooDeeply(text) ? undefined : parseKeepingFloats(text);
    if (value !== undefined) [before, after] = [JSON.stringify(value), JSON.stringify(journal.redact(value))];
  } catch {
    // The server refuses it, in the usual words.
  }
  if (after === before) return json;
  journal.warn(REDACTION_WARNING);
  return Buffer.from(after);
}

export class RemoteDelegate implements NestedCaller {
  readonly depth: number;
  readonly #link: Link;
  readonly #journal: EventLog;
  readonly #pending = new Map<number, PromiseWithResolvers<Envelope>>();
  #lastId = 0;

  constructor(link: Link, journal: EventLog, lane: number) {
    this.depth = Math.max(0, lane - 1);
    this.#link = link;
    this.#journal = journal;
  }

  async call(name: string, json: Buffer, signal: AbortSignal): Promise<Envelope> {
    const [id, answer] = [++this.#lastId, Promise.withResolvers<Envelope>()];
    const message: WorkerMessage = { type: 'call', id, name: this.#journal.redact(name) };
    this.#pending.set(id, answer);
    this.#link.send(message, redactJson(json, this.#journal));
    // The server cancels the call itself, once it hears that this run has ended.
    using _ended = addAbortListener(signal, () =>
      answer.resolve(toEnvelope({ data: null, error: signal.reason }, createMeta(randomUUID()))),
    );
    return await answer.promise.finally(() => this.#pending.delete(id));
  }

  handleAnswer(answer: AnswerMessage): void {
    const pending = this.#pending.get(answer.id);
    if ('envelope' in answer) pending?.resolve(answer.envelope);
    else pending?.reject(deserializeError(answer.error));
  }
}

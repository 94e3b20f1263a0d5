/** Forwards a skill's calls of other skills to the server, which runs each through its whole pipeline. */
import { addAbortListener } from 'node:events';
import { type Envelope, toErrorEnvelope } from '../../broker/envelope.ts';
import type { EventLog } from '../../broker/event-log.ts';
import type { NestedCaller } from '../../broker/nested-calls.ts';
import { parseKeepingFloats } from '../../json.ts';
import { isNestedTooDeeply } from '../../json-depth.ts';
import type { Link } from '../link.ts';
import { type CallResult, deserializeError, type WorkerMessage } from '../messages.ts';

const REDACTION_WARNING =
  'The value of a secret was taken out of the input of a nested call, as no value leaves its worker.';

/** JSON can escape a string in several ways, so secrets are searched for in the parsed value, not in the text. */
function redactJson(json: Buffer, eventLog: EventLog): Buffer {
  const text = new TextDecoder().decode(json);
  let [before, after] = [text, eventLog.redact(text)];
  try {
    const value = isNestedTooDeeply(text) ? undefined : parseKeepingFloats(text);
    if (value !== undefined) [before, after] = [JSON.stringify(value), JSON.stringify(eventLog.redact(value))];
  } catch {
    // Invalid JSON is sent on, so that the server reports its usual error.
  }
  if (after === before) return json;
  eventLog.warn(REDACTION_WARNING);
  return Buffer.from(after);
}

export class RemoteNestedCaller implements NestedCaller {
  readonly depth: number;
  readonly #link: Link;
  readonly #eventLog: EventLog;
  readonly #pending = new Map<number, PromiseWithResolvers<Envelope>>();
  #lastId = 0;

  constructor(link: Link, eventLog: EventLog, lane: number) {
    this.depth = Math.max(0, lane - 1);
    this.#link = link;
    this.#eventLog = eventLog;
  }

  async call(name: string, json: Buffer, signal: AbortSignal): Promise<Envelope> {
    const [id, result] = [++this.#lastId, Promise.withResolvers<Envelope>()];
    const message: WorkerMessage = { type: 'call', id, name: this.#eventLog.redact(name) };
    this.#pending.set(id, result);
    this.#link.send(message, redactJson(json, this.#eventLog));
    // No message is needed: the server cancels the nested call when it learns that this run has ended.
    using _ended = addAbortListener(signal, () => result.resolve(toErrorEnvelope(signal.reason)));
    return await result.promise.finally(() => this.#pending.delete(id));
  }

  handleResult(result: CallResult): void {
    const pending = this.#pending.get(result.id);
    if ('envelope' in result) pending?.resolve(result.envelope);
    else pending?.reject(deserializeError(result.error));
  }
}

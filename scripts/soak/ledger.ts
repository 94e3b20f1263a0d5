/** What the soak has seen, and each way in which that breaks a promise. It does no I/O. */
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Envelope, ExecutionRecord } from '../../src/index.ts';

export const PROMISES = {
  envelope: 'Calls without exactly one envelope',
  record: 'Calls without exactly one final record',
  answer: 'Wrong answers',
  twice: 'Unsafe calls that ran twice, or against their envelope',
  data: "Envelopes and records with another call's data",
  secret: 'Logs, files and results with the value of a secret',
  left: 'Processes, containers and folders left',
};

export interface Call {
  side: 'local' | 'fleet';
  skill: string;
  /** Text that only this call was given. */
  mark: string;
  isCanceled: boolean;
}

/** What a fault, or a cancellation, may make of any call. */
const OF_A_FAULT = ['INTERRUPTED', 'BACKEND_UNAVAILABLE'];
const FAILS_WITH: Record<string, string> = { careless: 'SKILL_ERROR', spin: 'CPU_LIMIT' };
const HAS_AN_EFFECT = ['unsafe', 'boxed', 'nested', 'safe'];
const marksIn = (text: string) => new Set(text.match(/mark-[0-9a-f]{16}/g));

function isRight({ skill, mark, isCanceled }: Call, { data, error, meta }: Envelope): boolean {
  if (error) return [...OF_A_FAULT, FAILS_WITH[skill], isCanceled && 'CANCELED'].includes(error.code);
  if (skill === 'visit' || skill === 'boxed') {
    const file = { path: 'mark.txt', bytes: mark.length, sha256: hash('sha256', mark) };
    return isDeepStrictEqual([data, meta.files], [Array(4).fill(mark), [file]]);
  }
  if (skill !== 'nested') return data === mark;
  const { inner } = data as { inner: Envelope };
  return inner.error ? OF_A_FAULT.includes(inner.error.code) : inner.data === mark;
}

export class Ledger {
  readonly broken = new Map<keyof typeof PROMISES, string[]>();
  readonly answered = new Map<string, Call & { code: string; attempts: number; records: number }>();
  readonly #secrets: string[];
  readonly #effects = new Map<string, number>();

  constructor(secrets: string[]) {
    this.#secrets = secrets;
  }

  note(promise: keyof typeof PROMISES, what: string): void {
    this.broken
      .set(promise, this.broken.get(promise) ?? [])
      .get(promise)
      ?.push(what);
  }

  search(where: string, content: string | Buffer): void {
    if (this.#secrets.some((secret) => content.includes(secret))) this.note('secret', where);
  }

  effect(mark: string): void {
    this.#effects.set(mark, (this.#effects.get(mark) ?? 0) + 1);
  }

  envelope(call: Call, envelope: Envelope): void {
    const [text, { executionId, attempts }] = [JSON.stringify(envelope), envelope.meta];
    if (this.answered.has(executionId) || !['success', 'error'].includes(envelope.status)) this.note('envelope', text);
    this.answered.set(executionId, { ...call, code: envelope.error?.code ?? 'success', attempts, records: 0 });
    this.search(text, text);
    if (marksIn(text).difference(new Set([call.mark])).size > 0) this.note('data', text);
    if (!isRight(call, envelope)) this.note('answer', `${call.side} ${text}`);
  }

  record(record: ExecutionRecord): void {
    const [text, call] = [JSON.stringify(record), this.answered.get(record.parentId ?? record.executionId)];
    const endings = record.events.filter(({ type }) => type === 'call.ended').length;
    const code = record.envelope?.error?.code ?? record.envelope?.status;
    const isFinal = endings === 1 && !['pending', 'running'].includes(record.state);
    if (!call || !isFinal || (!record.parentId && code !== call.code)) this.note('record', text);
    if (call && !record.parentId) call.records++;
    if (call && marksIn(text).difference(new Set([call.mark])).size > 0) this.note('data', text);
  }

  /** Call it once all records have been read, and nothing runs any more. */
  close(): void {
    for (const [id, { skill, mark, code, attempts, records }] of this.answered) {
      if (records !== 1) this.note('record', `${id} has ${records}`);
      const effects = this.#effects.get(mark) ?? 0;
      const least = code === 'success' && skill !== 'nested' && HAS_AN_EFFECT.includes(skill) ? 1 : 0;
      if (effects < least || effects > attempts || (skill !== 'safe' && attempts > 1))
        this.note(
          'twice',
          `${id}, of ${skill}, ended as ${code} after ${attempts} attempts, and had ${effects} effects`,
        );
    }
  }
}

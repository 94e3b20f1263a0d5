/** Records what the soak observes, and reports each violation of its checks. It does no I/O. */
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Envelope, ExecutionRecord } from '../../src/index.ts';
import { type Files, inputsOf, outputsOf, projectOf } from './files.ts';

export const CHECKS = {
  envelope: 'Calls without exactly one envelope, unless their server was killed',
  record: 'Calls without exactly one final record',
  answer: 'Wrong answers',
  twice: 'Unsafe calls that ran twice, or against their record',
  key: 'Keys that stayed taken though their call never started',
  files: 'Outputs that were missing or partial, and fragments left',
  workspace: 'Workspaces that were left partly changed, or not as their envelope says',
  data: "Envelopes and records with another call's data",
  secret: 'Logs, files and results with the value of a secret',
  left: 'Processes, containers and folders left',
};

export interface Call {
  side: 'local' | 'fleet';
  backend: string;
  skill: string;
  /** Text that only this call was given. */
  mark: string;
  isCanceled: boolean;
  /** It has its mark as its idempotency key, and is repeated if its server is killed. */
  isKeyed?: boolean;
}

export interface WorkspaceCall extends Pick<Call, 'backend' | 'mark'> {
  /** What the command is sent while it applies its changes. */
  signal: 'SIGINT' | 'SIGKILL' | undefined;
}

export interface Entry extends Call {
  /** How many of its requests were cut off by the kill of their server. */
  cutOffs: number;
  /** `keyHeldBy` is the execution for whose sake a repeat was refused. */
  answer?: { executionId: string; code: string; attempts: number; keyHeldBy: unknown };
  /** By execution id, without those of nested calls. */
  records: Map<string, { code: string; attempts: number }>;
}

/** The error codes that an injected fault or a cancellation may give any call. */
const FAULT_CODES = ['INTERRUPTED', 'BACKEND_UNAVAILABLE'];
const FAILS_WITH: Record<string, string> = { careless: 'SKILL_ERROR', spin: 'CPU_LIMIT' };
const ALWAYS_HAS_AN_EFFECT = ['unsafe', 'boxed', 'safe'];
const hasOtherMark = (text: string, mark: string) => text.match(/mark-[0-9a-f]{16}/g)?.some((one) => one !== mark);
const codeOf = (envelope: Envelope | null) => envelope?.error?.code ?? String(envelope?.status);

function listsItsFiles({ skill, mark }: Call, { files }: Envelope['meta']): boolean {
  const listed = new Map(files.map(({ path, bytes, sha256 }) => [path, { bytes, sha256 }]));
  // A deleted file is listed too.
  listed.delete('old.txt');
  const expected = Object.entries(outputsOf(skill, mark)).map(
    ([path, text]) => [path, { bytes: text.length, sha256: hash('sha256', text) }] as const,
  );
  return isDeepStrictEqual(listed, new Map(expected));
}

function isRight(call: Call, { data, error, meta }: Envelope): boolean {
  const { skill, mark, isCanceled } = call;
  if (error) return [...FAULT_CODES, FAILS_WITH[skill], isCanceled && 'CANCELED'].includes(error.code);
  if (meta.backend !== call.backend || !listsItsFiles(call, meta)) return false;
  if (skill === 'visit' || skill === 'boxed') return isDeepStrictEqual(data, Array(4).fill(mark));
  if (skill !== 'nested') return data === mark;
  const { inner } = data as { inner: Envelope };
  return inner.error ? FAULT_CODES.includes(inner.error.code) : inner.data === mark;
}

export class Ledger {
  readonly broken = new Map<keyof typeof CHECKS, string[]>();
  /** By mark. */
  readonly calls = new Map<string, Entry>();
  readonly workspaceCalls: (WorkspaceCall & { code: string })[] = [];
  readonly #secrets: string[];
  readonly #effects = new Map<string, number>();
  readonly #byExecution = new Map<string, Entry>();
  readonly #hasFolder = new Set<string>();

  constructor(secrets: string[]) {
    this.#secrets = secrets;
  }

  note(promise: keyof typeof CHECKS, what: string): void {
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

  cutOff(call: Call): void {
    this.#entryOf(call).cutOffs++;
  }

  envelope(call: Call, envelope: Envelope): void {
    const [text, entry, { error, meta }] = [JSON.stringify(envelope), this.#entryOf(call), envelope];
    if (entry.answer || !['success', 'error'].includes(envelope.status)) this.note('envelope', text);
    const keyHeldBy = error?.code === 'INTERRUPTED' ? error.details.executionId : undefined;
    entry.answer = { executionId: meta.executionId, code: codeOf(envelope), attempts: meta.attempts, keyHeldBy };
    this.search(text, text);
    if (hasOtherMark(text, call.mark)) this.note('data', text);
    if (!isRight(call, envelope)) this.note('answer', `${call.side} ${text}`);
  }

  /** What a client has downloaded after a successful call. */
  download({ skill, mark }: Call, files: Files): void {
    if (!isDeepStrictEqual(files, outputsOf(skill, mark)))
      this.note('files', `${skill} ${mark} was downloaded in part`);
  }

  /** `files` is the workspace after the command has ended, and after the next command if it was killed. */
  workspace(call: WorkspaceCall, envelope: Envelope | undefined, files: Files): void {
    const code = envelope ? codeOf(envelope) : 'no answer';
    this.workspaceCalls.push({ ...call, code });
    const text = JSON.stringify([call, envelope, Object.keys(files)]);
    const whenSignaled = call.signal && { SIGINT: 'CANCELED', SIGKILL: 'no answer' }[call.signal];
    if (!['success', ...FAULT_CODES, whenSignaled].includes(code)) this.note('answer', text);
    const mayBeEdited = envelope ? [code === 'success'] : [false, true];
    if (!mayBeEdited.some((isEdited) => isDeepStrictEqual(files, projectOf(call.mark, isEdited))))
      this.note('workspace', text);
  }

  record(record: ExecutionRecord): void {
    const { executionId, parentId, envelope, events, state } = record;
    const [text, entry] = [JSON.stringify(record), this.calls.get(Object(record.input).mark)];
    const endings = events.filter(({ type }) => type === 'call.ended').length;
    // A killed server writes no ending. The next process to read the history closes the record.
    const wasAbandoned = endings === 0 && codeOf(envelope) === 'INTERRUPTED' && Number(entry?.cutOffs) > 0;
    if (!entry || ['pending', 'running'].includes(state) || (endings !== 1 && !wasAbandoned)) this.note('record', text);
    if (!entry) return;
    if (hasOtherMark(text, entry.mark)) this.note('data', text);
    if (parentId) return;
    if (entry.records.has(executionId)) this.note('record', `${executionId} has two`);
    entry.records.set(executionId, { code: codeOf(envelope), attempts: Number(envelope?.meta.attempts) });
    this.#byExecution.set(executionId, entry);
  }

  /** One entry in a caller's folder at the end. Call it once all records have been read. */
  folder(name: string, files: Files): void {
    this.#hasFolder.add(name);
    const [entry, paths] = [this.#byExecution.get(name), Object.keys(files)];
    // A client removes its uploads, but for those whose id it never learned.
    const isUpload = /^[0-9a-f-]{36}$/.test(name) && paths.every((path) => path in inputsOf('edit', ''));
    const isWhole = entry && (paths.length === 0 || isDeepStrictEqual(files, outputsOf(entry.skill, entry.mark)));
    const sizes = Object.entries(files).map(([path, { length }]) => `${path} (${length} bytes)`);
    const origin = entry ? `${entry.skill} that ended as ${entry.records.get(name)?.code}` : 'no call';
    if (entry ? !isWhole : !isUpload || paths.length > 1) this.note('files', `${name}, of ${origin}, holds ${sizes}`);
    if (paths.length === 0) this.#hasFolder.delete(name);
  }

  /** Call it once all records and folders have been read, and nothing runs any more. */
  close(): void {
    for (const { skill, mark, cutOffs, answer, records } of this.calls.values()) {
      const summary = `${skill} ${mark}, cut off ${cutOffs} times: ${JSON.stringify([answer, ...records])}`;
      const isAnswerOnRecord = !answer || records.get(answer.executionId)?.code === answer.code;
      if (!isAnswerOnRecord || records.size > cutOffs + Number(Boolean(answer))) this.note('record', summary);

      const effects = this.#effects.get(mark) ?? 0;
      const attempts = records.values().reduce((sum, record) => sum + record.attempts, 0);
      const least = answer?.code === 'success' && ALWAYS_HAS_AN_EFFECT.includes(skill) ? 1 : 0;
      if (effects < least || effects > attempts || (skill !== 'safe' && attempts > 1))
        this.note('twice', `${summary} had ${effects} effects`);
      if (answer?.keyHeldBy && !records.get(String(answer.keyHeldBy))?.attempts) this.note('key', summary);

      const writesFiles = Object.keys(outputsOf(skill, mark)).length > 0;
      for (const [id, record] of records)
        if (writesFiles && record.code === 'success' && record.attempts > 0 && !this.#hasFolder.has(id))
          this.note('files', `${id} has no files`);
    }
  }

  #entryOf(call: Call): Entry {
    const entry = this.calls.get(call.mark) ?? { ...call, cutOffs: 0, records: new Map() };
    this.calls.set(call.mark, entry);
    return entry;
  }
}

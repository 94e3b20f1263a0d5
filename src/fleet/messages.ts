/**
 * Defines the messages on a link, the connection between the server and a worker for one run (see link.ts):
 * 1. The worker takes a ticket (an entry of the job queue) from Redis, and sends `claim` to ask for that run.
 * 2. The server sends the skill's files (unless the worker has them), the `job`, the input files, and `prepare`.
 * 3. The worker prepares a sandbox and sends `ready`. The server replies `start` or `cancel`.
 * 4. The worker sends events, output, nested calls and questions about hosts, and the server says when the call's
 *    `clock` is paused. The worker then sends `changes` followed by the changed files, and finally `ended` or `failed`.
 */

import * as z from 'zod/mini';
import type { Invocation, Program } from '../backends/backend.ts';
import type { BackendChoice } from '../backends/choice.ts';
import { discardedFiles } from '../backends/message-schemas.ts';
import type { Envelope } from '../broker/envelope.ts';
import type { EventLog } from '../broker/event-log.ts';
import type { PersistentRoot } from '../broker/files/virtual-fs.ts';
import { type HostAnswer, MAX_SHOWN_LENGTH } from '../broker/host-questions.ts';
import type { Listener } from '../broker/own-services.ts';
import type { ErrorCode, SandboxError } from '../errors.ts';
import { ENTRY_POINTS, type EntryPoint, HintedError, hintFor } from '../hints.ts';
import type { InferredPackage } from '../packages/inference/need.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import type { SkillLocation } from '../skill/locate.ts';

const map = z.record(z.string(), z.unknown());
const count = z.number().check(z.nonnegative());
const errorSchema = z.object({
  code: z.custom<ErrorCode>((code) => typeof code === 'string' && /^[A-Z_]{1,32}$/.test(code)),
  message: z.string(),
  /** A worker does not know the caller's entry point, so it sends every wording. */
  hints: z.record(z.enum(ENTRY_POINTS), z.string()),
  details: map,
});
type SerializedError = z.infer<typeof errorSchema>;

export function serializeError(error: SandboxError, redact: EventLog['redact'] = (value) => value): SerializedError {
  const { code, message, details } = error;
  const entries = ENTRY_POINTS.map((entryPoint) => [entryPoint, redact(hintFor(error, entryPoint))]);
  const hints = Object.fromEntries(entries) as Record<EntryPoint, string>;
  return { code, message: redact(message), hints, details: redact(details) };
}

export const collectWarningsAndDenials = (eventLog: EventLog | undefined): Pick<EventLog, 'warnings' | 'denials'> => ({
  warnings: eventLog?.redact(eventLog.warnings) ?? [],
  denials: eventLog?.redact(eventLog.denials) ?? [],
});

export const deserializeError = ({ code, message, hints, details }: SerializedError): SandboxError =>
  new HintedError(code, message, (entryPoint) => hints[entryPoint], details);

const messageSchema = <Type extends string, Shape extends z.core.$ZodLooseShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

/** A `bytes` message appends its body to the most recent `file`. */
const fileMessageSchemas = [
  messageSchema('folder', { path: z.string(), mode: z.int() }),
  messageSchema('symlink', { path: z.string(), target: z.string() }),
  messageSchema('file', { path: z.string(), mode: z.int() }),
  messageSchema('bytes', {}),
] as const;
export type FileMessage = z.infer<(typeof fileMessageSchemas)[number]>;

const denial = { kind: z.enum(['network', 'secret', 'file', 'limit', 'call']), target: z.string(), reason: z.string() };
const request = { method: z.string(), url: z.string() };
/** The only events that a worker may report. It cannot forge the server's own, such as those about approvals. */
export const relayedEventSchema = z.discriminatedUnion('type', [
  messageSchema('denial', denial),
  messageSchema('network.request', { ...request, rule: z.string(), secrets: z.array(z.string()) }),
  messageSchema('network.response', { ...request, status: z.int() }),
  messageSchema('network.failed', { ...request, message: z.string() }),
  z.object({ type: z.enum(['file.read', 'file.write', 'file.remove']), path: z.string() }),
  messageSchema('install.started', { packages: z.array(z.string()) }),
  messageSchema('install.progress', { message: z.string() }),
  messageSchema('install.ended', {}),
]);
/** Denials are also sent at the end, because a run that has too many stops emitting events for them. */
const warningsAndDenials = { warnings: z.array(z.string()), denials: z.array(z.object(denial)) };

/** Workers run untrusted code and could be compromised, so the server validates every message from them. */
export const workerMessageSchema = z.discriminatedUnion('type', [
  messageSchema('claim', { worker: z.string().check(z.maxLength(256)), hasSkill: z.boolean() }),
  messageSchema('ready', {}),
  messageSchema('event', { event: relayedEventSchema }),
  messageSchema('output', { stream: z.enum(['stdout', 'stderr']) }),
  messageSchema('call', { id: z.int(), name: z.string() }),
  messageSchema('host-question', {
    id: z.int(),
    question: z.object({
      name: z.string().check(z.maxLength(300)),
      method: z.string().check(z.maxLength(MAX_SHOWN_LENGTH.method)),
      path: z.string().check(z.startsWith('/'), z.maxLength(MAX_SHOWN_LENGTH.path)),
    }),
  }),
  /** The request that asked is no longer waiting. */
  messageSchema('host-abandoned', { id: z.int() }),
  messageSchema('hosts-closed', {}),
  messageSchema('changes', { removed: z.array(z.string()) }),
  ...fileMessageSchemas,
  messageSchema('failed', { error: errorSchema, ...warningsAndDenials }),
  messageSchema('ended', {
    result: z.object({ data: z.unknown(), error: z.optional(errorSchema), skillCode: z.optional(z.string()) }),
    isStopped: z.boolean(),
    usage: z.object({ cpuMs: count, peakMemoryBytes: count, requests: count }),
    exitCode: z.nullable(z.int()),
    discardedFiles,
    truncated: z.array(z.enum(['stdout', 'stderr'])),
    ...warningsAndDenials,
  }),
]);
export type WorkerMessage = z.infer<typeof workerMessageSchema>;
export type FinalMessage = Extract<WorkerMessage, { type: 'ended' | 'failed' }>;

export const getFinalError = (message: FinalMessage) =>
  message.type === 'failed' ? message.error : message.result.error;

/** Describes the run. For a secret, it says only where the worker can read the value. */
export interface JobMessage extends Pick<Invocation, 'form' | 'inputAsArgument' | 'args'> {
  type: 'job';
  caller?: string;
  rawResult: boolean;
  executionId: string;
  choice: BackendChoice;
  location: SkillLocation;
  /** A command may name the skill's folder by any of these. */
  name?: string;
  sources?: string[];
  program: Program;
  /** The server infers the packages, so that a worker installs exactly what was shown and approved. */
  inferred: InferredPackage[] | undefined;
  approvedDownloads: string[];
  policy: Omit<EffectivePolicy, 'secrets'>;
  secrets: [name: string, definition: SecretDefinition][];
  /** The queue of the call: 0, or its nesting depth if it may call other skills (see backends/lanes.ts). */
  lane: number;
  persistentRoots: PersistentRoot[];
  listeners: Listener[];
}

export type ServerMessage =
  | { type: 'skill-file'; path: string; executable: boolean }
  | JobMessage
  | FileMessage
  /** If no `stdin` message follows, the input is also the standard input. */
  | { type: 'input' }
  | { type: 'stdin' }
  | { type: 'prepare' }
  | { type: 'start' }
  | { type: 'cancel'; error: SerializedError }
  | { type: 'clock'; isPaused: boolean }
  | { type: 'host-answer'; id: number; answer: HostAnswer }
  | CallResult;

export type CallResult = { type: 'call-result'; id: number } & ({ envelope: Envelope } | { error: SerializedError });

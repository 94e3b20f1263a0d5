/**
 * What the two sides of a link say, in this order: the worker claims a ticket; the server sends the skill if the worker
 * lacks it, the job, its files, and `go`; the worker prepares a sandbox and says `ready`; the server answers `start` or
 * `cancel`; the worker reports on the run, sends the files that changed, and ends.
 */
import * as z from 'zod/mini';
import type { Invocation, Program } from '../backends/backend.ts';
import type { BackendChoice } from '../backends/choice.ts';
import type { Envelope } from '../broker/envelope.ts';
import type { EventLog } from '../broker/event-log.ts';
import type { PersistentRoot } from '../broker/files/virtual-fs.ts';
import type { Listener } from '../broker/own-services.ts';
import { type ErrorCode, SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import type { SkillLocation } from '../skill/locate.ts';

const map = z.record(z.string(), z.unknown());
const count = z.number().check(z.nonnegative());
const errorSchema = z.object({
  code: z.custom<ErrorCode>((code) => typeof code === 'string' && /^[A-Z_]{1,32}$/.test(code)),
  message: z.string(),
  hint: z.string(),
  details: map,
});
type SerializedError = z.infer<typeof errorSchema>;

export function serializeError(
  { code, message, hint, details }: SandboxError,
  redact: EventLog['redact'] = (all) => all,
): SerializedError {
  return { code, message: redact(message), hint: redact(hint), details: redact(details) };
}

export const collectWarningsAndDenials = (journal: EventLog | undefined): Pick<EventLog, 'warnings' | 'denials'> => ({
  warnings: journal?.redact(journal.warnings) ?? [],
  denials: journal?.redact(journal.denials) ?? [],
});

export const deserializeError = ({ code, message, hint, details }: SerializedError) =>
  new SandboxError(code, message, hint, details);

const messageSchema = <Type extends string, Shape extends z.core.$ZodLooseShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

/** `bytes` adds its body to the `file` before it. */
const fileMessageSchemas = [
  messageSchema('folder', { path: z.string(), mode: z.int() }),
  messageSchema('symlink', { path: z.string(), target: z.string() }),
  messageSchema('file', { path: z.string(), mode: z.int() }),
  messageSchema('bytes', {}),
] as const;
export type FileMessage = z.infer<(typeof fileMessageSchemas)[number]>;

const denial = { kind: z.enum(['network', 'secret', 'file', 'limit', 'call']), target: z.string(), reason: z.string() };
const request = { method: z.string(), url: z.string() };
/** The server has its own events, such as those of approvals, which no worker can add to. */
export const relayedEventSchema = z.discriminatedUnion('type', [
  messageSchema('denial', denial),
  messageSchema('network.request', { ...request, rule: z.string(), secrets: z.array(z.string()) }),
  messageSchema('network.response', { ...request, status: z.int() }),
  messageSchema('network.failed', { ...request, message: z.string() }),
  z.object({ type: z.enum(['file.read', 'file.write', 'file.remove']), path: z.string() }),
  messageSchema('install.started', { packages: z.array(z.string()) }),
  messageSchema('install.ended', {}),
]);
/** The denials are repeated, as a flood of them ends their events. */
const warningsAndDenials = { warnings: z.array(z.string()), denials: z.array(z.object(denial)) };

/** A worker is nearer to the skills than the server is, so the server checks what it says. */
export const workerMessageSchema = z.discriminatedUnion('type', [
  messageSchema('claim', { worker: z.string().check(z.maxLength(256)), hasSkill: z.boolean() }),
  messageSchema('ready', {}),
  messageSchema('event', { event: relayedEventSchema }),
  messageSchema('output', { stream: z.enum(['stdout', 'stderr']) }),
  messageSchema('call', { id: z.int(), name: z.string() }),
  messageSchema('returning', { removed: z.array(z.string()) }),
  ...fileMessageSchemas,
  messageSchema('failed', { error: errorSchema, ...warningsAndDenials }),
  messageSchema('ended', {
    result: z.object({ data: z.unknown(), error: z.optional(errorSchema), skillCode: z.optional(z.string()) }),
    isStopped: z.boolean(),
    usage: z.object({ cpuMs: count, peakMemoryBytes: count, requests: count }),
    exitCode: z.nullable(z.int()),
    cut: z.array(z.enum(['stdout', 'stderr'])),
    ...warningsAndDenials,
  }),
]);
export type WorkerMessage = z.infer<typeof workerMessageSchema>;

/** Of a secret, it has only where the value is to be found. */
export interface JobMessage extends Pick<Invocation, 'form' | 'inputAsArgument' | 'args'> {
  type: 'job';
  caller?: string;
  rawResult: boolean;
  executionId: string;
  choice: BackendChoice;
  location: SkillLocation;
  program: Program;
  policy: Omit<EffectivePolicy, 'secrets'>;
  secrets: [name: string, definition: SecretDefinition][];
  lane: number;
  kept: PersistentRoot[];
  listeners: Listener[];
}

export type ServerMessage =
  | { type: 'skill'; path: string; executable: boolean }
  | JobMessage
  | FileMessage
  /** With no `stdin`, that is the input too. */
  | { type: 'input' }
  | { type: 'stdin' }
  | { type: 'go' }
  | { type: 'start' }
  | { type: 'cancel'; error: SerializedError }
  | AnswerMessage;

export type AnswerMessage = { type: 'answer'; id: number } & ({ envelope: Envelope } | { error: SerializedError });

/**
 * What the two sides of a link say, in this order: the worker claims a ticket; the server sends the skill if the worker
 * lacks it, the job, its files, and `go`; the worker prepares a sandbox and says `ready`; the server answers `start` or
 * `cancel`; the worker reports on the run, sends the files that changed, and ends.
 */
import * as z from 'zod/mini';
import type { Program } from '../backends/backend.ts';
import type { Choice } from '../backends/backends.ts';
import type { Envelope } from '../broker/envelope.ts';
import type { Root } from '../broker/files/tree.ts';
import type { Journal } from '../broker/journal.ts';
import type { Listener } from '../broker/own-services.ts';
import { type ErrorCode, SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import type { Assignment } from '../runtime/runner.ts';
import type { Location } from '../skill/locate.ts';

const map = z.record(z.string(), z.unknown());
const count = z.number().check(z.nonnegative());
const failure = z.object({
  code: z.custom<ErrorCode>((code) => typeof code === 'string' && /^[A-Z_]{1,32}$/.test(code)),
  message: z.string(),
  hint: z.string(),
  details: map,
});
type Failure = z.infer<typeof failure>;

export function toFailure(
  { code, message, hint, details }: SandboxError,
  redact: Journal['redact'] = (all) => all,
): Failure {
  return { code, message: redact(message), hint: redact(hint), details: redact(details) };
}

export const journaledIn = (journal: Journal | undefined): Pick<Journal, 'warnings' | 'denials'> => ({
  warnings: journal?.redact(journal.warnings) ?? [],
  denials: journal?.redact(journal.denials) ?? [],
});

export const toError = ({ code, message, hint, details }: Failure) => new SandboxError(code, message, hint, details);

const said = <Type extends string, Shape extends z.core.$ZodLooseShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

/** `bytes` adds its body to the `file` before it. */
const aboutFiles = [
  said('folder', { path: z.string(), mode: z.int() }),
  said('symlink', { path: z.string(), target: z.string() }),
  said('file', { path: z.string(), mode: z.int() }),
  said('bytes', {}),
] as const;
export type FileMessage = z.infer<(typeof aboutFiles)[number]>;

const denial = { kind: z.enum(['network', 'secret', 'file', 'limit', 'call']), target: z.string(), reason: z.string() };
const request = { method: z.string(), url: z.string() };
/** The server has its own events, such as those of approvals, which no worker can add to. */
export const relayedEvent = z.discriminatedUnion('type', [
  said('denial', denial),
  said('network.request', { ...request, rule: z.string(), secrets: z.array(z.string()) }),
  said('network.response', { ...request, status: z.int() }),
  said('network.failed', { ...request, message: z.string() }),
  z.object({ type: z.enum(['file.read', 'file.write', 'file.remove']), path: z.string() }),
  said('install.started', { packages: z.array(z.string()) }),
  said('install.ended', {}),
]);
/** The denials are repeated, as a flood of them ends their events. */
const journaled = { warnings: z.array(z.string()), denials: z.array(z.object(denial)) };

/** A worker is nearer to the skills than the server is, so the server checks what it says. */
export const fromWorker = z.discriminatedUnion('type', [
  said('claim', { worker: z.string().check(z.maxLength(256)), hasSkill: z.boolean() }),
  said('ready', {}),
  said('event', { event: relayedEvent }),
  said('output', { stream: z.enum(['stdout', 'stderr']) }),
  said('call', { id: z.int(), name: z.string() }),
  said('returning', { removed: z.array(z.string()) }),
  ...aboutFiles,
  said('failed', { error: failure, ...journaled }),
  said('ended', {
    result: z.object({ data: z.unknown(), error: z.optional(failure), skillCode: z.optional(z.string()) }),
    isStopped: z.boolean(),
    usage: z.object({ cpuMs: count, peakMemoryBytes: count, requests: count }),
    exitCode: z.nullable(z.int()),
    cut: z.array(z.enum(['stdout', 'stderr'])),
    ...journaled,
  }),
]);
export type FromWorker = z.infer<typeof fromWorker>;

/** Of a secret, it has only where the value is to be found. */
export interface Job extends Pick<Assignment, 'caller' | 'form' | 'inputAsArgument' | 'args' | 'rawResult'> {
  type: 'job';
  executionId: string;
  choice: Choice;
  location: Location;
  program: Program;
  policy: Omit<EffectivePolicy, 'secrets'>;
  secrets: [name: string, definition: SecretDefinition][];
  lane: number;
  kept: Root[];
  listeners: Listener[];
}

export type FromServer =
  | { type: 'skill'; path: string; executable: boolean }
  | Job
  | FileMessage
  /** With no `stdin`, that is the input too. */
  | { type: 'input' }
  | { type: 'stdin' }
  | { type: 'go' }
  | { type: 'start' }
  | { type: 'cancel'; error: Failure }
  | Answer;

export type Answer = { type: 'answer'; id: number } & ({ envelope: Envelope } | { error: Failure });

/** Defines the envelope, which is the result of every call: its data or error, and metadata about the run. */
import { randomUUID } from 'node:crypto';
import type { BackendName } from '../backend-names.ts';
import type { ErrorCode, SandboxError } from '../errors.ts';
import type { Denial } from './events.ts';

export interface EnvelopeError {
  code: ErrorCode;
  /** What happened. */
  message: string;
  /** What to do next. */
  hint: string;
  /** Whether the same call may succeed later, and is safe to make again. */
  retryable: boolean;
  details: Record<string, unknown>;
  /** The skill's own code for its failure, if it gave one. */
  skillCode?: string;
}

export const CHANGE_SET_STATES = ['applied', 'held', 'undone', 'discarded'] as const;
export type ChangeSetState = (typeof CHANGE_SET_STATES)[number];

/** A file or a symbolic link that a call has changed. For a deletion, `bytes` and `sha256` describe what was deleted. */
export interface ChangedFile {
  path: string;
  bytes: number;
  sha256: string;
  change: 'created' | 'modified' | 'deleted';
  /** Whether the change was applied to the output folder. */
  saved: boolean;
  /** The target, if it is a link. */
  link?: string;
}

/** Every key is always present. A value is null if the call ended before that value was known. */
export interface Meta {
  executionId: string;
  skill: string | null;
  version: string | null;
  digest: string | null;
  backend: BackendName | null;
  durationMs: number;
  usage: { cpuMs: number; peakMemoryBytes: number; requests: number };
  /** Null for a function, and for a program that the sandbox stopped. */
  exitCode: number | null;
  logs: { stdout: string; stderr: string };
  files: ChangedFile[];
  /** The state of the call's change set, and why it was not applied. Null if the call changed no files. */
  changes: {
    state: ChangeSetState;
    reasons: string[];
    /** Only in a dry run that no model chose: a unified diff. It is untrusted text, with any control characters. */
    diff?: string;
    /** Only in a dry run: how to apply the changes. */
    hint?: string;
  } | null;
  /** Null unless a change was saved. */
  outDir: string | null;
  denials: Denial[];
  warnings: string[];
  /** How often the skill was started: 0 if the call was refused, and more than 1 after a retry. */
  attempts: number;
  /** Whether a fallback answered. If so, `skill` and the other fields about the run describe the fallback. */
  degraded: boolean;
  /** If the result was replayed for an idempotency key, the id of the execution that produced it. */
  replayOf: string | null;
  /** If `data` is only a preview, the reference with which the full result can be read. */
  reference: string | null;
}

export interface Result {
  data: unknown;
  error?: SandboxError;
  skillCode?: string;
}

export type Envelope =
  | { status: 'success'; data: unknown; error: null; meta: Meta }
  | { status: 'error'; data: unknown; error: EnvelopeError; meta: Meta };

export function createMeta(executionId: string): Meta {
  return {
    executionId,
    skill: null,
    version: null,
    digest: null,
    backend: null,
    durationMs: 0,
    usage: { cpuMs: 0, peakMemoryBytes: 0, requests: 0 },
    exitCode: null,
    logs: { stdout: '', stderr: '' },
    files: [],
    changes: null,
    outDir: null,
    denials: [],
    warnings: [],
    attempts: 0,
    degraded: false,
    replayOf: null,
    reference: null,
  };
}

/** `idempotent` is the policy's statement that a run is safe to repeat after it has done part of its work. */
export function toEnvelope({ data, error, skillCode }: Result, meta: Meta, idempotent = false): Envelope {
  if (!error) return { status: 'success', data, error: null, meta };
  const { code, message, hint, details } = error;
  const retryable =
    ['OVERLOADED', 'RATE_LIMITED'].includes(code) ||
    (code === 'BACKEND_UNAVAILABLE' && 'retryAfterMs' in details) ||
    (idempotent && ['TIMEOUT', 'INTERRUPTED'].includes(code));
  const envelopeError = { code, message, hint, retryable, details, ...(skillCode && { skillCode }) };
  return { status: 'error', data, error: envelopeError, meta };
}

/** Returns the envelope of a call that was rejected before it became an execution. It gets a new id. */
export const toErrorEnvelope = (error: SandboxError): Envelope =>
  toEnvelope({ data: null, error }, createMeta(randomUUID()));

/** Whether the call failed for want of an answer that a person can still give, after which a repeat can succeed. */
export const awaitsApproval = ({ code, details }: Pick<EnvelopeError, 'code' | 'details'>): boolean =>
  code === 'APPROVAL_REQUIRED' || (code === 'NETWORK_DENIED' && details.approvalId !== undefined);

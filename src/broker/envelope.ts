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
  /** Whether the output folder has this change. */
  saved: boolean;
  /** The target, if it is a link. */
  link?: string;
}

/** Every key is always there. One whose value a call did not get far enough to learn is null. */
export interface Meta {
  executionId: string;
  skill: string | null;
  version: string | null;
  digest: string | null;
  backend: 'isolate' | 'container' | 'host' | null;
  durationMs: number;
  usage: { cpuMs: number; peakMemoryBytes: number; requests: number };
  /** Null for a function, and for a program that was stopped. */
  exitCode: number | null;
  logs: { stdout: string; stderr: string };
  files: ChangedFile[];
  /** What became of the call's change set, and why it was not applied. Null if the call changed nothing. */
  changes: { state: ChangeSetState; reasons: string[] } | null;
  /** Null unless a change was saved. */
  outDir: string | null;
  denials: Denial[];
  warnings: string[];
  /** How often the skill was started: 0 if the call was refused, and more than 1 after a retry. */
  attempts: number;
  /** A fallback answered. `skill`, and all that describes the run, is the fallback's. */
  degraded: boolean;
  /** The execution whose result this is, where an idempotency key has brought it back. */
  replayOf: string | null;
  /** Set where `data` is only a preview. The whole is read by this reference. */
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

/** `idempotent` is the policy's word that a run which may have done part of its work is safe to repeat. */
export function toEnvelope({ data, error, skillCode }: Result, meta: Meta, idempotent = false): Envelope {
  if (!error) return { status: 'success', data, error: null, meta };
  const { code, message, hint, details } = error;
  const retryable =
    ['OVERLOADED', 'RATE_LIMITED'].includes(code) ||
    (code === 'BACKEND_UNAVAILABLE' && 'retryAfterMs' in details) ||
    (idempotent && ['TIMEOUT', 'INTERRUPTED'].includes(code));
  return {
    status: 'error',
    data,
    error: { code, message, hint, retryable, details, ...(skillCode && { skillCode }) },
    meta,
  };
}

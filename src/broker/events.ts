/** Defines the events that a call emits, which listeners receive and the history stores. */
import type { ErrorCode, SandboxError } from '../errors.ts';

/** The kinds that a caller can give in advance. Nobody knows before the run which hosts `host` would cover. */
export const ADVANCE_APPROVAL_KINDS = ['call', 'dangerous', 'network', 'install', 'files'] as const;
export const APPROVAL_KINDS = [...ADVANCE_APPROVAL_KINDS, 'host'] as const;
export type AdvanceApprovalKind = (typeof ADVANCE_APPROVAL_KINDS)[number];
export type ApprovalKind = (typeof APPROVAL_KINDS)[number];

/** An action that a skill attempted and the broker denied. */
export interface Denial {
  kind: 'network' | 'secret' | 'file' | 'limit' | 'call';
  target: string;
  reason: string;
}

/** Records denials. `error` is reported as the call's error if the skill goes on to crash. */
export interface DenialSink {
  deny(denial: Denial, error?: SandboxError): void;
}

/** Events that a sandbox reports only while tracing, as in a review. `at` is `file:line`. */
type TraceEvent =
  | { type: 'env.read'; name: string; at?: string }
  | { type: 'code.generated'; code: string; at?: string }
  | { type: 'process.started'; path: string; argv: string[] }
  | { type: 'process.missing'; command: string }
  | { type: 'module.missing'; what: string }
  | { type: 'name.asked'; name: string; address: string }
  | { type: 'connection.attempted'; host: string; port: number }
  | { type: 'watch.failed'; reason: string };

export type EventDetails =
  | { type: 'call.started'; target: string }
  /** `host` is set for the kind `host`. */
  | { type: 'approval.requested'; kind: ApprovalKind; host?: string; approvalId?: string }
  | {
      type: 'approval.decided';
      kind: ApprovalKind;
      host?: string;
      approved: boolean;
      by: 'flag' | 'person' | 'memory';
      approvalId?: string;
    }
  | { type: 'install.started'; packages: string[] }
  | { type: 'install.progress'; message: string }
  | { type: 'install.ended' }
  | { type: 'run.started'; skill: string; digest: string; backend: string }
  /** A fleet's worker has taken the run. */
  | { type: 'run.assigned'; worker: string }
  | { type: 'log'; stream: 'stdout' | 'stderr'; text: string }
  | { type: 'network.request'; method: string; url: string; rule: string; secrets: string[] }
  | { type: 'network.response'; method: string; url: string; status: number }
  | { type: 'network.failed'; method: string; url: string; message: string }
  /** `by` is the name of the program. `by` and `failed` are reported only while tracing. */
  | { type: 'file.read' | 'file.write' | 'file.remove'; path: string; by?: string; failed?: boolean }
  /** `childId` is the execution id of the nested call or of the fallback. */
  | { type: 'call.nested' | 'call.fallback'; childId: string }
  | { type: 'call.retry'; attempt: number; code: ErrorCode; delayMs: number }
  | { type: 'health.changed'; skill: string; healthy: boolean }
  | { type: 'task.handover'; taskId: string; reason: string }
  | TraceEvent
  | ({ type: 'denial' } & Denial)
  | { type: 'call.ended'; status: 'success' | 'error'; code: ErrorCode | null; durationMs: number };

/** `time` is in ISO 8601. Later releases add types and fields. */
export type SandboxEvent = EventDetails & { executionId: string; time: string };

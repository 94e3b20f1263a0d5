/** What a call is made of while it is under way, and what a layer around the pipeline is. */

import type { Approver } from '../approvals/request.ts';
import type { Backends } from '../backends/backends.ts';
import { type Envelope, type Meta, type Result, toEnvelope } from '../broker/envelope.ts';
import type { EventLog } from '../broker/event-log.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { ChangeSets } from '../changes/change-sets.ts';
import { describeCause, type ErrorCode, SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { Policy } from '../policy/policy.ts';
import type { Tier } from '../policy/settings.ts';
import type { Redactor } from '../redaction.ts';
import type { SkillLoader } from '../skill/loader.ts';
import type { Skill } from '../skill/skill.ts';
import type { Purpose } from '../store/history.ts';
import type { RevocationWatcher } from '../store/revocation-watcher.ts';
import type { Store } from '../store/store.ts';
import type { Call } from './call.ts';
import type { Runner } from './runner.ts';

/** What all calls of one sandbox share. */
export interface RuntimeServices {
  policy: Policy;
  loader: SkillLoader;
  skillDirs: string[];
  backends: Backends;
  runner: Runner;
  catalog: Catalog;
  store: Store;
  changes: ChangeSets;
  approver: Approver | undefined;
  revocations: RevocationWatcher;
  /** Starts another execution, through every layer. The envelope never rejects. */
  start(call: Call, signal: AbortSignal, parent?: ParentLink): { executionId: string; envelope: Promise<Envelope> };
}

/** What binds a nested call or a fallback to the call above it. */
export interface ParentLink {
  execution: Execution;
  skill: Skill;
  /** How many calls lie above the child. */
  depth: number;
  /** One count for the whole tree. */
  budget: { most: number; used: number };
  /** The policy's `calls` of the skill that is waiting for the answer, if a skill is. */
  calls: EffectivePolicy['calls'] | undefined;
  /** A fallback needs no less approval, and gets no more time, than the skill that it stands in for. */
  standsIn?: { tier: Tier; timeout: number; left: number; deadline: number };
}

/** It is filled in along the way, so that an error at any step is reported with all that is known by then. */
export interface Execution {
  call: Call;
  parent: ParentLink | undefined;
  purpose: Purpose;
  meta: Meta;
  eventLog: EventLog;
  signal: AbortSignal;
  /** Fires `signal`. */
  abort(reason: SandboxError): void;
  idempotent: boolean;
  /** When its latest run began, by `performance.now()`. */
  startedAt?: number;
  /** The fingerprint of what has been approved, so that a retry is not asked about again. */
  approved?: string;
  /** The skill's own failure, where a fallback has answered. */
  masked?: ErrorCode;
  /** A fallback has run in its place. */
  hasDelegated?: boolean;
  /** Takes the values of all known secrets out of what is about to be stored. */
  redactForStorage<Value>(value: Value): Value;
  /** The credentials found so far in this call's input and output, which its history record leaves out. */
  credentials: Redactor;
  /**
   * The credentials in the root call's request. Nested calls inherit only these: if they inherited what a skill printed,
   * the skill could hide its arguments from the record of the skill that it calls.
   */
  rootCredentials: Redactor;
  onStart(): void;
}

export type Failure = { code: ErrorCode; message: string; skillCode?: string; details?: Record<string, unknown> };

/** The call that a caller made, and that has led to this one. */
export const rootOf = (execution: Execution): Execution =>
  execution.parent ? rootOf(execution.parent.execution) : execution;

/** An execution whose skill has been found. It keeps that version to its end. */
export interface ResolvedCall {
  execution: Execution;
  skill: Skill;
  policy: EffectivePolicy;
  /** Where the skill lies, or was added from. */
  origin: string;
  /** Whether another run would follow this failure, so that its files must not be saved. */
  isProvisional?(failure: Failure): boolean;
  /** Made by the first call that this one leads to. */
  budget?: ParentLink['budget'];
}

/** `next` never rejects. A layer may throw a `SandboxError`, which becomes its envelope. */
export type Middleware<Context> = (
  services: RuntimeServices,
  context: Context,
  next: () => Promise<Envelope>,
) => Promise<Envelope>;

/** A direct call shows what the skill itself does, so it gets no failure handling, quota or persistent directory. */
export const isDirect = ({ purpose, call }: Execution): boolean =>
  purpose === 'example' || purpose === 'probe' || call.direct === true;

/** The policy for the run itself. The time that a fallback has left differs on every call, so no approval binds it. */
export function limitToTimeLeft({ policy, execution: { parent } }: ResolvedCall): EffectivePolicy {
  const left = parent?.standsIn?.left ?? Number.POSITIVE_INFINITY;
  return left < policy.limits.timeout ? { ...policy, limits: { ...policy.limits, timeout: left } } : policy;
}

export function toErrorResult(error: unknown): Result & { error: SandboxError } {
  if (error instanceof SandboxError) return { data: null, error };
  return {
    data: null,
    error: new SandboxError(
      'INTERNAL',
      `The sandbox itself failed: ${describeCause(error)}`,
      'Run `sandbox doctor`. If it finds nothing, report this as a bug.',
    ),
  };
}

export function buildEnvelope({ data, error, skillCode }: Result, { meta, eventLog, idempotent }: Execution): Envelope {
  const { redact } = eventLog;
  const files = meta.files.map((file) => ({ ...file, path: redact(file.path) }));
  const redacted =
    error && new SandboxError(error.code, redact(error.message), redact(error.hint), redact(error.details));
  const whole = { ...meta, files, denials: redact([...eventLog.denials]), warnings: redact([...eventLog.warnings]) };
  return toEnvelope({ data: redact(data), error: redacted, skillCode: redact(skillCode) }, whole, idempotent);
}

/** Runs `core` inside the layers, of which the first is the outermost. */
export function runMiddleware<Context>(
  middleware: Middleware<Context>[],
  services: RuntimeServices,
  context: Context,
  execution: Execution,
  core: () => Promise<Envelope>,
): Promise<Envelope> {
  const enter = async (depth: number): Promise<Envelope> => {
    try {
      return await (middleware[depth]?.(services, context, () => enter(depth + 1)) ?? core());
    } catch (error) {
      const { signal } = execution;
      // A wait that is cut short rejects with an error of Node's own.
      return buildEnvelope(
        toErrorResult(signal.aborted && !(error instanceof SandboxError) ? signal.reason : error),
        execution,
      );
    }
  };
  return enter(0);
}

/** For bookkeeping after a run. If it fails, the caller still gets the result, and it is tried again later. */
export function writeOrDefer(
  { store }: RuntimeServices,
  envelope: Envelope,
  what: string,
  write: () => void,
): Envelope {
  try {
    write();
  } catch (error) {
    envelope.meta.warnings.push(`${what} could not be stored yet. ${toErrorResult(error).error?.message}`);
    store.retryLater(write);
  }
  return envelope;
}

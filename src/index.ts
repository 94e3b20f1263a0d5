/** The whole public API. */
import type { Envelope } from './broker/envelope.ts';
import { type Operations, operationsOf } from './operations/operations.ts';
import { keepProbing } from './operations/probes.ts';
import type { ExecOptions } from './runtime/options.ts';
import { Runtime } from './runtime/runtime.ts';
import type { SandboxOptions } from './runtime/setup.ts';

export type { SandboxEvent } from './broker/events.ts';
export { type ErrorCode, SandboxError } from './errors.ts';
export type { Approval } from './operations/approvals.ts';
export type { ListedSkill } from './operations/listing.ts';
export type { ApprovalRequest } from './runtime/access.ts';
export type { ExecutionRecord, ExecutionSummary } from './store/history.ts';
export type { Envelope, ExecOptions, SandboxOptions };

export interface Sandbox extends Operations, AsyncDisposable {
  /** Runs a script, a skill's folder, or a name in the catalog. It never rejects: whatever happens is in the envelope. */
  exec(skill: string, options?: ExecOptions): Promise<Envelope>;
  /** Cancels the calls that are under way, and ends every worker. */
  close(): Promise<void>;
}

/** Rejects with a `SandboxError` if the policy (`INVALID_POLICY`) or another option (`INVALID_INPUT`) is wrong. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const runtime = new Runtime(options, { staysUp: true });
  const probing = keepProbing(runtime.host);
  const close = async () => void (await Promise.all([probing[Symbol.asyncDispose](), runtime.close()]));
  return {
    ...operationsOf(runtime),
    exec: (skill, execOptions) => runtime.exec(skill, execOptions),
    close,
    [Symbol.asyncDispose]: close,
  };
}

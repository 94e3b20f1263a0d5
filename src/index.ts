/** The whole public API. */
import type { Envelope } from './broker/envelope.ts';
import type { ExecOptions } from './runtime/options.ts';
import { Runtime } from './runtime/runtime.ts';
import type { SandboxOptions } from './runtime/setup.ts';

export type { SandboxEvent } from './broker/events.ts';
export { type ErrorCode, SandboxError } from './errors.ts';
export type { ApprovalRequest } from './runtime/access.ts';
export type { Envelope, ExecOptions, SandboxOptions };

export interface Sandbox extends AsyncDisposable {
  /** Runs a script, or the entry of a skill's folder. It never rejects: whatever happens is in the envelope. */
  exec(skill: string, options?: ExecOptions): Promise<Envelope>;
  /** Cancels the calls that are under way, and ends every worker. */
  close(): Promise<void>;
}

/** Rejects with a `SandboxError` if the policy (`INVALID_POLICY`) or another option (`INVALID_INPUT`) is wrong. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const runtime = new Runtime(options, { staysUp: true });
  const close = () => runtime.close();
  return { exec: (skill, execOptions) => runtime.exec(skill, execOptions), close, [Symbol.asyncDispose]: close };
}

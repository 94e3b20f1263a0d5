/** The library's entry point. Everything that this file exports is public API. */
import type { EvalOptions, EvalReport } from './agent/eval/report.ts';
import { createTools, type Tools, type ToolsOptions } from './agent/library-tools.ts';
import type { Envelope } from './broker/envelope.ts';
import { restoreDoubles } from './json.ts';
import { createOperations, type Operations } from './operations/operations.ts';
import { startHealthProbes } from './operations/probes.ts';
import type { ExecOptions } from './runtime/call.ts';
import { Runtime } from './runtime/runtime.ts';
import type { SandboxOptions } from './runtime/sandbox-options.ts';
import { resolveWorkspaceDir } from './runtime/workspace.ts';

export type { ApprovalRequest } from './approvals/request.ts';
export type { SandboxEvent } from './broker/events.ts';
export { type ErrorCode, SandboxError } from './errors.ts';
export type { Approval } from './operations/approvals.ts';
export type { ChangeSetSummary } from './operations/changes.ts';
export type { ListedSkill } from './operations/listing.ts';
export type { ExecutionRecord, ExecutionSummary } from './store/history.ts';
export type { Envelope, EvalReport, ExecOptions, SandboxOptions, Tools };

export interface Sandbox extends Operations, AsyncDisposable {
  /** Runs a script, a skill's folder, or a skill in the catalog. Never rejects: errors are reported in the envelope. */
  exec(skill: string, options?: ExecOptions): Promise<Envelope>;
  /** Returns the catalog as tools for a model. Throws a `SandboxError` if an option is invalid. */
  tools(options?: ToolsOptions): Tools;
  /** Scores whether the requests in a file of cases reach the right skills. No skill runs unless `run` is set. */
  eval(casesFile: string, options?: EvalOptions): Promise<EvalReport>;
  /** Cancels the running calls, and stops every worker. */
  close(): Promise<void>;
}

/** Rejects with a `SandboxError` if the policy (`INVALID_POLICY`) or another option (`INVALID_INPUT`) is invalid. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const runtime = new Runtime(options, { isLongLived: true });
  const workspace =
    options.workspace &&
    (await resolveWorkspaceDir(options.workspace, runtime.services.store.dir).catch(async (error) => {
      await runtime.close();
      throw error;
    }));
  const probing = startHealthProbes(runtime.services);
  const close = async () => void (await Promise.all([probing[Symbol.asyncDispose](), runtime.close()]));
  return {
    ...createOperations(runtime),
    async exec(skill, execOptions) {
      const envelope = await runtime.exec(skill, execOptions, { isFromLibrary: true, defaultWorkspace: workspace });
      return restoreDoubles(envelope);
    },
    tools: (toolsOptions) => createTools(runtime, toolsOptions, workspace),
    eval: async (file, evalOptions) => (await import('./agent/eval/evaluate.ts')).evaluate(runtime, file, evalOptions),
    close,
    [Symbol.asyncDispose]: close,
  };
}

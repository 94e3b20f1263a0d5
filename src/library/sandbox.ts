/** Assembles the object that `createSandbox` returns. Parts that most programs never use are loaded on first use. */
import * as z from 'zod/mini';
import type { EvalOptions, EvalReport } from '../agent/eval/report.ts';
import { createTools, type Tools, type ToolsOptions } from '../agent/library-tools.ts';
import type { Envelope } from '../broker/envelope.ts';
import { restoreDoubles } from '../json.ts';
import type { ExplainOptions, PolicyExplanation } from '../operations/explain-policy.ts';
import { createOperations, type Operations } from '../operations/operations.ts';
import type { Preparation } from '../operations/prepare.ts';
import { startHealthProbes } from '../operations/probes.ts';
import { requireText } from '../operations/validation.ts';
import type { RequestedPackage } from '../packages/downloads.ts';
import type { Review } from '../review/report.ts';
import { type ExecOptions, execOptionSchemas, validateOptions } from '../runtime/call.ts';
import { Runtime } from '../runtime/runtime.ts';
import { functionSchema, type SandboxOptions } from '../runtime/sandbox-options.ts';
import { resolveWorkspaceDir } from '../runtime/workspace.ts';
import type { DoctorReport } from './doctor.ts';
import { createInstalls, type Installs } from './installs.ts';
import type { ReviewOptions } from './review.ts';
import { askToConfirm, RuntimeScope } from './runtime-scope.ts';

export interface PrepareOptions extends Pick<ExecOptions, 'root' | 'command' | 'backend' | 'signal'> {
  /** Shows a person the names that were only guessed from imports. Unless it returns `true`, those are left out. */
  confirm?: (guessed: RequestedPackage[]) => boolean | Promise<boolean>;
}

export interface Sandbox extends Operations, AsyncDisposable {
  /** Runs a script, a skill's folder, or a skill in the catalog. Never rejects: errors are reported in the envelope. */
  exec(skill: string, options?: ExecOptions): Promise<Envelope>;
  /** Returns the catalog as tools for a model. Throws a `SandboxError` if an option is invalid. */
  tools(options?: ToolsOptions): Tools;
  /** Reports what one skill does. `source` is a script, a folder, an archive, a git URL or a name in the catalog. */
  review(source: string, options?: ReviewOptions): Promise<Review>;
  /** Like `review`, for every skill in the sources. */
  reviewAll(sources: string | string[], options?: ReviewOptions): Promise<Review[]>;
  installs: Installs;
  /** Installs a skill's dependencies in advance, whatever the policy's `install` says. */
  prepare(skill: string, options?: PrepareOptions): Promise<Preparation>;
  /** Returns a skill's effective policy, without running anything. The default is a skill that no rule matches. */
  explainPolicy(skill?: string, options?: ExplainOptions): Promise<PolicyExplanation>;
  /** Starts a real sandbox on each backend, and reports what works on this machine and how to fix the rest. */
  doctor(): Promise<DoctorReport>;
  /** Scores whether the requests in a file of cases reach the right skills. No skill runs unless `run` is set. */
  eval(casesFile: string, options?: EvalOptions): Promise<EvalReport>;
  /** Cancels the running calls, reviews and installs, and stops every worker. */
  close(): Promise<void>;
}

const { root, command, backend, signal, workspace, allowHosts, secrets, env, limits } = execOptionSchemas;
const prepareShape = { root, command, backend, signal, confirm: functionSchema };
const explainShape = {
  ...{ root, command, backend, workspace, allowHosts, secrets, env, limits },
  ...{ urls: z.array(z.string()), method: z.string() },
};

async function prepareSkill(scope: RuntimeScope, skill: string, options: PrepareOptions = {}): Promise<Preparation> {
  validateOptions(prepareShape, options, 'prepare(skill, options)');
  const { prepare } = await import('../operations/prepare.ts');
  return scope.run(undefined, options.signal, ({ services }, signal) => {
    const confirm = (guessed: RequestedPackage[]) => askToConfirm(options.confirm, guessed, signal);
    return prepare(services, requireText(skill, 'The skill'), { ...options, confirm, signal, onEvent: scope.onEvent });
  });
}

async function explain(scope: RuntimeScope, skill?: string, options: ExplainOptions = {}): Promise<PolicyExplanation> {
  validateOptions(explainShape, options, 'explainPolicy(skill, options)');
  const { explainPolicy } = await import('../operations/explain-policy.ts');
  const { report } = await scope.run(undefined, undefined, (runtime) => explainPolicy(runtime, skill, options));
  // The report shares objects with the policy in force, which the caller must not be able to change.
  return structuredClone(report);
}

/** Rejects with a `SandboxError` if the policy (`INVALID_POLICY`) or another option (`INVALID_INPUT`) is invalid. */
export async function createSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const runtime = new Runtime(options, { isLongLived: true });
  const defaultWorkspace =
    options.workspace &&
    (await resolveWorkspaceDir(options.workspace, runtime.services.store.dir).catch(async (error) => {
      await runtime.close();
      throw error;
    }));
  const scope = new RuntimeScope(runtime, options);
  const probing = startHealthProbes(runtime.services);
  const close = async () => void (await Promise.all([probing[Symbol.asyncDispose](), scope.close()]));
  return {
    ...createOperations(runtime),
    async exec(skill, execOptions) {
      return restoreDoubles(await runtime.exec(skill, execOptions, { isFromLibrary: true, defaultWorkspace }));
    },
    tools: (toolsOptions) => createTools(runtime, toolsOptions, defaultWorkspace),
    review: async (source, reviewOptions) => (await import('./review.ts')).reviewOne(scope, source, reviewOptions),
    reviewAll: async (sources, reviewOptions) => (await import('./review.ts')).reviewAll(scope, sources, reviewOptions),
    installs: createInstalls(scope),
    prepare: (skill, prepareOptions) => prepareSkill(scope, skill, prepareOptions),
    explainPolicy: (skill, explainOptions) => explain(scope, skill, explainOptions),
    doctor: () =>
      scope.run(undefined, undefined, async ({ services: { policy, store } }) =>
        (await import('./doctor.ts')).doctor(policy.settings, store.dir),
      ),
    eval: async (file, evalOptions) => (await import('../agent/eval/evaluate.ts')).evaluate(runtime, file, evalOptions),
    close,
    [Symbol.asyncDispose]: close,
  };
}

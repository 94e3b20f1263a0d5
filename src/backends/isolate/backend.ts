/** The isolate backend: runs JavaScript and TypeScript in a V8 isolate, inside a jailed worker process. */
import { SandboxError } from '../../errors.ts';
import { findDependencies } from '../../packages/dependencies.ts';
import { findInferredPackages } from '../../packages/infer-lazily.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import type {
  Backend,
  CheckResult,
  Diagnosis,
  PreparedRun,
  RunSpec,
  SchemaCheck,
  Support,
  Unsupported,
} from '../backend.ts';
import { detectLanguage } from '../language.ts';
import { describeFailure, describeWorkingIsolate } from './findings.ts';
import { NoJailError, REINSTALL_HINT } from './jail.ts';
import { type PoolOptions, WorkerPool } from './pool.ts';
import { runInIsolate } from './run.ts';
import { scanImports } from './scan.ts';
import { checkInIsolate } from './schema-check.ts';

const unsupported = (reason: string, hint?: string): Unsupported => ({ isSupported: false, reason, hint });

/** Converts a `NoJailError` to an `Unsupported` result, and rethrows any other error. */
function declineIfNoJail(error: unknown): Unsupported {
  if (error instanceof NoJailError) return unsupported(error.reason, error.hint);
  throw error;
}

/** The isolate has only the skill's own files. A script that has a fallback for a missing package can stay in it. */
async function declineForPackages(spec: RunSpec, missingPackage: string): Promise<Unsupported | undefined> {
  const { skill, script, policy } = spec;
  if (findDependencies(skill, script, policy).npm)
    return unsupported(`${script} needs the package ${missingPackage} installed`);
  const inferred = (await findInferredPackages(spec)).filter(({ ecosystem }) => ecosystem === 'npm');
  const required = inferred.find(({ need }) => need === 'required');
  if (required) return unsupported(`${script} needs the package ${required.name} installed`);
  const possible = inferred.find(({ need, isGuessed }) => need === 'possible' && !isGuessed);
  return (
    possible && { ...unsupported(`${script} may need the package ${possible.name} installed`), isLastResort: true }
  );
}

export class IsolateBackend implements Backend {
  readonly sandboxNoun = 'an isolate';
  readonly workers: WorkerPool;
  #hasStartedWorker = false;

  constructor(options: PoolOptions) {
    this.workers = new WorkerPool(options);
  }

  async supports(spec: RunSpec, isRequested: boolean): Promise<Support> {
    const { skill, script } = spec;
    if (script === undefined) return unsupported('the call is a shell command');
    const language = detectLanguage(skill, script);
    if (language !== 'JavaScript') return unsupported(`${script} is ${language ?? 'not JavaScript'}`);
    if (isRequested) return { isSupported: true };

    const scan = await scanImports(this.workers, spec).catch(declineIfNoJail);
    if ('isSupported' in scan) return scan;
    if (scan.unsupported) {
      const hint = 'If the script can do without that, pass --backend isolate.';
      return unsupported(`${scan.unsupported}, which the isolate does not support`, hint);
    }
    const declined = scan.missingPackage && (await declineForPackages(spec, scan.missingPackage));
    if (declined) return declined;
    // The isolate loads modules only from the skill.
    if (spec.workspace && scan.openImporter)
      return { ...unsupported(`${scan.openImporter} may import a file of the project`), isLastResort: true };
    return { isSupported: true, reason: `${script} is JavaScript or TypeScript, and needs nothing more` };
  }

  async prepare(): Promise<PreparedRun> {
    return {
      downloads: [],
      download: async () => {},
      open: async (spec, broker, onScheduled) => {
        const { skill, policy, signal, caller } = spec;
        const slot = { caller, lane: broker.calls.lane, onScheduled };
        await spec.workspace?.findIndirectSecrets(signal);
        const lease = await this.workers.acquire(skill.snapshot.digest, policy.isolate, signal, slot);
        return {
          exec: (invocation, onStart) => runInIsolate(this.workers, lease.worker, spec, broker, invocation, onStart),
          close: () => lease[Symbol.dispose](),
        };
      },
    };
  }

  checkSchema(check: SchemaCheck): Promise<CheckResult | Unsupported> {
    return checkInIsolate(this.workers, check).catch(declineIfNoJail);
  }

  /** The isolate depends on no external service, so once one worker has started, later probes succeed at once. */
  async probe(signal: AbortSignal = new AbortController().signal): Promise<void> {
    if (this.#hasStartedWorker) return;
    using _lease = await this.workers.acquire('', { reuse: 'never', jail: 'auto' }, signal);
    this.#hasStartedWorker = true;
  }

  warm(settings: PolicySettings): void {
    this.workers.warm(settings.isolate);
  }

  close(): Promise<void> {
    return this.workers.close();
  }

  static async diagnose(hasFallback: boolean, settings: PolicySettings): Promise<Diagnosis> {
    const backend = new IsolateBackend({ size: 1, isLongLived: false });
    try {
      const { runTestSkill } = await import('../self-test.ts');
      await runTestSkill(backend, 'test.js', REINSTALL_HINT, settings);
      const { jails } = backend.workers;
      return { isUsable: true, findings: describeWorkingIsolate(settings.isolate.jail, jails.bubblewrapProblem) };
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      return { isUsable: false, findings: [describeFailure(error, hasFallback)] };
    } finally {
      await backend.close();
    }
  }
}

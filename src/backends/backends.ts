/** The two places to run code, and the choice between them, which is made before a run and has a reason. */
import { SandboxError } from '../errors.ts';
import { findDependencies } from '../packages/dependencies.ts';
import type { PolicySettings } from '../policy/settings.ts';
import type { BackendName, Plan, Prospect } from './backend.ts';
import { planOnHost } from './host.ts';
import { type CheckResult, checkInIsolate, runInIsolate, type SchemaCheck, toCheckResult } from './isolate/isolate.ts';
import { NoJailError } from './isolate/jail.ts';
import { type PoolOptions, WorkerPool } from './isolate/pool.ts';
import { scanImports } from './isolate/scan.ts';
import { detectLanguage } from './language.ts';
import type { Containers } from './process/backend.ts';

export interface BackendChoice {
  backend: BackendName;
  reason: string;
  /** What would let the call do without a container. */
  otherFix?: string;
}

const orNoJail = <Value>(work: Promise<Value>): Promise<Value | NoJailError> =>
  work.catch((error) => (error instanceof NoJailError ? error : Promise.reject(error)));

/** Adds to an engine's failure why the call needed the engine. */
function addChoiceReason(error: unknown, { reason, otherFix }: Omit<BackendChoice, 'backend'>): unknown {
  if (!(error instanceof SandboxError) || error.code !== 'BACKEND_UNAVAILABLE') return error;
  const message = `This call needs a container, because ${reason}. ${error.message}`;
  return new SandboxError(error.code, message, otherFix ? `${error.hint} ${otherFix}` : error.hint);
}

export class Backends {
  /** Manifests' schemas are checked in these too, wherever the skill runs. */
  readonly workers: WorkerPool;
  readonly #pooling: PoolOptions & { state: string };
  #containers: Promise<Containers> | undefined;

  constructor(pooling: PoolOptions & { state: string }) {
    this.#pooling = pooling;
    this.workers = new WorkerPool(pooling);
  }

  /** A failure is left for a call to meet and report. */
  warm(settings: PolicySettings): void {
    this.workers.warm(settings.isolate);
    if (settings.backend === 'container' && this.#pooling.staysUp)
      this.#openContainers()
        .then((containers) => containers.warm(settings))
        .catch(() => {});
  }

  /** A caller may pick a backend only where the policy leaves the choice open. */
  async choose(prospect: Omit<Prospect, 'journal'>, asked: PolicySettings['backend'] = 'auto'): Promise<BackendChoice> {
    const { skill, script, policy } = prospect;
    if (skill.hostFunction) return { backend: 'host', reason: 'it is a function that the host has registered' };
    if (policy.backend !== 'auto' && asked !== 'auto' && asked !== policy.backend) {
      const message = `The policy runs this skill in the ${policy.backend} backend only.`;
      throw new SandboxError(
        'PERMISSION_DENIED',
        message,
        'Leave out --backend, or set "backend: auto" in the policy.',
      );
    }
    const named = policy.backend === 'auto' ? asked : policy.backend;
    const byName = `the ${policy.backend === 'auto' ? 'caller' : 'policy'} asks for it`;
    if (named === 'container') return { backend: named, reason: byName };

    const language = script && detectLanguage(skill, script);
    if (script === undefined || language !== 'JavaScript') {
      const reason =
        script === undefined ? 'the call is a shell command' : `${script} is ${language ?? 'not JavaScript'}`;
      if (named === 'auto') return { backend: 'container', reason };
      const hint = 'Leave the backend at "auto", in the policy and in the call.';
      throw new SandboxError(
        'BACKEND_UNAVAILABLE',
        `The isolate runs only JavaScript and TypeScript, and ${reason}.`,
        hint,
      );
    }
    if (named === 'isolate') return { backend: named, reason: byName };

    const scan = await orNoJail(scanImports(this.workers, { ...prospect, script }));
    if (scan instanceof NoJailError) return { backend: 'container', reason: scan.reason, otherFix: scan.hint };
    const { lacks, missingPackage } = scan;
    if (lacks) {
      const otherFix = 'If the script can do without that, pass --backend isolate.';
      return { backend: 'container', reason: `${lacks}, which the isolate lacks`, otherFix };
    }
    return missingPackage && findDependencies(skill, script, policy).npm
      ? { backend: 'container', reason: `${script} needs the package ${missingPackage} installed` }
      : { backend: 'isolate', reason: `${script} is JavaScript or TypeScript, and needs nothing more` };
  }

  async plan(choice: BackendChoice, prospect: Prospect): Promise<Plan> {
    const { script, skill } = prospect;
    if (skill.hostFunction) return planOnHost(skill.hostFunction);
    if (choice.backend === 'isolate' && script !== undefined)
      return {
        downloads: [],
        download: async () => {},
        run: (run) => runInIsolate(this.workers, run, script),
      };
    try {
      return await (await this.#openContainers()).plan(prospect);
    } catch (error) {
      throw addChoiceReason(error, choice);
    }
  }

  /** A schema is the skill author's and becomes code, so it is checked in a jailed worker, or else in a container. */
  async check(check: SchemaCheck): Promise<CheckResult> {
    const answer = await orNoJail(checkInIsolate(this.workers, check));
    if (!(answer instanceof NoJailError)) return answer;
    try {
      const { checkInContainer } = await import('./process/schema-check.ts');
      return toCheckResult(await checkInContainer(await this.#openContainers(), check), check);
    } catch (error) {
      throw addChoiceReason(error, { reason: answer.reason, otherFix: answer.hint });
    }
  }

  async close(): Promise<void> {
    const containers = await this.#containers?.catch(() => undefined);
    await Promise.all([this.workers.close(), containers?.close()]);
  }

  /** dockerode takes longer to load than most calls take to run. */
  #openContainers(): Promise<Containers> {
    this.#containers ??= import('./process/backend.ts').then(({ Containers }) => new Containers(this.#pooling));
    return this.#containers;
  }
}

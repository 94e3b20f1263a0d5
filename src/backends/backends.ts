/** The list of backends, and the object through which the rest of the program uses them. */
import type { BackendName, BackendSetting, SandboxBackendName } from '../backend-names.ts';
import type { EventLog } from '../broker/event-log.ts';
import { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { PolicySettings } from '../policy/settings.ts';
import type {
  Backend,
  CheckResult,
  Diagnosis,
  Finding,
  PreparedRun,
  RemoteWorkers,
  RunSpec,
  SchemaCheck,
  Support,
  Unsupported,
} from './backend.ts';
import { type BackendChoice, chooseBackend, findRequestedBackend } from './choice.ts';
import { HostBackend } from './host.ts';
import { IsolateBackend } from './isolate/backend.ts';
import type { JailSelector } from './isolate/jail.ts';
import type { PoolOptions } from './isolate/pool.ts';
import { checkInIsolate } from './isolate/schema-check.ts';
import { ProcessBackend, type ProcessBackendOptions } from './process/backend.ts';
import { NativeBackend } from './process/drivers/bubblewrap/backend.ts';
import { ContainerBackend } from './process/drivers/docker/backend.ts';

export type BackendOptions = PoolOptions & ProcessBackendOptions;

interface BackendClass {
  new (options: BackendOptions): Backend;
  /** Whether `prepare` can report packages to download. */
  installsPackages?: boolean;
  /** Tests the backend on this machine. `hasFallback` means that a later backend in the list is usable. */
  diagnose?(hasFallback: boolean, settings: PolicySettings): Promise<Diagnosis>;
}

/** In order of preference. A new backend needs a line here, and its name in `backend-names.ts`. */
const BACKENDS: Record<BackendName, BackendClass> = {
  host: HostBackend,
  isolate: IsolateBackend,
  container: ContainerBackend,
  native: NativeBackend,
};
const NAMES = Object.keys(BACKENDS) as BackendName[];

/** Only the native backend can show a project without copying it. */
const NAMES_FOR_WORKSPACE = [...new Set<BackendName>(['host', 'isolate', 'native', ...NAMES])];

/** A policy that lists apt packages is asking for the programs that only a container can get. */
const prefersNative = ({ policy, workspace }: Pick<RunSpec, 'policy' | 'workspace'>): boolean =>
  workspace !== undefined && !policy.dependencies.apt?.length;

/** A backend that comes last need not be tried out, because no other could take its calls. One that is moved up must be. */
async function confirmWorks(name: BackendName, backend: Backend, support: Support): Promise<Support> {
  try {
    if (support.isSupported) await backend.probe?.();
    return support;
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    const reason = `the ${name} backend does not work on this machine`;
    return { isSupported: false, reason, hint: `To use ${backend.sandboxNoun}: ${error.hint}`, isLastResort: true };
  }
}

export const installsPackages = (name: BackendName): boolean => BACKENDS[name].installsPackages === true;

/** Returns the findings of each backend that has a sandbox, in order of preference. */
export async function diagnoseBackends(settings: PolicySettings): Promise<Finding[][]> {
  const diagnoses: Diagnosis[] = [];
  for (const name of NAMES.toReversed()) {
    const hasFallback = diagnoses.some(({ isUsable }) => isUsable);
    const diagnosis = await BACKENDS[name].diagnose?.(hasFallback, settings);
    if (diagnosis) diagnoses.unshift(diagnosis);
  }
  return diagnoses.map(({ findings }) => findings);
}

/** If `error` says that a backend is unavailable, adds why the call needed that backend. */
function addChoiceReason(error: unknown, { sandboxNoun }: Backend, reason: string, alternativeFix?: string): unknown {
  if (!(error instanceof SandboxError) || error.code !== 'BACKEND_UNAVAILABLE') return error;
  const message = `This call needs ${sandboxNoun}, because ${reason}. ${error.message}`;
  return new SandboxError(error.code, message, alternativeFix ? `${error.hint} ${alternativeFix}` : error.hint);
}

export class Backends {
  readonly #byName: Record<BackendName, Backend>;
  /** A check outside any call is not canceled with the calls, and must not start a worker after `close`. */
  readonly #closing = new AbortController();
  #checksEnded = Promise.resolve();

  constructor(options: BackendOptions) {
    const entries = NAMES.map((name) => [name, new BACKENDS[name](options)]);
    this.#byName = Object.fromEntries(entries);
  }

  /** The isolate's record of which jails work on this machine, for other code that starts a jailed process. */
  get jails(): JailSelector {
    return (this.#byName.isolate as IsolateBackend).workers.jails;
  }

  /** Asks each candidate in turn whether it supports the call, because an answer can cost a scan of the skill. */
  async choose(spec: RunSpec, byCaller: BackendSetting = 'auto', workers?: RemoteWorkers): Promise<BackendChoice> {
    // A registered function cannot be moved into a sandbox, whatever the policy says.
    const requested = spec.skill.hostFunction ? undefined : findRequestedBackend(spec.policy.backend, byCaller);
    const answers = new Map<BackendName, Support>();
    const isReordered = !requested && prefersNative(spec);
    for (const name of requested ? [requested.backend] : isReordered ? NAMES_FOR_WORKSPACE : NAMES) {
      const backend = this.#byName[name];
      const answer = await backend.supports(spec, requested !== undefined, workers);
      const support = isReordered && name === 'native' ? await confirmWorks(name, backend, answer) : answer;
      answers.set(name, support);
      if (support.isSupported) break;
    }
    return chooseBackend(answers, requested);
  }

  /** Returns the backend that this policy gives a call which the isolate cannot run, if there is one. */
  async chooseProcessBackend(policy: EffectivePolicy): Promise<SandboxBackendName | undefined> {
    const isChosen = async (backend: ProcessBackend) =>
      policy.backend === 'auto'
        ? (await backend.supports({ policy }, false)).isSupported
        : policy.backend === backend.name;
    for (const backend of Object.values(this.#byName))
      if (backend instanceof ProcessBackend && (await isChosen(backend))) return backend.name;
    return undefined;
  }

  async prepare(choice: BackendChoice, spec: RunSpec, eventLog: EventLog): Promise<PreparedRun> {
    const backend = this.#byName[choice.backend];
    try {
      return await backend.prepare(spec, eventLog);
    } catch (error) {
      throw addChoiceReason(error, backend, choice.reason, choice.alternativeFix);
    }
  }

  /** A schema is untrusted and is compiled to code, so it is checked in the first sandbox that works. */
  async checkSchema(check: SchemaCheck): Promise<CheckResult> {
    let declined: Unsupported | undefined;
    for (const backend of Object.values(this.#byName)) {
      const result = await backend.checkSchema?.(check).catch((error) => {
        throw declined ? addChoiceReason(error, backend, declined.reason, declined.hint) : error;
      });
      if (result && 'problems' in result) return result;
      declined ??= result;
    }
    const message = `No backend can check the manifest's schema, because ${declined?.reason}.`;
    throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Run `sandbox doctor`.');
  }

  /** Rejects if the isolate cannot be jailed, where `checkSchema` would start a process sandbox or build an image. */
  async checkSchemaInIsolate(check: SchemaCheck): Promise<CheckResult> {
    const signal = AbortSignal.any([check.signal, this.#closing.signal]);
    signal.throwIfAborted();
    const result = checkInIsolate((this.#byName.isolate as IsolateBackend).workers, { ...check, signal });
    this.#checksEnded = Promise.allSettled([this.#checksEnded, result]).then(() => {});
    return result;
  }

  /** Rejects with the cause if the backend does not work on this machine right now. */
  async probe(name: BackendName, signal?: AbortSignal): Promise<void> {
    await this.#byName[name].probe?.(signal);
  }

  warm(settings: PolicySettings): void {
    for (const backend of Object.values(this.#byName)) backend.warm?.(settings);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#checksEnded;
    await Promise.all(Object.values(this.#byName).map((backend) => backend.close?.()));
  }
}

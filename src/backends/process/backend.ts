/**
 * The base class of backends that run a skill as real processes. A subclass supplies the driver. The rest of this
 * folder is loaded on first use, because loading it takes longer than most calls in the isolate take to run.
 */
import type { SandboxBackendName } from '../../backend-names.ts';
import type { EventLog } from '../../broker/event-log.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import type {
  Backend,
  CheckResult,
  PreparedRun,
  RemoteWorkers,
  RunSpec,
  SchemaCheck,
  Support,
  Unsupported,
} from '../backend.ts';
import type { Driver, ProcessOptions } from './driver.ts';
import type { PrestartedDriver } from './prestart.ts';
import type { SandboxManager } from './sandbox-manager.ts';

export interface ProcessBackendOptions extends ProcessOptions {
  prestartedDriver?: PrestartedDriver;
}

export abstract class ProcessBackend implements Backend {
  static readonly installsPackages = true;
  abstract readonly name: SandboxBackendName;
  abstract readonly sandboxNoun: string;
  readonly #options: ProcessBackendOptions;
  #manager: Promise<SandboxManager> | undefined;

  constructor(options: ProcessBackendOptions) {
    this.#options = options;
  }

  protected abstract createDriver(options: ProcessOptions): Promise<Driver>;

  /** A process can run any script or command, so only the policy and the machine matter. */
  abstract supports(spec: Pick<RunSpec, 'policy'>, isRequested: boolean, workers?: RemoteWorkers): Promise<Support>;

  async prepare(spec: RunSpec, eventLog: EventLog): Promise<PreparedRun> {
    return (await this.load()).prepare(spec, eventLog);
  }

  async checkSchema(check: SchemaCheck): Promise<CheckResult | Unsupported> {
    const support = await this.supports(check, check.policy.backend === this.name);
    if (!support.isSupported) return support;
    return (await import('./schema-check.ts')).checkSchemaAsSkill(this, check);
  }

  async probe(signal?: AbortSignal): Promise<void> {
    await (await this.load()).driver.probe(signal);
  }

  warm(settings: PolicySettings): void {
    if (settings.backend !== this.name || !this.#options.isLongLived) return;
    this.load()
      .then((manager) => manager.warm(settings))
      .catch(() => {});
  }

  async close(): Promise<void> {
    const manager = await (this.#prestarted ? this.load() : this.#manager)?.catch(() => undefined);
    await manager?.close();
  }

  protected load(): Promise<SandboxManager> {
    this.#manager ??= import('./sandbox-manager.ts').then(async ({ SandboxManager }) => {
      const driver = this.#prestarted?.driver ?? (await this.createDriver(this.#options));
      return new SandboxManager(driver, this.#options, this.#prestarted?.spares);
    });
    return this.#manager;
  }

  get #prestarted(): PrestartedDriver | undefined {
    const { prestartedDriver } = this.#options;
    return prestartedDriver?.backend === this.name ? prestartedDriver : undefined;
  }
}

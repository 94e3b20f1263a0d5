/** Gets a run what it needs from a driver: an image, installed packages, a turn in the queue, and a sandbox. */
import { addAbortListener } from 'node:events';
import { unlessAborted } from '../../abort.ts';
import type { Broker } from '../../broker/broker.ts';
import type { EventLog } from '../../broker/event-log.ts';
import { listInputs } from '../../broker/files/transfer.ts';
import type { Workspace } from '../../broker/workspace/workspace.ts';
import type { RunInstallScript } from '../../packages/install-job.ts';
import { Installer } from '../../packages/installer.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { execOnce, NO_INPUT, type PreparedRun, type RunSpec, type Sandbox } from '../backend.ts';
import { Lanes, type SlotRequest } from '../lanes.ts';
import type { Driver, DriverSandbox, ProcessOptions, SandboxConfig } from './driver.ts';
import { RUNTIME_DIR } from './layout.ts';
import { planPackages, type RunPackages } from './package-plan.ts';
import { resolvePaths } from './resolve-paths.ts';
import { ProcessRun } from './run.ts';
import { countLoadBytes } from './skill-files.ts';
import { SparePool } from './spares.ts';
import { isLarge, StoredSkills } from './stored-skills.ts';
import { planCopy, type WorkspaceCopy } from './workspace-copy/plan.ts';

export class SandboxManager {
  readonly driver: Driver;
  readonly #stateDir: string;
  readonly #lanes: Lanes;
  readonly #installer: Installer;
  readonly #spares: SparePool;
  /** A host that makes one call would gain nothing by storing its skill. */
  readonly #skills: StoredSkills | undefined;

  constructor(driver: Driver, { size, reserve, state, isLongLived }: ProcessOptions, spares?: SparePool) {
    this.driver = driver;
    this.#stateDir = state;
    this.#spares = spares ?? new SparePool(isLongLived ? driver.sparesPerKey : 0);
    this.#skills = isLongLived ? new StoredSkills(driver) : undefined;
    this.#lanes = new Lanes({ size, reserve });
    this.#installer = new Installer(state, driver.bindsPackages ? 'directory' : 'archive');
  }

  async prepare(planned: RunSpec, eventLog: EventLog): Promise<PreparedRun> {
    const { skill, policy, signal, caller } = planned;
    const image = await this.#resolveImage(policy, signal);
    const runScript = this.#createInstallRunner(image, caller);
    const jobs = {
      digest: skill.digest,
      image,
      policy,
      signal,
      runScript,
      onInstall: planned.onInstall,
      warn: (text: string) => eventLog.warn(text),
    };
    const { downloads, download, use } = await planPackages(planned, this.#installer, jobs, eventLog);
    return {
      downloads,
      download,
      open: async (spec, broker, onScheduled) =>
        this.#open(spec, broker, image, await use(), { lane: broker.calls.lane, onScheduled }),
    };
  }

  /** Starts spare sandboxes for small skills under the policy's default limits. */
  async warm(settings: PolicySettings): Promise<void> {
    const config = {
      image: await this.driver.resolveImage(settings),
      settings,
      stateDir: this.#stateDir,
      loadBytes: 0,
    };
    this.#spares.fill(await this.driver.createTemplate(config), this.driver.sparesPerKey);
  }

  close(): Promise<void> {
    this.#spares.close();
    this.#skills?.close();
    return this.driver.close();
  }

  async #open(
    spec: RunSpec,
    broker: Broker,
    image: string,
    packages: RunPackages,
    queue: SlotRequest,
  ): Promise<Sandbox> {
    const { installed } = packages;
    const { skill, policy, signal, workspace } = spec;
    using resources = new DisposableStack();
    resources.use(installed);
    resources.use(await this.#lanes.acquire({ ...queue, caller: spec.caller }, signal));
    const inputs = listInputs(broker.files);
    const resolved = await resolvePaths(spec, inputs);
    const stored = isLarge(skill.snapshot)
      ? await this.#skills?.use(skill, resolved.rewrittenScripts, resources, signal)
      : undefined;
    const config = {
      image,
      settings: policy,
      stateDir: this.#stateDir,
      loadBytes: countLoadBytes(skill.snapshot) + (installed?.archive?.unpackedBytes ?? 0),
      packagesDir: installed?.dir,
      skillDir: stored?.dir,
      isTraced: broker.tracing,
    };
    const { sandbox, copy } = workspace
      ? await this.#takeWithWorkspace(config, workspace, signal)
      : { sandbox: await this.#take(config, signal, queue.lane !== 'install'), copy: undefined };
    resources.defer(() => sandbox.remove());
    const held = resources.move();
    const context = { spec, broker, inputs, resolved, stored, packages, copy, wording: this.driver.wording };
    return {
      exec: (invocation, onStart) => new ProcessRun(sandbox, { ...context, invocation, onStart }).execute(),
      close: () => held.dispose(),
    };
  }

  async #take(config: SandboxConfig, signal: AbortSignal, willRecur = false): Promise<DriverSandbox> {
    return this.#spares.take(await unlessAborted(this.driver.createTemplate(config), signal), willRecur);
  }

  /** Tries an overlay first, and otherwise plans a copy. */
  async #takeWithWorkspace(
    config: SandboxConfig,
    workspace: Workspace,
    signal: AbortSignal,
  ): Promise<{ sandbox: DriverSandbox; copy?: WorkspaceCopy }> {
    let overlayRefusal: string | undefined;
    if (this.driver.mountsOverlays) {
      signal.throwIfAborted();
      const sandbox = await this.#take({ ...config, overlayOf: workspace }, signal);
      using _listener = addAbortListener(signal, () => sandbox.remove());
      overlayRefusal = await sandbox.overlayRefusal;
      signal.throwIfAborted();
      if (overlayRefusal === undefined) return { sandbox };
    }
    const needed = await this.driver.listHostPaths?.(config.settings);
    const copy = await planCopy(workspace, signal, { needed, overlayRefusal });
    return { sandbox: await this.#take({ ...config, workspace: copy.mounts }, signal), copy };
  }

  #createInstallRunner(image: string, caller: string | undefined): RunInstallScript {
    return async (skill, policy, broker, installed, signal) => {
      const open = (spec: RunSpec) => this.#open(spec, broker, image, { installed, absent: [] }, { lane: 'install' });
      const spec = { command: `node ${RUNTIME_DIR}/install.js`, skill, policy, signal, caller };
      const { exit } = await execOnce({ open }, spec, broker, NO_INPUT);
      return exit.kind === 'stopped' ? exit.error : exit.kind === 'exited' && exit.exitCode === 0;
    };
  }

  /** A canceled call stops waiting, but a build of the image goes on for the other calls. */
  async #resolveImage(settings: PolicySettings, signal: AbortSignal): Promise<string> {
    signal.throwIfAborted();
    return unlessAborted(this.driver.resolveImage(settings), signal);
  }
}

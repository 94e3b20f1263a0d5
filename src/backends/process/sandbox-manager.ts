/** Gets a run what it needs from a driver: an image, installed packages, a turn in the queue, and a sandbox. */
import { addAbortListener } from 'node:events';
import { unlessAborted } from '../../abort.ts';
import type { Broker } from '../../broker/broker.ts';
import type { EventLog } from '../../broker/event-log.ts';
import type { Workspace } from '../../broker/workspace/workspace.ts';
import type { RunInstallScript } from '../../packages/install-job.ts';
import { Installer } from '../../packages/installer.ts';
import { PAGE_BYTES } from '../../page-size.ts';
import type { PolicySettings } from '../../policy/settings.ts';
import { KB } from '../../units.ts';
import { execOnce, NO_INPUT, type PreparedRun, type RunSpec, type Sandbox } from '../backend.ts';
import { Lanes, type SlotRequest } from '../lanes.ts';
import type { Driver, DriverSandbox, ProcessOptions, SandboxConfig } from './driver.ts';
import { RUNTIME_DIR } from './layout.ts';
import { planPackages, type RunPackages } from './package-plan.ts';
import { ProcessRun } from './run.ts';
import { planCopy, type WorkspaceCopy } from './workspace-copy/plan.ts';

/** A file in a tmpfs takes whole pages, and its directories take a little more. */
const FILE_OVERHEAD_BYTES = PAGE_BYTES + 2 * KB;

export class SandboxManager {
  readonly driver: Driver;
  readonly #lanes: Lanes;
  readonly #installer: Installer;

  constructor(driver: Driver, { size, reserve, state }: ProcessOptions) {
    this.driver = driver;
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
    this.driver.warm?.({ image: await this.driver.resolveImage(settings), settings, loadBytes: 0 });
  }

  async #open(
    spec: RunSpec,
    broker: Broker,
    image: string,
    packages: RunPackages,
    queue: SlotRequest,
  ): Promise<Sandbox> {
    const { installed } = packages;
    const { bytes, files } = spec.skill.snapshot;
    const loadBytes = bytes + (files.size + 1) * FILE_OVERHEAD_BYTES + (installed?.archive?.unpackedBytes ?? 0);
    using resources = new DisposableStack();
    resources.use(installed);
    resources.use(await this.#lanes.acquire({ ...queue, caller: spec.caller }, spec.signal));
    const config = { image, settings: spec.policy, loadBytes, packagesDir: installed?.dir, isTraced: broker.tracing };
    const { sandbox, copy } = spec.workspace
      ? await this.#takeWithWorkspace(config, spec.workspace, spec.signal)
      : { sandbox: this.driver.take(config, queue.lane !== 'install'), copy: undefined };
    resources.defer(() => sandbox.remove());
    const held = resources.move();
    const { wording } = this.driver;
    return {
      exec: (invocation, onStart) =>
        new ProcessRun(sandbox, { spec, broker, invocation, packages, copy, wording, onStart }).execute(),
      close: () => held.dispose(),
    };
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
      const sandbox = this.driver.take({ ...config, overlayOf: workspace }, false);
      using _listener = addAbortListener(signal, () => sandbox.remove());
      overlayRefusal = await sandbox.overlayRefusal;
      signal.throwIfAborted();
      if (overlayRefusal === undefined) return { sandbox };
    }
    const needed = await this.driver.listHostPaths?.(config.settings);
    const copy = await planCopy(workspace, signal, { needed, overlayRefusal });
    return { sandbox: this.driver.take({ ...config, workspace: copy.mounts }, false), copy };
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

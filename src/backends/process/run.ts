/** Runs one program in one sandbox: loads the skill, sends the agent its job, and serves the agent until the end. */
import { addAbortListener } from 'node:events';
import type { Broker } from '../../broker/broker.ts';
import type { InputListing } from '../../broker/files/transfer.ts';
import { SandboxError } from '../../errors.ts';
import { WORKSPACE_LINK } from '../../sandbox-paths.ts';
import { listPluginLinks } from '../../skill/folder-variables.ts';
import type { Invocation, RunHooks, RunOutcome, RunSpec } from '../backend.ts';
import { STOP_GRACE_MS, toStopCause } from '../function-end.ts';
import { findLastError } from '../last-error.ts';
import type { Driver, DriverSandbox, LoadedFile, StoredSkill } from './driver.ts';
import { describeKilledProcesses, toRunExit } from './exit.ts';
import { findLikelyCause } from './failure/likely-cause.ts';
import { explainForeignOwner, unmovableFolderError } from './failure/overlay.ts';
import { createGitSettings } from './git-settings.ts';
import { createAgentJob, WGET_CONFIG } from './launch.ts';
import { CA_CERTIFICATE_PATH } from './layout.ts';
import { LimitMonitor } from './limit-monitor.ts';
import type { RunPackages } from './package-plan.ts';
import type { EndRequest } from './protocol.ts';
import type { HttpProxy } from './proxy/http-proxy.ts';
import type { ResolvedProgram } from './resolve-paths.ts';
import { AgentSession } from './session.ts';
import { listSkillFiles } from './skill-files.ts';
import type { WorkspaceCopy } from './workspace-copy/plan.ts';

interface RunContext {
  spec: RunSpec;
  broker: Broker;
  invocation: Invocation;
  inputs: InputListing;
  resolved: ResolvedProgram;
  /** Set if the driver already has the skill's files. */
  stored?: StoredSkill;
  packages: RunPackages;
  /** Set if the sandbox gets a copy of the workspace. */
  copy?: WorkspaceCopy;
  wording: Driver['wording'];
  onStart: RunHooks['onStart'];
}

export class ProcessRun {
  readonly #sandbox: DriverSandbox;
  readonly #context: RunContext;
  /** Resolves with the agent's last request, or with the error for which the host stopped the run. */
  readonly #ended = Promise.withResolvers<EndRequest | SandboxError>();
  readonly #resources = new DisposableStack();
  #session: AgentSession | undefined;
  /** Set while a function has its grace period. This is then the run's error, whatever the function goes on to do. */
  #stoppedBy: SandboxError | undefined;

  constructor(sandbox: DriverSandbox, context: RunContext) {
    this.#sandbox = sandbox;
    this.#context = context;
  }

  async execute(): Promise<RunOutcome> {
    const { spec, broker } = this.#context;
    using resources = this.#resources;
    resources.use(addAbortListener(spec.signal, () => this.#stop(spec.signal.reason)));
    const monitor = resources.use(new LimitMonitor(this.#sandbox, spec.policy.limits, this.#stop, broker.clock));
    this.#start(monitor).catch(this.#ended.reject);

    const agentEnd = await this.#ended.promise;
    const end = this.#stoppedBy ?? agentEnd;
    // Nothing that the agent sends from now on may reach the broker.
    this.#sandbox.remove();
    if (end instanceof SandboxError) return { exit: { kind: 'stopped', error: end }, usage: monitor.usage };
    return this.#toOutcome(end);
  }

  async #start(monitor: LimitMonitor): Promise<void> {
    const { spec, broker, invocation, inputs, resolved, stored, packages, copy, onStart } = this.#context;
    const sandbox = this.#sandbox;
    if (copy) monitor.allowForSetup(copy.mounts);
    const job = createAgentJob(spec, resolved.program, broker, invocation, inputs);
    if (job.workspace) job.workspace.isOverlay = !copy;
    // The host does its own part, such as loading the certificate library, while the agent starts.
    const [git, authority] = await Promise.all([
      createGitSettings(spec.workspace),
      Promise.race([sandbox.launched, sandbox.ready]).then(async () =>
        (await import('./proxy/certificate-authority.ts')).getCertificateAuthority(),
      ),
    ]);
    job.env = { ...packages.installed?.env, ...git.env, ...job.env };
    function* listFiles(): Generator<LoadedFile> {
      yield { path: CA_CERTIFICATE_PATH, bytes: Buffer.from(authority.certificate), mode: 0o444 };
      yield* [...git.files, WGET_CONFIG, ...listPluginLinks(spec.skill)];
      if (spec.workspace) yield { path: WORKSPACE_LINK, target: spec.workspace.dir };
      if (!stored) yield* listSkillFiles(spec.skill, resolved.rewrittenScripts);
    }
    const loading = sandbox.load(listFiles(), { dependencies: packages.installed?.archive, skill: stored?.archive });
    // If the sandbox cannot start, loading fails too, and only `ready` tells the cause.
    loading.catch(() => {});
    const channel = await sandbox.ready;
    sandbox.lost.then((cause) => this.#stop(sandbox.interruptedError(cause)));
    for (const warning of [...sandbox.warnings, ...(copy?.warnings ?? []), ...resolved.warnings])
      broker.eventLog.warn(warning);
    // Most scripts make no request, and need not load Node's HTTP and TLS modules.
    let proxy: Promise<HttpProxy> | undefined;
    const openProxy = async () => {
      const { HttpProxy } = await import('./proxy/http-proxy.ts');
      return this.#resources.use(new HttpProxy(broker, spec.policy, authority, this.#stop));
    };
    const assertNotEnded = () => {
      if (this.#resources.disposed) throw sandbox.interruptedError('was stopped');
    };
    this.#session = new AgentSession({
      sandbox,
      broker,
      invocation,
      inputs,
      copy,
      limits: spec.policy.limits,
      assertNotEnded,
      async onStart(agentCpuMs) {
        const loadingCpuMs = await loading;
        assertNotEnded();
        await onStart?.();
        assertNotEnded();
        monitor.start(agentCpuMs + loadingCpuMs);
      },
      async onProxy(stream) {
        proxy ??= openProxy();
        (await proxy).accept(stream);
      },
      onEnd: this.#ended.resolve,
      stop: this.#stop,
    });
    channel.start(job, this.#session.serve);
    await loading;
  }

  /** Ends the run at once. After a timeout or a cancellation, a function first gets a grace period to clean up. */
  readonly #stop = (error: SandboxError): void => {
    const allowsGrace = error.code === 'TIMEOUT' || error === this.#context.spec.signal.reason;
    if (allowsGrace && this.#stoppedBy) return;
    if (allowsGrace && !this.#resources.disposed && this.#session?.abortFunction(toStopCause(error))) {
      this.#stoppedBy = error;
      this.#resources.use(setTimeout(() => this.#ended.resolve(error), STOP_GRACE_MS));
    } else this.#ended.resolve(error);
  };

  async #toOutcome(end: EndRequest): Promise<RunOutcome> {
    const { spec, broker, wording, packages } = this.#context;
    const { eventLog } = broker;
    if (end.killed && !end.exceeded) eventLog.warn(describeKilledProcesses(end.killed, eventLog));
    const exit = toRunExit(end, Buffer.concat(this.#session?.reports ?? []).toString(), spec, eventLog);
    const hasFailed = exit.kind === 'threw' || (exit.kind === 'exited' && exit.exitCode !== 0);
    const outcome = { exit, usage: end.usage, canRunServers: true, discardedFiles: end.discardedFiles };
    const unmovable = end.unmovable && unmovableFolderError(end.unmovable, spec.policy.limits);
    if (unmovable && !hasFailed) eventLog.warn(unmovable.message);
    if (!hasFailed) return outcome;
    const logs = { stdout: broker.stdout.tail, stderr: broker.stderr.tail };
    const isOverlay = spec.workspace && !this.#context.copy;
    const likelyCause =
      unmovable ??
      (isOverlay ? explainForeignOwner(findLastError(exit, logs)) : undefined) ??
      (await findLikelyCause(end, exit, logs, { spec, wording, absent: packages.absent }));
    return { ...outcome, likelyCause };
  }
}

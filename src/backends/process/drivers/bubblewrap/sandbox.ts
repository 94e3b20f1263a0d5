/**
 * One native sandbox, which serves one call. Its processes share a PID namespace whose first process is bubblewrap's
 * init. When that one dies, the kernel kills all the others, and it dies with the host.
 */
import type { ChildProcess } from 'node:child_process';
import { accessSync, statfsSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { toTempDirError } from '../../../../broker/files/temp-files.ts';
import { describeCause, SandboxError, tryOrUndefined } from '../../../../errors.ts';
import { parseJson } from '../../../../json.ts';
import { explainBubblewrapFailure } from '../../../bubblewrap.ts';
import { type AgentChannel, acceptAgent, PROTOCOL_VIOLATION } from '../../agent-channel.ts';
import type { DriverSandbox, LoadedFile, SandboxConfig, UsageSample } from '../../driver.ts';
import { joinPipes } from '../../join-pipes.ts';
import { listWritableMounts, type WritableMount } from '../../layout.ts';
import { ProcessUsageReader } from '../../process-usage.ts';
import { INFO_FD } from './arguments.ts';
import { CallFiles } from './call-files.ts';
import type { HostView } from './host-view.ts';
import { Overlay, OverlayRefusal } from './overlay.ts';
import { type NativeHost, planSandbox, spawnSandbox } from './spawn.ts';
import { createTempFolder, removeTempFolderSync } from './temp-folders.ts';

/** No cgroup caps the sandbox's memory, so this interval bounds how far a skill can overshoot its limit. */
const SAMPLE_INTERVAL_MS = 100;

export class NativeSandbox implements DriverSandbox {
  readonly #launched = Promise.withResolvers<void>();
  readonly #lost = Promise.withResolvers<string>();
  readonly launched = this.#launched.promise;
  readonly lost = this.#lost.promise;
  readonly ready: Promise<AgentChannel>;
  /** Resolves once the processes and the temporary files are gone. */
  readonly removed: Promise<void>;
  readonly overlayRefusal: Promise<string | undefined>;
  readonly warnings: string[] = [];
  readonly installationPaths: string[];

  readonly #config: SandboxConfig;
  readonly #closed = new AbortController();
  #dir: string | undefined;
  #files: CallFiles | undefined;
  #child: ChildProcess | undefined;
  #exited: Promise<unknown> | undefined;
  #initPid: number | undefined;
  #overlayMounts: WritableMount[] | undefined;
  #stderrTail = '';

  constructor(host: NativeHost, view: HostView, config: SandboxConfig) {
    this.#config = config;
    this.installationPaths = host.programs.mounts.filter((path) => !path.startsWith('/etc/'));
    this.ready = this.#start(host, view).catch(throwTempDirError);
    this.ready.catch(() => this.remove());
    this.overlayRefusal = Promise.race([this.launched, this.ready]).then(
      () => undefined,
      (error) => (error instanceof OverlayRefusal ? error.message : undefined),
    );
    this.removed = this.lost
      .then(() => this.ready)
      .catch(() => {})
      .then(() => this.#exited)
      .then(() => void (this.#dir && removeTempFolderSync(this.#dir)));
  }

  /** The sandbox already has these directories mounted, read-only, so its own processes spend no time on this. */
  async load(files: Iterable<LoadedFile>): Promise<number> {
    await this.#files?.writeAll(files, this.#closed.signal).catch(throwTempDirError);
    return 0;
  }

  assertConfined(hasSeccomp: boolean): void {
    if (hasSeccomp) return;
    const message = 'bubblewrap applied no seccomp filter, so a skill could make any system call. Nothing was run.';
    throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Run `sandbox doctor`.');
  }

  async *sampleUsage(signal: AbortSignal): AsyncGenerator<UsageSample> {
    const root = `/proc/${this.#initPid}/root`;
    const reader = new ProcessUsageReader(root, this.#config.settings.limits.memory);
    const mounts = listWritableMounts(this.#overlayMounts ?? this.#config.workspace);
    while (true) {
      await sleep(SAMPLE_INTERVAL_MS, undefined, { signal });
      const { cpuMs, memory } = await reader.read();
      // bubblewrap cannot limit the number of files in a tmpfs.
      const counts = mounts.map(({ path, entries }) => {
        const { files, ffree } = statfsSync(root + path);
        return Math.max(0, files - ffree - 1 - entries);
      });
      yield { cpuMs, memoryBytes: memory, files: counts.reduce((sum, count) => sum + count) };
    }
  }

  interruptedError(cause: string): SandboxError {
    const hint = 'The skill may have done part of its work. Call again if that is safe.';
    return new SandboxError('INTERRUPTED', `The sandbox ${cause} before the call was over.`, hint);
  }

  setSpare(isSpare: boolean): void {
    for (const handle of [this.#child, ...(this.#child?.stdio ?? [])])
      (handle as Pick<Socket, 'ref' | 'unref'> | undefined)?.[isSpare ? 'unref' : 'ref']();
  }

  remove(): void {
    this.#stop('was removed');
  }

  #stop(cause: string): void {
    if (this.#closed.signal.aborted) return;
    this.#lost.resolve(cause);
    this.#closed.abort(this.interruptedError(cause));
    const child = this.#child;
    for (const pipe of child?.stdio ?? []) pipe?.destroy();
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    // Killed this way, init is reaped by bubblewrap, which then exits only after every other process is gone.
    const pid = this.#initPid;
    if (!pid || !tryOrUndefined(() => process.kill(pid, 'SIGKILL'))) child.kill('SIGKILL');
  }

  async #start(host: NativeHost, view: HostView): Promise<AgentChannel> {
    const { signal } = this.#closed;
    this.#dir = createTempFolder();
    const files = new CallFiles(this.#dir);
    this.#files = files;
    const { overlayOf, settings } = this.#config;
    const overlay = overlayOf && new Overlay(overlayOf, settings, files);
    const child = spawnSandbox(host, planSandbox(host, view, this.#config, files, overlay), files, overlay);
    this.#child = child;
    const appendStderr = (chunk: unknown) => {
      this.#stderrTail = `${this.#stderrTail}${chunk}`.slice(-1000);
    };
    child.stderr?.on('data', appendStderr);
    this.#exited = new Promise((resolve) => child.on('error', appendStderr).on('close', resolve));
    this.#overlayMounts = await overlay?.mount(child, signal);
    const failed = this.#exited.then(() => {
      const wasStopped = signal.aborted;
      this.#stop('ended');
      throw wasStopped ? signal.reason : explainBubblewrapFailure(this.#stderrTail, host.bubblewrap);
    });
    this.#launched.resolve();
    return Promise.race([this.#connect(child), failed]);
  }

  async #connect({ stdin, stdout, stdio }: ChildProcess): Promise<AgentChannel> {
    const info = await (stdio.at(INFO_FD) as Readable).toArray().catch(() => []);
    this.#initPid = tryOrUndefined(() => parseJson(info.join(''))['child-pid']);
    const stream = joinPipes(stdout as Readable, stdin as Writable);
    // Once the agent's output has ended the process is exiting, and its exit tells the cause.
    const onViolation = () => stdout?.readableEnded || this.#stop(PROTOCOL_VIOLATION);
    const channel = await acceptAgent(stream, this.#closed.signal, onViolation);
    try {
      accessSync(`/proc/${this.#initPid}/root/proc/1`);
    } catch (error) {
      const message = `The host cannot measure the sandbox through /proc (${describeCause(error)}), so it could not enforce the limits.`;
      throw new SandboxError(
        'BACKEND_UNAVAILABLE',
        message,
        'Run it as an ordinary user, or as root with CAP_SYS_PTRACE.',
      );
    }
    return channel;
  }
}

function throwTempDirError(error: unknown): never {
  throw toTempDirError(error);
}

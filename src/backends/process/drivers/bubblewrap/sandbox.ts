/**
 * One native sandbox, which serves one call. Its processes share a PID namespace whose first process is bubblewrap's
 * init. When that one dies, the kernel kills all the others, and it dies with the host.
 */
import type { ChildProcess } from 'node:child_process';
import { statfsSync } from 'node:fs';
import { access, rm } from 'node:fs/promises';
import { Duplex, type Readable, type Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createTempDir, toTempDirError } from '../../../../broker/files/temp-files.ts';
import { describeCause, SandboxError, tryOrUndefined } from '../../../../errors.ts';
import { parseJson } from '../../../../json.ts';
import { explainBubblewrapFailure } from '../../../bubblewrap.ts';
import { type AgentChannel, acceptAgent, PROTOCOL_VIOLATION } from '../../agent-channel.ts';
import type { DriverSandbox, LoadedFile, SandboxConfig, UsageSample } from '../../driver.ts';
import { listWritableMounts, type WritableMount } from '../../layout.ts';
import { ProcessUsageReader } from '../../process-usage.ts';
import { INFO_FD } from './arguments.ts';
import { CallFiles } from './call-files.ts';
import { Overlay, OverlayRefusal } from './overlay.ts';
import { type NativeHost, planSandbox, spawnSandbox } from './spawn.ts';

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
  installationPaths: string[] = [];

  readonly #config: SandboxConfig;
  readonly #closed = new AbortController();
  readonly #dir = createTempDir();
  readonly #files = new CallFiles(this.#dir);
  #child: ChildProcess | undefined;
  #exited: Promise<unknown> | undefined;
  #initPid: number | undefined;
  #overlayMounts: WritableMount[] | undefined;
  #stderrTail = '';

  constructor(host: Promise<NativeHost>, config: SandboxConfig) {
    this.#config = config;
    this.ready = host.then((found) => this.#start(found)).catch(throwTempDirError);
    this.ready.catch(() => this.remove());
    this.overlayRefusal = Promise.race([this.launched, this.ready]).then(
      () => undefined,
      (error) => (error instanceof OverlayRefusal ? error.message : undefined),
    );
    this.removed = this.lost
      .then(() => this.ready)
      .catch(() => {})
      .then(() => this.#exited)
      .then(() => rm(this.#dir, { recursive: true, force: true }))
      .catch(() => {});
  }

  /** The sandbox already has these directories mounted, read-only, so its own processes spend no time on this. */
  async load(files: LoadedFile[]): Promise<number> {
    await this.#files.writeAll(files, this.#closed.signal).catch(throwTempDirError);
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

  async #start(host: NativeHost): Promise<AgentChannel> {
    const { signal } = this.#closed;
    this.installationPaths = host.programs.mounts.filter((path) => !path.startsWith('/etc/'));
    const { overlayOf, settings } = this.#config;
    const overlay = overlayOf && new Overlay(overlayOf, settings, this.#files);
    const plan = await planSandbox(host, this.#config, this.#files, overlay);
    signal.throwIfAborted();
    const child = spawnSandbox(host, plan, this.#files, overlay);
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
    const info = await text(stdio.at(INFO_FD) as Readable).catch(() => '');
    this.#initPid = tryOrUndefined(() => parseJson(info)['child-pid']);
    const stream = joinPipes(stdout as Readable, stdin as Writable);
    // Once the agent's output has ended the process is exiting, and its exit tells the cause.
    const onViolation = () => stdout?.readableEnded || this.#stop(PROTOCOL_VIOLATION);
    const channel = await acceptAgent(stream, this.#closed.signal, onViolation);
    await access(`/proc/${this.#initPid}/root/proc/1`).catch((error) => {
      const message = `The host cannot measure the sandbox through /proc (${describeCause(error)}), so it could not enforce the limits.`;
      throw new SandboxError(
        'BACKEND_UNAVAILABLE',
        message,
        'Run it as an ordinary user, or as root with CAP_SYS_PTRACE.',
      );
    });
    return channel;
  }
}

/**
 * A failed write is not passed on, because the process's exit tells the cause. Nor is the end of the output: with
 * `Duplex.from`, a process that exits at once fails an assertion in Node's HTTP/2, which crashes the host.
 */
function joinPipes(output: Readable, input: Writable): Duplex {
  const joined = new Duplex({
    read: () => output.resume(),
    write: (chunk, _encoding, done) => input.write(chunk, () => done()),
  });
  output.on('data', (chunk) => joined.push(chunk) || output.pause()).on('close', () => joined.destroy());
  return joined.on('error', () => {});
}

function throwTempDirError(error: unknown): never {
  throw toTempDirError(error);
}

/**
 * One container, which serves one call. The host holds two connections to it: one to the init process, which loads
 * files and exits when the host goes away, and one to the agent, which runs the skill.
 */
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { SandboxError } from '../../../../errors.ts';
import type { Archive } from '../../../../packages/cache.ts';
import { WORK_DIR } from '../../../../sandbox-paths.ts';
import { type AgentChannel, acceptAgent, PROTOCOL_VIOLATION } from '../../agent-channel.ts';
import type { DriverSandbox, LoadedFile, UsageSample } from '../../driver.ts';
import { RUNTIME_DIR } from '../../layout.ts';
import { packFiles } from './archive.ts';
import { assertSeccomp, type ContainerConfig, MAX_CORES, SKILL_USER, toContainerOptions } from './container-options.ts';
import { getHttpStatus, requestEngine, throwEngineError, unavailableError, withTimeout } from './engine.ts';
import { parseStats } from './stats.ts';
import { demultiplexStdio } from './stdio.ts';

/** `unknown` means that the engine never answered the request to create the container, so there is no id to remove. */
export type RemovalResult = 'done' | 'failed' | 'unknown';

/** The init process exits after a minute without input. */
const HEARTBEAT_INTERVAL_MS = 10_000;
const START_TIMEOUT_MS = 60_000;
/** The engine measures once a second, so asking it is wasted on a very short call. */
const FIRST_SAMPLE_DELAY_MS = 300;

async function removeFromEngine(container: Docker.Container): Promise<void> {
  try {
    await container.remove({ force: true, ...withTimeout() }).catch(async (error) => {
      if (getHttpStatus(error) !== 409) throw error;
      // The engine is already removing the container. If that fails, the response is still a 200.
      const { Error: failure } = await container.wait({ condition: 'removed', ...withTimeout() });
      if (failure?.Message) throw new Error(failure.Message);
    });
  } catch (error) {
    if (getHttpStatus(error) !== 404) throw error;
  }
}

export class Container implements DriverSandbox {
  readonly #launched = Promise.withResolvers<void>();
  readonly #lost = Promise.withResolvers<string>();
  readonly launched = this.#launched.promise;
  readonly lost = this.#lost.promise;
  readonly ready: Promise<AgentChannel>;
  warnings: string[] = [];

  readonly #runtime: string;
  readonly #closed = new AbortController();
  readonly #sockets: Socket[] = [];
  readonly #created: Promise<Docker.Container>;
  /** A heartbeat in the middle of an archive would corrupt it. */
  readonly #heartbeat = setInterval(() => this.#isLoading || this.#init?.write('\n'), HEARTBEAT_INTERVAL_MS).unref();
  #init: Duplex | undefined;
  #isLoading = false;
  #stderrTail = '';
  #removal: Promise<RemovalResult> | undefined;

  constructor(docker: Docker, config: ContainerConfig, owner: string) {
    this.#runtime = config.runtime;
    // dockerode's own method drops the warnings, which is where the engine says that it will ignore a limit.
    const created = requestEngine<{ Id: string; Warnings: string[] | null }>(docker, 'POST', '/containers/create', {
      body: toContainerOptions(config, owner),
    });
    this.#created = created.then(({ Id }) => docker.getContainer(Id));
    const started = Promise.all([this.#created, created]).then(([container, { Warnings }]) =>
      this.#start(container, Warnings ?? []),
    );
    const timer = setTimeout(() => this.#disconnect('took too long'), START_TIMEOUT_MS);
    const failed = this.lost.then((cause) => {
      const message = `The container ${cause} as it started. ${this.#stderrTail}`.trim();
      throw unavailableError(message, 'Run `sandbox image build`, and then `sandbox doctor`.');
    });
    this.ready = Promise.race([started, failed])
      .catch(throwEngineError)
      .finally(() => clearTimeout(timer));
    this.ready.catch(() => this.remove());
  }

  get isUsable(): boolean {
    return !this.#closed.signal.aborted;
  }

  /** The init process unpacks the archives, as a user whose files the skill cannot change. */
  async load(files: LoadedFile[], dependencies: Archive | undefined): Promise<number> {
    const skill = await packFiles(files);
    const startedAt = performance.now();
    const init = this.#init as Duplex;
    const loaded = new Promise((resolve) => init.once('data', resolve));
    const send = (chunk: Buffer) => new Promise((resolve) => init.write(chunk, resolve));
    this.#isLoading = true;
    init.write(`\nload ${dependencies?.bytes ?? 0} ${skill.bytes}\n`);
    for (const { chunks } of dependencies ? [dependencies, skill] : [skill]) {
      for await (const chunk of chunks) if (this.isUsable) await send(chunk);
    }
    this.#isLoading = false;
    await loaded;
    return (performance.now() - startedAt) * MAX_CORES;
  }

  assertConfined(hasSeccomp: boolean): void {
    assertSeccomp(hasSeccomp, this.#runtime);
  }

  async *sampleUsage(signal: AbortSignal, warn: (message: string) => void): AsyncGenerator<UsageSample> {
    await sleep(FIRST_SAMPLE_DELAY_MS, undefined, { signal });
    const options = { stream: true, abortSignal: signal } as const;
    yield* parseStats(await (await this.#created).stats(options), warn);
  }

  interruptedError(cause: string): SandboxError {
    return new SandboxError(
      'INTERRUPTED',
      `The container ${cause} before the call was over.`,
      'The skill may have done part of its work. Check that the Docker engine is running and not overloaded, and call again if that is safe.',
    );
  }

  /** Never rejects. After a failure, calling it again retries the removal. */
  remove(): Promise<RemovalResult> {
    this.#disconnect('was removed');
    this.#removal ??= this.#created.then(
      (container) =>
        removeFromEngine(container).then(
          () => 'done',
          () => {
            this.#removal = undefined;
            return 'failed';
          },
        ),
      // If the engine refused the request, or never received it, no container exists.
      (error) => (getHttpStatus(error) || Object(error).syscall === 'connect' ? 'done' : 'unknown'),
    );
    return this.#removal;
  }

  #disconnect(cause: string): void {
    this.#lost.resolve(cause);
    clearInterval(this.#heartbeat);
    this.#closed.abort();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #start(container: Docker.Container, engineWarnings: string[]): Promise<AgentChannel> {
    // The engine reports an ignored limit only in these words.
    const ignoredLimit = engineWarnings.find((warning) => /discard/i.test(warning));
    if (ignoredLimit)
      throw unavailableError(
        `The Docker engine cannot enforce a limit: ${ignoredLimit}`,
        'Use an engine with cgroups for memory, CPU and processes. A rootless one needs cgroup v2.',
      );
    this.warnings = engineWarnings.map((warning) => `The Docker engine says: ${warning}`);

    // dockerode never ends a request that is to carry stdin, so without a signal a refused request would stay open.
    const abortSignal = this.#closed.signal;
    const streams = { stream: true, stdin: true, stdout: true, stderr: true };
    this.#init = this.#connect(await container.attach({ ...streams, hijack: true, abortSignal }));
    await container.start({ abortSignal });
    const agent = await container.exec({
      Cmd: ['bash', `${RUNTIME_DIR}/start-agent.sh`],
      User: SKILL_USER,
      WorkingDir: WORK_DIR,
      AttachStdin: true,
      AttachStdout: true,
      AttachStderr: true,
      abortSignal,
    });
    const stdio = this.#connect(await agent.start({ hijack: true, stdin: true, abortSignal }));
    this.#launched.resolve();
    return acceptAgent(stdio, abortSignal, () => this.#disconnect(PROTOCOL_VIOLATION));
  }

  #connect(stream: NodeJS.ReadWriteStream): Duplex {
    // A spare container must not keep the host process alive. During a call, the call's timer does.
    const socket = (stream as Socket).unref();
    const stdio = demultiplexStdio(socket, (bytes) => {
      this.#stderrTail = (this.#stderrTail + bytes.subarray(-1000)).slice(-1000);
    });
    this.#sockets.push(socket);
    if (!this.isUsable) socket.destroy();
    return stdio.on('close', () => this.#disconnect('ended'));
  }
}

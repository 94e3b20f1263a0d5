/**
 * One container, which serves one call. The host holds two connections to it: one to the init process, which loads
 * files, measures the container and exits when the host goes away, and one to the agent, which runs the skill.
 */
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { SandboxError } from '../../../../errors.ts';
import { WORK_DIR } from '../../../../sandbox-paths.ts';
import { type AgentChannel, acceptAgent, PROTOCOL_VIOLATION } from '../../agent-channel.ts';
import type { DriverSandbox, LoadedFile, UsageSample } from '../../driver.ts';
import { RUNTIME_DIR } from '../../layout.ts';
import { packFiles } from './archive.ts';
import { assertLimited, assertRuntime, assertSeccomp, refusalError, startupError } from './confinement.ts';
import { explainConnectionError } from './connection.ts';
import { type ContainerConfig, MAX_CORES, SKILL_USER, toContainerOptions } from './container-options.ts';
import { getHttpStatus, requestEngine, withTimeout } from './engine.ts';
import { PODMAN_API } from './engine-info.ts';
import { InitProcess } from './init.ts';
import { toPodmanSpec } from './podman-spec.ts';
import { parseStats } from './stats.ts';
import { demultiplexStdio } from './stdio.ts';

/** `unknown` means that the engine never answered the request to create the container, so there is no id to remove. */
export type RemovalResult = 'done' | 'failed' | 'unknown';

const START_TIMEOUT_MS = 60_000;
/** Measuring is wasted on a very short call. */
const FIRST_SAMPLE_DELAY_MS = 300;
const SAMPLE_INTERVAL_MS = 1000;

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

  readonly #config: ContainerConfig;
  readonly #confirmsRemoval: boolean;
  #isInitRunning = false;
  readonly #closed = new AbortController();
  readonly #sockets: Socket[] = [];
  readonly #created: Promise<Docker.Container>;
  #init: InitProcess | undefined;
  #starting: Promise<unknown> = Promise.resolve();
  #stderrTail = '';
  #removal: Promise<RemovalResult> | undefined;

  /**
   * A container that has started exits when its connection closes, and the engine then removes it. Unless it
   * `confirmsRemoval`, that is all that `remove` does, so that a command need not wait for the engine.
   */
  constructor(docker: Docker, config: ContainerConfig, owner: string, confirmsRemoval = true) {
    this.#confirmsRemoval = confirmsRemoval;
    this.#config = config;
    const [prefix, body] = config.engine.isPodman
      ? [PODMAN_API, toPodmanSpec(config, owner)]
      : ['', toContainerOptions(config, owner)];
    const path = `${prefix}/containers/create`;
    // dockerode's own method drops the warnings.
    const created = requestEngine<{ Id: string; Warnings: string[] | null }>(docker, 'POST', path, { body });
    this.#created = created.then(({ Id }) => docker.getContainer(Id));
    const started = Promise.all([this.#created, created]).then(([container, { Warnings }]) =>
      this.#start(docker, container, Warnings ?? []),
    );
    const timer = setTimeout(() => this.#disconnect('took too long'), START_TIMEOUT_MS);
    const failed = this.lost.then((cause) => {
      throw startupError(config, cause, this.#stderrTail);
    });
    this.ready = Promise.race([started, failed])
      .catch((error) => Promise.reject(refusalError(config, error)))
      .finally(() => clearTimeout(timer));
    this.ready.catch(() => this.remove());
  }

  /** The init process unpacks the archives, as a user whose files the skill cannot change. */
  async load(files: Iterable<LoadedFile>, { dependencies, skill }: Parameters<DriverSandbox['load']>[1]) {
    const archives = [await packFiles(files), ...(skill ? [skill] : [])];
    const startedAt = performance.now();
    await this.#init?.load(dependencies, archives);
    return (performance.now() - startedAt) * MAX_CORES;
  }

  assertConfined(hasSeccomp: boolean): void {
    assertSeccomp(hasSeccomp, this.#config);
  }

  async *sampleUsage(signal: AbortSignal): AsyncGenerator<UsageSample> {
    await sleep(FIRST_SAMPLE_DELAY_MS, undefined, { signal });
    // gVisor's cgroup is on the outside, where only the engine sees it.
    const options = { stream: true, abortSignal: signal } as const;
    if (this.#config.isGvisor) return yield* parseStats(await (await this.#created).stats(options));
    for (; ; await sleep(SAMPLE_INTERVAL_MS, undefined, { signal })) {
      const { cpuMs, memoryBytes } = await (this.#init as InitProcess).measure();
      // A running container has used some of each, so zero means that the value is missing.
      if (cpuMs && memoryBytes) yield { cpuMs, memoryBytes };
    }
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
    if (this.#isInitRunning && !this.#confirmsRemoval) return Promise.resolve('done');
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
      (error) => (getHttpStatus(error) || explainConnectionError(error) ? 'done' : 'unknown'),
    );
    return this.#removal;
  }

  #disconnect(cause: string): void {
    this.#lost.resolve(cause);
    this.#closed.abort();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #start(docker: Docker, container: Docker.Container, engineWarnings: string[]): Promise<AgentChannel> {
    if (this.#config.engine.isPodman) {
      const path = `${PODMAN_API}/containers/${container.id}/json`;
      assertRuntime((await requestEngine<{ OCIRuntime: string }>(docker, 'GET', path)).OCIRuntime, this.#config);
    }
    this.warnings = engineWarnings.map((warning) => `The Docker engine says: ${warning}`);

    // dockerode never ends a request that is to carry stdin, so without a signal a refused request would stay open.
    const abortSignal = this.#closed.signal;
    const streams = { stream: true, stdin: true, stdout: true, stderr: true };
    const attached = this.#connect(await container.attach({ ...streams, hijack: true, abortSignal }));
    this.#starting = container.start({ abortSignal });
    await this.#starting;
    this.#init = new InitProcess(attached);
    assertLimited(await this.#init.measure(), this.#config);
    this.#isInitRunning = true;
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
    if (this.#closed.signal.aborted) socket.destroy();
    // An engine that cannot start a container closes the stream first, and then answers with the reason.
    return stdio.on('close', () => this.#starting.then(() => this.#disconnect('ended')).catch(() => {}));
  }
}
